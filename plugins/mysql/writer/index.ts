import { defineSqlWriter } from 'datax-ts/sql';
import { Connection } from '../connection.js';
import { ER, isServerError } from '../errors.js';
import { parseJdbcUrl } from '../jdbc-url.js';
import { syntax } from '../syntax.js';
import { ledgerSql } from './ledger-sql.js';
import { createLoader, type Options } from './loader.js';
import { nameProblem, newTypes } from './new-types.js';
import { prepareForWriting } from './session.js';
import { describeTarget, type TargetTable } from './target-table.js';

export default defineSqlWriter<Options, Connection, TargetTable>((context) => {
  const { options, log } = context;
  const { verb } = context.mode;
  const finish = (connection: Connection): Promise<void> =>
    prepareForWriting(connection, options.strict, verb);
  return {
    name: 'mysql',
    syntax,
    nameProblem,
    // The server spends about four times as long on a row as we do.
    channelsPerThread: 3,
    servers: (url) =>
      parseJdbcUrl(url, options, log).map(
        (endpoint) =>
          ({ purpose, statements }) =>
            new Connection(endpoint, { statements, log, finish: purpose === 'rows' ? finish : undefined }),
      ),
    describeTarget,
    parse: (connection, sql) => connection.describe(sql),
    // Preparing a statement checks its privileges.
    assertCreatable: async (connection, { sql }) =>
      void (await connection.describe(`CREATE TABLE ${sql} (id int)`).catch((error: unknown) => {
        if (!isServerError(error) || error.errno === ER.TABLE_ACCESS_DENIED) throw error;
      })),
    newTypes: (connection, columns) => newTypes(columns, connection.dialect),
    createTableSql: ({ sql }) => `${sql} DEFAULT CHARSET = utf8mb4`,
    loader: (connection, pairing) => createLoader(context, connection, pairing),
    ledger: ledgerSql,
    maxBytes: ({ facts }) => facts.maxAllowedPacket / 4,
  };
});
