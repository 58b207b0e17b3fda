import { join } from 'node:path';
import Database from 'libsql';
import { connectAsRoot } from '../../test/support/connection.js';
import { connectAsPostgres } from '../../test/support/postgresql-connection.js';
import { connectToClickHouse } from '../../test/support/servers/clickhouse.js';

export const SILENCE_SEC = 5;

const COMMON_TYPES = {
  id: 'bigint not null',
  step: 'bigint not null',
  big: 'bigint',
  day: 'date',
  flag: 'boolean',
};
const NARROW_TYPES = { note: 'varchar(8)', big: 'int', amount: 'decimal(10,2)' };
const hexOf = (text) => Buffer.from(text).toString('hex');

const METHOD_OPTIONS = {
  'LOAD DATA': '&useBulkStmts=false',
  prepared: '&allowLoadLocalInfile=false&useServerPrepStmts=true',
  INSERT: '&useBulkStmts=false&allowLoadLocalInfile=false&useServerPrepStmts=false',
};

const catalogOf = (schema) => ({
  tableNames: `select table_name from information_schema.tables where table_schema = '${schema}'`,
  columnNames: `select column_name from information_schema.columns where table_schema = '${schema}' and table_name = 't'`,
});

const mysql = ({ server, port, name, end }) => ({
  types: {
    ...COMMON_TYPES,
    note: 'longtext',
    amount: 'decimal(30,10)',
    ratio: 'double',
    body: 'longblob',
    moment: 'datetime(6)',
    flag: 'bit(1)',
  },
  narrowTypes: { ...NARROW_TYPES, moment: 'datetime' },
  retype: (column, type) => `modify ${column} ${type}`,
  table: `${name}.t`,
  beside: (table) => `${name}.${table}`,
  asOwner: [],
  accountWithProcess: (password) => ({
    create: [
      `create user ${name} identified by '${password}'`,
      `grant all on ${name}.* to ${name}`,
      `grant process on *.* to ${name}`,
    ],
    drop: [`drop user if exists ${name}`],
  }),
  beginSnapshot: ['set transaction isolation level repeatable read', 'begin'],
  ...catalogOf(name),
  indexNames: `select distinct index_name from information_schema.statistics where table_schema = '${name}'`,
  // Strict mode refuses a table whose texts could overflow a page.
  create: [`create database ${name} character set utf8mb4`, 'set innodb_strict_mode = off'],
  drop: [`drop database ${name}`],
  truncate: 'truncate table t',
  connect: () => connectAsRoot(server.port),
  text: (text) => `convert(x'${hexOf(text)}' using utf8mb4)`,
  bytes: (hex) => `x'${hex}'`,
  selected: { body: 'hex(body)', flag: 'flag + 0' },
  // Without TLS, so that the proxy can see a COMMIT.
  url: `jdbc:mysql://127.0.0.1:${port}/${name}?useSSL=false&allowPublicKeyRetrieval=true${METHOD_OPTIONS[end.method] ?? ''}${end.hasSocketTimeout ? `&socketTimeout=${SILENCE_SEC * 1000}` : ''}`,
});

/** Only the types that both MariaDB and Doris know. Doris announces its bytes as a BLOB. */
function doris(place) {
  const database = mysql(place);
  const body = place.side === 'source' ? 'blob' : 'varbinary(4000)';
  return { ...database, types: { ...database.types, note: 'text', body, flag: 'boolean' } };
}

const postgresql = ({ server, port, name, end }) => ({
  types: {
    ...COMMON_TYPES,
    note: 'text',
    amount: 'numeric(30,10)',
    ratio: 'float8',
    body: 'bytea',
    moment: 'timestamp',
  },
  narrowTypes: { ...NARROW_TYPES, moment: 'timestamp(0)' },
  retype: (column, type) => `alter ${column} type ${type}`,
  table: `${name}.t`,
  beside: (table) => `${name}.${table}`,
  asOwner: [`set role ${server.username}`],
  beginSnapshot: ['begin isolation level repeatable read'],
  ...catalogOf(name),
  indexNames: `select indexname from pg_indexes where schemaname = '${name}'`,
  create: [`create schema ${name} authorization ${server.username}`, `set role ${server.username}`],
  drop: [`drop schema ${name} cascade`],
  truncate: 'truncate table t',
  connect: () => connectAsPostgres(server.port),
  text: (text) => `convert_from('\\x${hexOf(text)}', 'UTF8')`,
  bytes: (hex) => `'\\x${hex}'`,
  selected: { body: "encode(body, 'hex')" },
  url: `jdbc:postgresql://127.0.0.1:${port}/postgres?currentSchema=${name}${end.hasSocketTimeout ? `&socketTimeout=${SILENCE_SEC}` : ''}`,
});

