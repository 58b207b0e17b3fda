import { defineWriter } from 'datax-ts/plugin';
import { createSqlWriter, withWriteMode, type TaskTarget } from 'datax-ts/sql';
import { Connection } from '../connection.js';
import { ER, isServerError } from '../errors.js';
import { parseJdbcUrl } from '../jdbc-url.js';
import { syntax } from '../syntax.js';
import { ledgerSql } from './ledger-sql.js';
import { createLoader, type Options } from './loader.js';
import { nameProblem, newTypes } from './new-types.js';
import { prepareForWriting } from './session.js';
import { describeTable, type TargetTable } from './target-table.js';

export default defineWriter<Options, TaskTarget>((given) => {
  const context = withWriteMode(given);
  const { options, log } = context;
  const { verb } = context.mode;
  const finish = (connection: Connection): Promise<void> =>
    prepareForWriting(connection, options.strict, verb);
  return createSqlWriter<Connection, TargetTable>(context, {
    syntax,
    reader: 'mysqlreader',
    nameProblem,
    // The server spends about four times as long on a row as we do.
    channelsPerThread: 3,
    servers: (url) =>
      parseJdbcUrl(url, options, log).map((endpoint) => ({
        forRows: () => new Connection(endpoint, { statements: options.session, log, finish }),
        forHooks: (statements) => new Connection(endpoint, { statements, log }),
      })),
    describeTable,
    parse: (connection, sql) => connection.describe(sql),
    execute: (connection, sql) => connection.query(sql),
    // Preparing a statement checks its privileges.
    assertCreatable: async (connection, { sql }) =>
      void (await connection.describe(`CREATE TABLE ${sql} (id int)`).catch((error: unknown) => {
        if (!isServerError(error) || error.errno === ER.TABLE_ACCESS_DENIED) throw error;
      })),
    newTypes: (connection, columns) => newTypes(columns, connection.dialect),
    tableOptions: ' DEFAULT CHARSET = utf8mb4',
    loader: (connection, pairing) => createLoader(context, connection, pairing),
    ledger: ledgerSql,
    maxBytes: ({ facts }) => facts.maxAllowedPacket / 4,
  });
});
