import { join } from 'node:path';
import { literal } from '../../test/support/duckdb.js';
import { measure } from '../measure.js';
import { intoFile, mysqlClient } from '../mysql/client.js';
import { mysqlServer } from '../mysql/servers.js';
import { fromFile, intoFiles } from './ends.js';
import { fileOf, fingerprintOf, FORMATS } from './files.js';

const { isoCsv, typedCsv } = FORMATS;
const NOTE = "MariaDB's client writes no CSV, so its side is the tab-separated lines of `-B --quick`.";

// Names such as float4 are reserved.
const quoted = (name) => `\`${name}\``;

function create(db, table, { columns }) {
  const declared = columns.map(
    ({ name, type }) => `${quoted(name)} ${type.replace('timestamp', 'datetime')}`,
  );
  return db.run(`drop table if exists ${table}`, `create table ${table} (${declared}) charset utf8mb4`);
}

/** Only the fields that the server cannot take as they stand go through a variable. */
async function load(db, table, { columns }, path) {
  const conversions = columns.flatMap(({ name, type, isNullable }) => {
    const field = isNullable ? `nullif(@${name}, '')` : `@${name}`;
    const value = { date: `str_to_date(${field}, '%d/%m/%Y')`, boolean: `${field} = 'true'` }[type];
    return value || isNullable ? [[name, value ?? field]] : [];
  });
  const fields = columns.map(({ name }) => (new Map(conversions).has(name) ? `@${name}` : quoted(name)));
  const assignments = conversions.map(([name, value]) => `${quoted(name)} = ${value}`);
  const { command, env } = await mysqlClient(db);
  const sql = `load data local infile ${literal(path)} into table ${table} character set utf8mb4
    fields terminated by ',' optionally enclosed by '"' escaped by '' ignore 1 lines
    (${fields}) ${assignments.length > 0 ? `set ${assignments}` : ''}`;
  return measure([command(sql)], env);
}

async function dump(db, table, folder) {
  const { command, env } = await mysqlClient(db);
  return measure([intoFile(join(folder, 'out.tsv'), command(`select * from ${table}`))], env);
}

function fingerprintOfDump(folder, { columns }) {
  const types = columns.map(({ name, type }) => `${name}: '${type}'`);
  const dialect = "delim = '\t', quote = '', header = false, nullstr = 'NULL', auto_detect = false";
  const cells = columns.map(({ name, type }) =>
    type === 'text' ? `replace(${name}, '\\n', chr(10))` : name,
  );
  return fingerprintOf(
    `select ${cells} from read_csv(${literal(join(folder, 'out.tsv'))}, ${dialect}, columns = {${types}})`,
  );
}

async function sourceTable(stage, shape) {
  const db = await stage.use(mysqlServer, 'mariadb', 'source');
  const table = shape.title.replaceAll(' ', '_');
  await create(db, table, shape);
  await load(db, table, shape, await fileOf(stage, shape, typedCsv));
  await db.run(`analyze table ${table}`, `flush tables ${table} for export`, 'unlock tables');
  return { db, table, reader: db.reader({ table }) };
}

async function intoMariadb(stage, shape) {
  const db = await stage.use(mysqlServer, 'mariadb', 'target');
  await create(db, 'wide_rows', shape);
  async function fingerprint() {
    const folder = stage.freshFolder('dump');
    await dump(db, 'wide_rows', folder);
    return fingerprintOfDump(folder, shape);
  }
  return { db, writer: db.writer({ table: 'wide_rows' }), fingerprint };
}

export const MARIADB_WORKS = [
  {
    name: 'csv-mariadb',
    work: 'typed CSV → MariaDB',
    from: fromFile(typedCsv),
    into: intoMariadb,
    against: 'one `LOAD DATA`',
    baseline: ({ path }, { db }, shape) => load(db, 'wide_rows', shape, path),
    maxRatio: 0.9,
  },
  {
    name: 'mariadb-csv',
    work: 'MariaDB → CSV, no `splitPk`',
    from: (stage, shape) => stage.use(sourceTable, shape),
    into: intoFiles(isoCsv),
    against: "MariaDB's client",
    note: NOTE,
    baseline({ db, table }, target, shape) {
      target.fingerprint = () => fingerprintOfDump(target.path, shape);
      return dump(db, table, target.path);
    },
  },
];
