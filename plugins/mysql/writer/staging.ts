import {
  unlessRefused,
  type NewStage,
  type Row,
  type StagingDialect,
  type TableName,
  type TargetColumn,
} from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import { ER, isServerError } from '../errors.js';
import { quoteName, quoteText, syntax } from '../syntax.js';
import { oldTableOf, schemaOf, showCreate, swap, withoutLongWait } from './swap.js';

/** A copy of a table in another engine may stand for the same rows, as one of FEDERATED or MERGE does. */
const OWN_STORAGE = /^(InnoDB|MyISAM|Aria|MEMORY|RocksDB)$/i;
const DATE_MODES = /^(NO_ZERO_DATE|NO_ZERO_IN_DATE|ALLOW_INVALID_DATES|TRADITIONAL)$/;
/** MariaDB's and MySQL's refusals of a check on an AUTO_INCREMENT column. */
const CHECK_ON_COUNTER = [1901, 3818];

export const staging: StagingDialect<Connection> = {
  async inspect(connection, table) {
    const [{ kind, engine }] = await connection.query(
      `SELECT TABLE_TYPE AS kind, ENGINE AS engine FROM information_schema.TABLES
       WHERE TABLE_SCHEMA = ${schemaOf(table)} AND TABLE_NAME = ${quoteText(table.name)}`,
    );
    if (kind !== 'BASE TABLE') return { whyNot: `it is of the type ${kind}` };
    return { whyNot: OWN_STORAGE.test(engine ?? '') ? undefined : `its engine is ${engine}` };
  },
  async mendsRows(connection, table) {
    const rows = await connection.query(
      `SELECT 1 FROM information_schema.TRIGGERS WHERE ACTION_TIMING = 'BEFORE' AND EVENT_MANIPULATION = 'INSERT'
       AND EVENT_OBJECT_SCHEMA = ${schemaOf(table)} AND EVENT_OBJECT_TABLE = ${quoteText(table.name)}`,
    );
    return rows.length > 0;
  },
  async list(connection, schema, prefix) {
    const from = schema === undefined ? '' : `FROM ${quoteName(schema)}`;
    const rows = await connection.query(`SHOW TABLES ${from} LIKE '${prefix}%'`);
    return rows.map((row) => Object.values(row)[0] ?? '');
  },
  async create(connection, stage) {
    // An old table may have a zero date as a default, which the session would refuse in a new one.
    const mode = await allowAllDates(connection);
    try {
      await create(connection, stage);
    } finally {
      if (connection.usable) await connection.query(`SET SESSION sql_mode = '${mode}'`);
    }
  },
  drop: (connection, stage) =>
    withoutLongWait(connection, `DROP TABLE IF EXISTS ${stage.sql}, ${oldTableOf(stage)}`),
  async assertPrivileges(connection, { sql }, keepsRows) {
    for (const probe of [`DROP TABLE ${sql}`, ...(keepsRows ? [`ALTER TABLE ${sql} COMMENT ''`] : [])])
      await connection.query(probe).catch((error: unknown) => {
        if (!isServerError(error, ER.UNKNOWN_TABLE, ER.NO_SUCH_TABLE)) throw error;
      });
  },
  async begin(connection, replaced) {
    // Jobs that replace different rows of a table would deadlock over its gaps, so they take turns.
    for (const name of replaced.map((table) => `${schemaOf(table)}, ${quoteText(table.name)}`).sort())
      await connection
        .query(`SELECT GET_LOCK(CONCAT('datax_', CRC32(CONCAT(${name}))), @@innodb_lock_wait_timeout)`)
        .catch(unlessRefused);
    // At this level each query locks what it has read, and the gaps too.
    await connection.query('SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE');
    // To check a date again, the server would take a TIMESTAMP by way of the session's clock, which may show an hour twice.
    await allowAllDates(connection);
  },
  loosenKeys: async (connection) => void (await connection.query('SET SESSION foreign_key_checks = 0')),
  areSame: (columns, ...rows) =>
    columns.map((column) => rows.map((row) => exactValue(row, column)).join(' <=> ')).join(' AND '),
  insertSql: (table, columns, query) => `INSERT INTO ${table} ${columns ? `(${columns}) ` : ''}${query}`,
  updateSql: ({ table, stage, values, join, where }) =>
    `UPDATE ${table} JOIN ${stage} ON ${join} SET ${values.map(([name, value]) => `${table}.${name} = ${value}`).join(', ')} WHERE ${where}`,
  onConflict: (table, _, columns, row) =>
    `ON DUPLICATE KEY UPDATE ${columns.map((name) => `${table}.${name} = ${row}.${name}`).join(', ')}`,
  refersToAnyIndex: true,
  swap,
};