const sqlite = ({ folder, end }) => ({
  types: {
    ...COMMON_TYPES,
    note: 'text',
    amount: 'decimal_text(30,10)',
    ratio: 'real',
    body: 'blob',
    moment: 'datetime',
  },
  table: 't',
  beside: (table) => table,
  asOwner: [],
  beginSnapshot: ['begin'],
  tableNames: "select name from sqlite_schema where type = 'table'",
  columnNames: "select name from pragma_table_info('t')",
  indexNames: "select name from sqlite_schema where type = 'index'",
  create: [],
  drop: [],
  truncate: 'delete from t',
  connect() {
    const database = new Database(join(folder, 'soak.db'), { timeout: 0 });
    return {
      query: (sql) => database.prepare(sql).safeIntegers().raw().all(),
      run: (...statements) => statements.forEach((sql) => database.exec(sql)),
      close: () => database.close(),
    };
  },
  text: (text) => `cast(x'${hexOf(text)}' as text)`,
  bytes: (hex) => `x'${hex}'`,
  // SQLite's own parser may miss a float by its last bit, so it gets a whole number and powers of two.
  float(text) {
    let [value, exponent] = [Number(text), 0];
    for (; !Number.isInteger(value); exponent--) value *= 2;
    for (; !Number.isSafeInteger(value); exponent++) value /= 2;
    const steps = [...Array(Math.floor(Math.abs(exponent) / 62)).fill(62), Math.abs(exponent) % 62];
    return [`${value}.0`, ...steps.map((bits) => `(1 << ${bits})`)].join(exponent < 0 ? ' / ' : ' * ');
  },
  selected: { body: 'iif(body is null, null, hex(body))' },
  url: `jdbc:sqlite:${join(folder, 'soak.db')}?busy_timeout=${SILENCE_SEC * 1000}${end.hasForeignKeys ? '&foreign_keys=true' : ''}`,
});

const escapesOf = (hex) => `'${hex.replace(/../g, '\\x$&')}'`;

const clickhouse = ({ server, port, name }) => ({
  types: {
    id: 'Int64',
    step: 'Int64',
    big: 'Nullable(Int64)',
    day: 'Nullable(Date32)',
    flag: 'Nullable(Bool)',
    note: 'Nullable(String)',
    amount: 'Nullable(Decimal(30, 10))',
    ratio: 'Nullable(Float64)',
    body: 'Nullable(String)',
    moment: "Nullable(DateTime64(6, 'UTC'))",
  },
  // With several partitions, a load reaches the table in several steps.
  tableOptions: 'engine = MergeTree partition by id % 3 order by (step, id)',
  // Each query costs the engine a session.
  pollingRestMs: 150,
  readerOptions: { binaryColumns: ['body'] },
  table: `${name}.t`,
  beside: (table) => `${name}.${table}`,
  asOwner: [],
  ...catalogOf(name),
  create: [`create database ${name}`],
  drop: [`drop database ${name}`],
  truncate: 'truncate table t',
  connect: () => connectToClickHouse(server),
  text: (text) => escapesOf(hexOf(text)),
  bytes: escapesOf,
  selected: { body: 'hex(body)' },
  url: `jdbc:clickhouse://127.0.0.1:${port}/${name}?socket_timeout=${4 * SILENCE_SEC * 1000}`,
});

/** For each kind, what its SQL and its driver need. */
export const DATABASES = { mariadb: mysql, mysql, postgresql, sqlite, clickhouse, doris, starrocks: doris };
