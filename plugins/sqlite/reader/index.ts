import { defineReader } from 'datax-ts/plugin';
import { createSqlReader, type QuerySplit, type ReaderOptions } from 'datax-ts/sql';
import { findTable, isGenerated, rowidOf } from '../catalog.js';
import { Connection } from '../connection.js';
import { parseJdbcUrl } from '../jdbc-url.js';
import { quoteText, syntax } from '../syntax.js';
import { clock, cursorOf, identitySql } from './incremental.js';
import { readQuery } from './read-query.js';
import { snapshot } from './snapshot.js';
import { Surveyor } from './survey.js';

export default defineReader<ReaderOptions, QuerySplit>((context) => {
  const { options, log, columnSettings } = context;
  const surveyor = new Surveyor(log);
  return createSqlReader<Connection>(context, {
    syntax,
    servers(url) {
      const endpoint = parseJdbcUrl(url, log);
      return [() => new Connection(endpoint, { access: 'read', statements: options.session })];
    },
    placeOf: (url) => parseJdbcUrl(url, log).path,
    async listTables(connection, schema = 'main', pattern) {
      const rows = await connection.query(
        `SELECT name FROM pragma_table_list WHERE schema = ${quoteText(schema)} AND type IN ('table', 'virtual')`,
      );
      return rows
        .map(({ name }) => name ?? '')
        .filter((name) => pattern.test(name) && !name.startsWith('sqlite_'));
    },
    async describeTable(connection, table) {
      const { name, columns } = await findTable(connection, table);
      const rowid = rowidOf(columns);
      return {
        sql: name.sql,
        columns: columns.map((column) => ({
          name: column.name ?? '',
          nullable: column.notnull === '0' && column !== rowid,
          generated: isGenerated(column),
          keyIndex: column.pk === '0' ? undefined : Number(column.pk) - 1,
        })),
      };
    },
    describeQuery: async (connection, sql) => (await surveyor.survey(connection, sql)).schema,
    infersTypes: true,
    estimateRows: async (connection, sql) => (await surveyor.survey(connection, sql)).rows,
    // Other values are converted as they are read, and may not compare as they are stored.
    isResumableKey: ({ type }) => type === 'long',
    keyLiteral: (_, value) => value,
    quoteText,
    cursorOf,
    identitySql,
    clock,
    snapshot,
    isNullSql: (key) => `${key} IS NULL`,
    read: (connection, sql, task, schema = []) => readQuery(connection, sql, schema, task, columnSettings),
  });
});