/** Gives the session's former `sql_mode`. */
async function allowAllDates(connection: Connection): Promise<string> {
  const [{ mode }] = await connection.query('SELECT @@sql_mode AS mode');
  const modes = (mode ?? '').split(',').filter((name) => !DATE_MODES.test(name));
  await connection.query(`SET SESSION sql_mode = '${modes.join()}'`);
  return mode ?? '';
}

/** Collations take different texts as equal, -0 equals 0, and two instants may show the same on the session's clock. */
function exactValue(row: string, { name, type, temporal, float }: TargetColumn): string {
  const value = `${row}.${quoteName(name)}`;
  if (float) return `(${value}, IF(${value} = 0, ATAN2(${value}, -1), 0))`;
  if (temporal === 'instant') return `UNIX_TIMESTAMP(${value})`;
  return type === 'string' || type === 'bytes' ? `CAST(${value} AS BINARY)` : value;
}

async function create(
  connection: Connection,
  { table, stage, check, only, keepsIndexes }: NewStage,
): Promise<void> {
  const columns = only?.map(({ name }) => quoteName(name)).join(', ');
  const statement = columns
    ? `CREATE TABLE ${stage.sql} SELECT ${columns} FROM ${table.sql} LIMIT 0`
    : `CREATE TABLE ${stage.sql} LIKE ${table.sql}`;
  await connection.query(statement).catch(async (error: unknown) => {
    if (!isServerError(error, ER.ROW_TOO_LARGE)) throw error;
    // The table was made without this check of its widest possible row. A row that is too wide is still refused.
    await connection.query('SET SESSION innodb_strict_mode = OFF').catch(() => Promise.reject(error));
    await connection.query(statement);
  });
  const counter = (
    await connection.query(`SHOW COLUMNS FROM ${stage.sql} WHERE Extra LIKE '%auto_increment%'`)
  ).at(0);
  const changes = [
    ...(keepsIndexes ? [] : await dropsOfPlainIndexes(connection, stage, counter)),
    ...(counter ? (/(?<=\n\).* )AUTO_INCREMENT=\d+/.exec(await showCreate(connection, table)) ?? []) : []),
  ];
  // Where all rows are replaced, the counter matters only after a swap, which needs the same privilege.
  if (changes.length > 0)
    await connection.query(`ALTER TABLE ${stage.sql} ${changes.join(', ')}`).catch((error: unknown) => {
      if (!isServerError(error, ER.TABLE_ACCESS_DENIED)) throw error;
    });
  if (check === undefined) return;
  await connection.query(`ALTER TABLE ${stage.sql} ADD ${check}`).catch(async (error: unknown) => {
    if (!counter || !isServerError(error, ...CHECK_ON_COUNTER)) throw error;
    const plain = `MODIFY ${syntax.quoteName(counter.Field ?? '')} ${counter.Type} NOT NULL`;
    await connection.query(`ALTER TABLE ${stage.sql} ${plain}`);
    await connection.query(`ALTER TABLE ${stage.sql} ADD ${check}`);
  });
}

/** An AUTO_INCREMENT column must keep its index. */
async function dropsOfPlainIndexes(
  connection: Connection,
  stage: TableName,
  counter: Row | undefined,
): Promise<string[]> {
  const parts = await connection.query(
    `SHOW INDEX FROM ${stage.sql} WHERE Non_unique = 1 AND Seq_in_index = 1`,
  );
  return parts
    .filter(({ Column_name }) => !counter || Column_name !== counter.Field)
    .map(({ Key_name }) => `DROP INDEX ${quoteName(Key_name ?? '')}`);
}
