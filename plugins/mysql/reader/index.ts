import { defineReader } from 'datax-ts/plugin';
import { createSqlReader, findEncoding, type QuerySplit, type ReaderOptions } from 'datax-ts/sql';
import { Connection } from '../connection.js';
import { parseJdbcUrl } from '../jdbc-url.js';
import { inSessionZone } from '../session-zone.js';
import { quoteText, syntax } from '../syntax.js';
import { describeQuery, describeTable, estimateRows, fieldsOf, listTables } from './describe.js';
import { toSourceColumn } from './fields.js';
import { clock, cursorOf, identitySql } from './incremental.js';
import { findBoundaries } from './key-splits.js';
import { readQuery } from './read-query.js';
import { replicaObjection } from './replica.js';
import { isResumableKey, keyLiteral } from './resumable-keys.js';
import { snapshot } from './snapshot.js';
import { transactions } from './transactions.js';
import { WHOLE_RESULTS } from './warnings.js';

interface Options extends ReaderOptions {
  checkSlave: boolean;
}

export default defineReader<Options, QuerySplit>((context) => {
  const { options, log, columnSettings } = context;
  const { asDatax } = columnSettings.options;
  const decodeText = options.mandatoryEncoding ? findEncoding(options.mandatoryEncoding).decode : undefined;
  const askForStoredBytes = (connection: Connection): Promise<unknown> =>
    connection.query('SET character_set_results = NULL');
  const setup = {
    variables: WHOLE_RESULTS,
    statements: options.session,
    log,
    finish: decodeText && askForStoredBytes,
  };
  return createSqlReader<Connection>(context, {
    syntax,
    servers: (url) =>
      parseJdbcUrl(url, options, log).map((endpoint) => () => new Connection(endpoint, setup)),
    objection: options.checkSlave
      ? (connection) => replicaObjection(connection, columnSettings.zone)
      : undefined,
    listTables,
    describeTable: (connection, table) => describeTable(connection, table, !decodeText),
    schemaOf: async (connection, table) =>
      (table && syntax.parseTableName(table).schema) ??
      (await connection.query('SELECT DATABASE() AS name'))[0].name,
    async describeQuery(connection, sql, ours) {
      const fields = await (ours ? fieldsOf : describeQuery)(connection, sql);
      if (!fields) return undefined;
      const columns = await inSessionZone(
        connection,
        fields.map((field) => toSourceColumn(field, asDatax)),
      );
      // The server counts the characters of another encoding.
      return decodeText
        ? columns.map((column) => (column.type === 'string' ? { ...column, length: undefined } : column))
        : columns;
    },
    estimateRows,
    findBoundaries,
    isResumableKey,
    keyLiteral,
    quoteText,
    cursorOf,
    identitySql,
    clock,
    transactions,
    snapshot,
    // "IS NULL" would match zero dates and the last inserted id too.
    isNullSql: (key) => `${key} <=> NULL`,
    read: (connection, sql, task, _, charsets) =>
      readQuery(connection, sql, { task, asDatax, decodeText, charsets }),
  });
});
