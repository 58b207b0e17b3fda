import { convertOrReport, type Batch, type Column, type Rule, type TaskContext } from 'datax-ts/plugin';
import { notAQuery, RowStream, TabLineDecoder, together } from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import type { Field } from '../driver.js';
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
  const rows = new RowStream(connection);
  const columnsOf = (fields: Field[]): Column[] => fields.map((field) => toSourceColumn(field, connection));
  // With COMMIT in the same trip, a slow writer cannot leave the server idle in a transaction.
  const copy = `COPY (${syntax.bare(sql)}) TO STDOUT${decodeText ? " (ENCODING 'SQL_ASCII')" : ''}; COMMIT`;
  const startCopy = (): Promise<void> => connection.copyOut(copy, sql, rows).catch(explainFiltering);
  let started: number | undefined = performance.now();
  let copying: Promise<void> | undefined;
  // Describing takes locks that the transaction keeps, so the columns cannot change before they are read.
  const [, fields] = await together(
    connection,
    () => connection.query(`BEGIN; ${settings}`),
    () => connection.describe(sql, (found) => rows.decodeWith(new TabLineDecoder(columnsOf(found)))),
    () => {
      // A question about the zone would have to wait for the last row.
      if (connection.pipelines && connection.knowsZone) (copying = startCopy()).catch(() => {});
    },
  ).catch(explainFiltering);
  const schema = await zoned(connection, columnsOf(fields), asDatax);
  if (schema.length === 0) throw notAQuery();
  const columns = schema.map((column) => ({ rules: wireRules(column, decodeText) }));
  for await (const wire of rows.batches(copying ?? startCopy())) {
    if (started !== undefined) task.trace('SQL_QUERY', performance.now() - started);
    started = undefined;
    yield convertOrReport(wire, schema, columns, task);
  }
}
