import { defineWriter } from 'datax-ts/plugin';
import { createSqlWriter, withWriteMode, type TaskTarget, type WriterOptions } from 'datax-ts/sql';
import { Connection } from '../connection.js';
import { parseJdbcUrl } from '../jdbc-url.js';
import { syntax } from '../syntax.js';
import { writtenFiles } from '../written-files.js';
import { ledgerSql } from './ledger-sql.js';
import { createLoader } from './loader.js';
import { nameProblem, newType } from './new-types.js';
import { describeTable, type TargetTable } from './target-table.js';

export default defineWriter<WriterOptions, TaskTarget>((given) => {
  const context = withWriteMode(given);
  const { options, log } = context;
  const access = options.createTable || options.preSql.length > 0 ? 'create' : 'write';
  return createSqlWriter<Connection, TargetTable>(context, {
    syntax,
    reader: 'sqlitereader',
    nameProblem,
    servers(url) {
      const endpoint = parseJdbcUrl(url, log);
      writtenFiles.add(endpoint.path);
      const connect = (statements: string[]): Connection => new Connection(endpoint, { access, statements });
      return [{ forRows: () => connect(options.session), forHooks: connect }];
    },
    placeOf: (url) => parseJdbcUrl(url, log).path,
    describeTable: (connection, table) => describeTable(connection, table, context.mode.verb),
    // Preparing a PRAGMA can run it.
    parse: async (connection, sql) => /^\s*pragma\b/i.test(sql) || connection.prepare(sql),
    execute: (connection, sql) => connection.runScript(sql),
    newTypes: (_, columns) => columns.map((column) => ({ sql: newType(column) })),
    loader: (_, pairing) => createLoader(context, pairing),
    ledger: ledgerSql,
    hasOneWriter: true,
  });
});
