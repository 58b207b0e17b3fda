import { DataxError } from 'datax-ts/plugin';
import { together, type SnapshotDialect } from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import { isServerError } from '../errors.js';
import { quoteText, syntax } from '../syntax.js';

// While the lock is awaited, the application's writes wait behind it.
const LOCK_WAIT_SEC = 10;
const GLOBAL_PRIVILEGE_DENIED = 1227;
const DATABASE_PRIVILEGE_DENIED = 1044;
const LOCK_WAIT_TIMEOUT = 1205;
const SAVEPOINT = 'datax_snapshot';
const NO_TABLE = 'datax_no_such_table';

/** No commit may fall between the starts of the transactions. One alone needs no lock. */
export const snapshot: SnapshotDialect<Connection> = {
  async check(connection, tables, channels) {
    const reason = await findTableWithoutTransactions(connection, tables);
    if (reason !== undefined)
      throw new DataxError('SCHEMA', `consistentSnapshot cannot be had, since ${reason}`);
    if (channels > 1) await lockSql(connection, tables);
  },
  async begin(connections, tables, spare) {
    if (connections.length === 1) return start(connections[0]);
    await spare(async (locker) => {
      try {
        const sql = await lockSql(locker, tables);
        // Without autocommit, LOCK TABLES takes InnoDB's own lock, which waits for open transactions.
        await locker.query(
          `SET autocommit = 0, lock_wait_timeout = ${LOCK_WAIT_SEC}, innodb_lock_wait_timeout = ${LOCK_WAIT_SEC}`,
        );
        await locker.query(sql);
        await Promise.all(connections.map(start));
        // Its success shows that the lock was held throughout.
        await locker.query('UNLOCK TABLES');
      } catch (error) {
        if (!isServerError(error, LOCK_WAIT_TIMEOUT)) throw error;
        const problem = `consistentSnapshot got no lock within ${LOCK_WAIT_SEC} s, since a long statement or transaction is running`;
        throw new DataxError('SQL', `${problem}. Try again later, or use one channel, which needs no lock`);
      } finally {
        await locker.close();
      }
    });
  },
  async whyNotFree(connection, tables) {
    const [counter, reason] = await together(
      connection,
      () => version(connection),
      () => findTableWithoutTransactions(connection, tables),
    );
    return counter === null ? 'the server does not tell of its commits' : reason;
  },
  start,
  version,
  unlockTables: (connection) => connection.dispatch(`ROLLBACK TO SAVEPOINT ${SAVEPOINT}`),
};

async function start(connection: Connection): Promise<void> {
  await together(
    connection,
    () => connection.query('SET TRANSACTION ISOLATION LEVEL REPEATABLE READ'),
    () => connection.query('START TRANSACTION WITH CONSISTENT SNAPSHOT'),
    () => connection.query(`SAVEPOINT ${SAVEPOINT}`),
  );
}

/** Any account may read these counters. InnoDB raises them in each commit, just before its rows can be seen. */
async function version(connection: Connection): Promise<string | null> {
  const counter = connection.facts.isMariaDb ? 'Innodb_max_trx_id' : 'Innodb_log_write_requests';
  return (await connection.query(`SHOW GLOBAL STATUS LIKE '${counter}'`)).at(0)?.Value ?? null;
}

/** The global lock comes first, since locks on tables can deadlock with the application's transactions. */
async function lockSql(connection: Connection, tables: string[]): Promise<string> {
  // The server checks the privilege before it looks for the table.
  const isAllowed = (sql: string, denial: number): Promise<boolean> =>
    connection.query(sql).then(
      () => true,
      (error: unknown) => {
        if (!isServerError(error)) throw error;
        return error.errno !== denial;
      },
    );
  const schemas = [...new Set(tables.map((table) => syntax.parseTableName(table).schema))];
  if (
    await isAllowed(
      `FLUSH LOCAL TABLES ${syntax.tableIn({ schema: schemas.at(0) }, NO_TABLE).sql}`,
      GLOBAL_PRIVILEGE_DENIED,
    )
  )
    return 'FLUSH TABLES WITH READ LOCK';
  let mayLock = tables.length > 0;
  for (const schema of schemas)
    mayLock &&= await isAllowed(
      `LOCK TABLES ${syntax.tableIn({ schema }, NO_TABLE).sql} READ`,
      DATABASE_PRIVILEGE_DENIED,
    );
  if (mayLock) return `LOCK TABLES ${[...new Set(tables)].map((table) => `${table} READ`).join(', ')}`;
  const privileges = tables.length > 0 ? 'RELOAD, or LOCK TABLES on the database' : 'RELOAD';
  throw new DataxError(
    'SQL',
    `consistentSnapshot needs the privilege ${privileges}, to start its transactions together. One channel needs none`,
  );
}

async function findTableWithoutTransactions(
  connection: Connection,
  tables: string[],
): Promise<string | undefined> {
  const names = tables.map((table) => syntax.parseTableName(table));
  for (const schema of new Set(names.map((name) => name.schema))) {
    const own = names.filter((name) => name.schema === schema).map(({ name }) => quoteText(name));
    const [found] = await connection.query(
      `SELECT t.TABLE_NAME AS name, t.ENGINE AS engine FROM information_schema.TABLES t
       JOIN information_schema.ENGINES e ON e.ENGINE = t.ENGINE
       WHERE e.TRANSACTIONS <> 'YES' AND t.TABLE_SCHEMA = ${schema === undefined ? 'DATABASE()' : quoteText(schema)}
         AND t.TABLE_NAME IN (${own.join(', ')})`,
    );
    if (found) return `the engine ${found.engine} of ${found.name} has no transactions`;
  }
  return undefined;
}
