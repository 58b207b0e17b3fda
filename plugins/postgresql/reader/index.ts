import { defineReader } from 'datax-ts/plugin';
import { createSqlReader, findEncoding, type QuerySplit, type ReaderOptions } from 'datax-ts/sql';
import { Connection } from '../connection.js';
import { parseJdbcUrl } from '../jdbc-url.js';
import { inSessionZone } from '../session-zone.js';
import { quoteText, syntax } from '../syntax.js';
import { askForAllRows } from './all-rows.js';
import {
  assertReadable,
  describeQuery,
  describeTable,
  estimateRows,
  findBoundaries,
  listTables,
  schemaOf,
} from './describe.js';
import { clock, transactions } from './incremental.js';
import { readQuery } from './read-query.js';
import { cursorOf, isResumableKey, keyLiteral } from './resumable-keys.js';
import { snapshot } from './snapshot.js';

interface Options extends ReaderOptions {
  allowFilteredRows: boolean;
}

export default defineReader<Options, QuerySplit>((context) => {
  const { options, log } = context;
  const { asDatax } = context.columnSettings.options;
  const decodeText = options.mandatoryEncoding ? findEncoding(options.mandatoryEncoding).decode : undefined;
  const settings = askForAllRows(options.allowFilteredRows);
  return createSqlReader<Connection>(context, {
    syntax,
    servers: (url) =>
      parseJdbcUrl(url, options, log).map(
        (endpoint) => () => new Connection(endpoint, options.session, 'rows'),
      ),
    listTables,
    describeTable,
    schemaOf,
    describeQuery: async (connection, sql) =>
      inSessionZone(connection, await describeQuery(connection, sql), asDatax),
    assertReadable: (connection, sql) => assertReadable(connection, sql, settings),
    estimateRows,
    findBoundaries,
    isResumableKey,
    keyLiteral,
    quoteText,
    cursorOf,
    identitySql: (columns) =>
      `encode(sha256(convert_to(ROW(${columns.join(', ')})::text, getdatabaseencoding())), 'hex')`,
    clock,
    transactions,
    snapshot,
    isNullSql: (key) => `${key} IS NULL`,
    read: (connection, sql, task) => readQuery(connection, sql, task, settings, decodeText, asDatax),
  });
});
