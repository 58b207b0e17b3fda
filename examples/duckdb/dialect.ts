import { resolve } from 'node:path';
import {
  overDriver,
  refuseUrl,
  type DriverSession,
  type SqlDialect,
  type TableInfo,
  type TableName,
} from 'datax-ts/sql';
import { open } from './driver.js';
import { types } from './types.js';

async function describeTable(session: DriverSession, { schema, name }: TableName): Promise<TableInfo> {
  const { quoteText } = session.syntax;
  const isThis = (column: string): string =>
    `database_name = current_database() AND lower(${column}) = lower(${quoteText(name)})
     AND lower(schema_name) = lower(${schema === undefined ? 'current_schema()' : quoteText(schema)})`;
  const columns = await session.query(
    `SELECT schema_name, column_name, data_type, is_nullable, column_default,
       (SELECT list_position(constraint_column_names, c.column_name) FROM duckdb_constraints() k
        WHERE k.table_oid = c.table_oid AND constraint_type = 'PRIMARY KEY') AS key_position
     FROM duckdb_columns() c WHERE ${isThis('table_name')} ORDER BY column_index`,
  );
  const [view] = await session.query(`SELECT sql FROM duckdb_views() WHERE ${isThis('view_name')}`);
  return {
    schema: columns[0]?.schema_name ?? undefined,
    viewQuery: view?.sql ?? undefined,
    columns: columns.map((column) => ({
      name: String(column.column_name),
      type: String(column.data_type),
      nullable: column.is_nullable === 'true',
      hasDefault: column.column_default !== null,
      keyIndex: column.key_position === null ? undefined : Number(column.key_position) - 1,
    })),
  };
}

export const dialect = (): SqlDialect =>
  overDriver({
    name: 'duckdb',
    types,
    describeTable,
    connect(url) {
      const [, path] =
        /^jdbc:duckdb:([^?]+)$/.exec(url) ?? refuseUrl(url, 'it must look like jdbc:duckdb:FILE');
      return { address: resolve(path), open: () => open(resolve(path)) };
    },
    errors: {
      missingTable: /^Catalog Error: Table with name .* does not exist/,
      duplicate: /^Constraint Error: (Duplicate key|PRIMARY KEY or UNIQUE)/,
      badRow: /^(Constraint|Conversion) Error/,
      transient: /^TransactionContext Error: (Conflict|Failed to commit)/,
    },

    // Capabilities. Each of these may be left out.
    transactions: { begin: 'BEGIN', undoes: 'transaction' },
    ledger: { keyType: 'VARCHAR', valueType: 'VARCHAR' },
    upsert: 'ON CONFLICT',
    staysOnThread: true,
  });
