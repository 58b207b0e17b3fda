import type { Schema } from 'datax-ts/plugin';
import { decodeRecords, type DecodedRecords, type Printing } from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import { Declined, TablePages } from './table-pages.js';
import { findTableScan } from './table-scan.js';

/**
 * The rows of a query that only walks a table, straight from its pages. A last `undefined` says that the other rows,
 * which may be all, must come from the query itself. Call it in a transaction.
 */
export async function* pageRows(
  connection: Connection,
  sql: string,
  schema: Schema,
  printings: Printing[],
): AsyncIterable<DecodedRecords | undefined> {
  const scan = await findTableScan(connection, sql);
  if (scan?.fields.length !== schema.length) {
    yield undefined;
    return;
  }
  try {
    for (const cells of new TablePages(connection, scan).cells()) {
      const decoded = decodeRecords(cells, scan, schema, printings);
      yield decoded;
      if (!decoded) return;
    }
  } catch (error) {
    if (!(error instanceof Declined)) throw error;
    yield undefined;
  }
}
