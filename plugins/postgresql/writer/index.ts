import { DataxError } from 'datax-ts/plugin';
import { defineSqlWriter } from 'datax-ts/sql';
import { Connection } from '../connection.js';
import { parseJdbcUrl } from '../jdbc-url.js';
import { syntax } from '../syntax.js';
import { zoned } from '../types.js';
import type { Options } from './column-rules.js';
import { ledgerSql } from './ledger-sql.js';
import { createLoader } from './loader.js';
import { nameProblem, newTypes } from './new-types.js';
import { assertCreatable, describeTable, type TargetTable } from './target-table.js';

export default defineSqlWriter<Options, Connection, TargetTable>((context) => {
  const { options, log } = context;
  const { asDatax } = context.columnSettings.options;
  if (context.mode.verb === 'replace')
    throw new DataxError('CONFIG', 'PostgreSQL has no writeMode "replace". Use "update(key1,key2)"');
  return {
    name: 'postgresql',
    syntax,
    nameProblem,
    // The server spends about twice as long on a row as we do.
    channelsPerThread: 2,
    servers: (url) =>
      parseJdbcUrl(url, options, log).map(
        (endpoint) =>
          ({ statements, purpose }) =>
            new Connection(endpoint, statements, purpose),
      ),
    async describeTarget(connection, name) {
      const table = await describeTable(connection, name);
      return { ...table, columns: await zoned(connection, table.columns, asDatax) };
    },
    parse: (connection, sql) => connection.describe(sql),
    assertCreatable,
    newTypes,
    ledger: ledgerSql,
    loader: (connection, pairing) => createLoader(context, connection, pairing),
  };
});
