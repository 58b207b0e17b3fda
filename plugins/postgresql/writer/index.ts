import { DataxError, defineWriter } from 'datax-ts/plugin';
import { createSqlWriter, withWriteMode, type TaskTarget } from 'datax-ts/sql';
import { Connection } from '../connection.js';
import { parseJdbcUrl } from '../jdbc-url.js';
import { inSessionZone } from '../session-zone.js';
import { syntax } from '../syntax.js';
import type { Options } from './column-rules.js';
import { ledgerSql } from './ledger-sql.js';
import { createLoader } from './loader.js';
import { nameProblem, newTypes } from './new-types.js';
import { assertCreatable, describeTable, type TargetTable } from './target-table.js';

export default defineWriter<Options, TaskTarget>((given) => {
  const context = withWriteMode(given);
  const { options, log } = context;
  const { asDatax } = context.columnSettings.options;
  if (context.mode.verb === 'replace')
    throw new DataxError('CONFIG', 'PostgreSQL has no writeMode "replace". Use "update(key1,key2)"');
  return createSqlWriter<Connection, TargetTable>(context, {
    syntax,
    reader: 'postgresqlreader',
    nameProblem,
    // The server spends about twice as long on a row as we do.
    channelsPerThread: 2,
    servers: (url) =>
      parseJdbcUrl(url, options, log).map((endpoint) => ({
        forRows: () => new Connection(endpoint, options.session, 'rows'),
        forHooks: (statements) => new Connection(endpoint, statements, 'hooks'),
      })),
    async describeTable(connection, name) {
      const table = await describeTable(connection, name);
      return { ...table, columns: await inSessionZone(connection, table.columns, asDatax) };
    },
    parse: (connection, sql) => connection.describe(sql),
    execute: (connection, sql) => connection.query(sql),
    assertCreatable,
    newTypes,
    ledger: ledgerSql,
    loader: (connection, pairing) => createLoader(context, connection, pairing),
  });
});
