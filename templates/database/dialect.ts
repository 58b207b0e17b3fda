// This dialect works as it is, on SQLite files. Put your database's driver, catalog and types in their place.

import { resolve } from 'node:path';
import {
  overDriver,
  refuseUrl,
  type Driver,
  type SqlDialect,
  type SqlType,
  type TypeTable,
} from 'datax-ts/sql';
import Database from 'libsql';

const ROWS_PER_CHUNK = 1000;

function open(path: string): Driver {
  const database = new Database(path);
  // Without this, the library would round large integers.
  const prepare = (sql: string): Database.Statement => database.prepare(sql).safeIntegers();
  return {
    query: (sql) => prepare(sql).all() as Record<string, unknown>[],
    describe: (sql) =>
      prepare(sql)
        .columns()
        .map(({ name, type }) => ({ name, type: type ?? '' })),
    *stream(sql) {
      const rows: unknown[][] = [];
      for (const row of prepare(sql).raw().iterate()) {
        if (rows.push(row as unknown[]) === ROWS_PER_CHUNK) yield rows.splice(0);
      }
      yield rows;
    },
    insert: (sql, parameters) => prepare(sql).run(parameters).changes,
    close() {
      if (database.inTransaction) database.exec('ROLLBACK');
      database.close();
    },
  };
}

// The library would cut text at a NUL, so it is asked for the bytes.
const select: SqlType['select'] = (column) =>
  `iif(typeof(${column}) = 'text', CAST(${column} AS BLOB), ${column})`;

// What each type holds. The kit makes a row dirty if one of its values does not fit.
const types: TypeTable = {
  integer: { type: 'long', bits: 64, bind: (text) => BigInt(String(text)) },
  real: { type: 'double', float: 64, alsoHolds: ['Infinity', '-Infinity'], bind: Number },
  boolean: { type: 'bool', bind: (text) => (text === 'true' ? 1n : 0n) },
  text: { type: 'string', select },
  blob: { type: 'bytes', select },
  date: { type: 'date', temporal: 'date' },
  time: { type: 'date', temporal: 'time', scale: 9 },
  datetime: { type: 'date', temporal: 'datetime', scale: 9 },
  timestamptz: { type: 'date', temporal: 'instant', scale: 9 },
  // An expression has no type.
  '': { type: 'string', select },
};

// It is called with the plugin's context, whose `options` have the job's `username` and `password`.
export const dialect = (): SqlDialect =>
  overDriver({
    name: 'PLUGIN_NAME',
    types,
    connect(url) {
      const [, path] =
        /^jdbc:PLUGIN_NAME:(.+)$/.exec(url) ?? refuseUrl(url, 'it must look like jdbc:PLUGIN_NAME:FILE');
      return { address: resolve(path), open: () => open(path) };
    },
    async describeTable(session, { schema = 'main', name }) {
      const { quoteText } = session.syntax;
      const rows = await session.query(
        `SELECT * FROM pragma_table_info(${quoteText(name)}, ${quoteText(schema)})`,
      );
      const columns = rows.map((row) => ({
        name: String(row.name),
        type: String(row.type),
        nullable: row.notnull === '0' && row.pk === '0',
        hasDefault: row.dflt_value !== null,
        keyIndex: row.pk === '0' ? undefined : Number(row.pk) - 1,
      }));
      return { schema, columns };
    },
    errors: {
      missingTable: /^no such table/,
      duplicate: /^UNIQUE constraint failed/,
      badRow: /^(CHECK|FOREIGN KEY) constraint failed/,
      transient: /^database is locked/,
    },

    // The rest is optional.
    transactions: { begin: 'BEGIN IMMEDIATE', undoes: 'statement' },
    ledger: { keyType: 'text', valueType: 'text' },
    upsert: 'ON CONFLICT',
    hasOneWriter: true,
  });
