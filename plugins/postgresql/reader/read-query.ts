import { convertOrReport, type Batch, type Rule, type TaskContext } from 'datax-ts/plugin';
import { notAQuery, RowStream, TabLineDecoder } from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import { syntax } from '../syntax.js';
import { zoned } from '../types.js';
import { explainFiltering } from './all-rows.js';
import { toSourceColumn } from './describe.js';
import { wireRules } from './wire-rules.js';

/** `settings` are the statements of `askForAllRows`. With `decodeText`, the server is asked for text as it is stored. */
export async function* readQuery(
  connection: Connection,
  sql: string,
  task: TaskContext,
  settings: string,
  decodeText?: Rule,
  asDatax?: boolean,
): AsyncIterable<Batch> {
  // Describing takes locks that the transaction keeps, so the columns cannot change before they are read.
  await connection.query(`BEGIN; ${settings}`);
  const fields = await connection.describe(sql).catch(explainFiltering);
  const schema = await zoned(
    connection,
    fields.map((field) => toSourceColumn(field, connection)),
    asDatax,
  );
  if (schema.length === 0) throw notAQuery();
  const columns = schema.map((column) => ({ rules: wireRules(column, decodeText) }));

  const rows = new RowStream(connection);
  // With COMMIT in the same trip, a slow writer cannot leave the server idle in a transaction.
  const copy = `COPY (${syntax.bare(sql)}) TO STDOUT${decodeText ? " (ENCODING 'SQL_ASCII')" : ''}; COMMIT`;
  let started: number | undefined = performance.now();
  const copying = connection
    .copyOut(copy, sql, rows.decodeWith(new TabLineDecoder(schema)))
    .catch(explainFiltering);
  for await (const wire of rows.batches(copying)) {
    if (started !== undefined) task.trace('SQL_QUERY', performance.now() - started);
    started = undefined;
    yield convertOrReport(wire, schema, columns, task);
  }
}
