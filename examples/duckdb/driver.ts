import { blobValue, DuckDBBlobValue, DuckDBInstance, type DuckDBValue } from '@duckdb/node-api';
import type { Driver } from 'datax-ts/sql';

const plain = (value: DuckDBValue): unknown => (value instanceof DuckDBBlobValue ? value.bytes : value);

export async function open(path: string): Promise<Driver> {
  // All connections to one file must come from one instance.
  const instance = await DuckDBInstance.fromCache(path);
  const connection = await instance.connect();
  const query = async (sql: string): Promise<Record<string, unknown>[]> =>
    (await connection.runAndReadAll(sql))
      .getRowObjects()
      .map((row) => Object.fromEntries(Object.entries(row).map(([name, value]) => [name, plain(value)])));

  return {
    query,
    async describe(sql) {
      const columns = await query(`DESCRIBE ${sql}`);
      return columns.map((column) => ({
        name: String(column.column_name),
        type: String(column.column_type),
      }));
    },
    async *stream(sql) {
      // When a query fails midway, the library ends its rows without an error. But the failure also aborts
      // the transaction, which the next statement shows.
      await query('BEGIN');
      for await (const rows of (await connection.stream(sql)).yieldRows())
        yield rows.map((row) => row.map(plain));
      await query('SELECT 1').catch(() => {
        throw new Error('the query failed after its first rows');
      });
      await query('COMMIT');
    },
    async insert(sql, parameters) {
      const values = parameters.map((value) => (value instanceof Uint8Array ? blobValue(value) : value));
      return (await connection.run(sql, values as DuckDBValue[])).rowsChanged;
    },
    interrupt: () => connection.interrupt(),
    close() {
      connection.closeSync();
      instance.closeSync();
    },
  };
}
