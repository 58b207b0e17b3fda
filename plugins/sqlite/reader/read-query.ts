import {
  BatchBuilder,
  convertOrReport,
  type Batch,
  type ColumnSettings,
  type Schema,
  type TaskContext,
} from 'datax-ts/plugin';
import type { Connection, Value } from '../connection.js';
import { isWritten } from '../written-files.js';
import { overColumns } from './over-columns.js';
import { cellMaker, storedRules } from './stored-values.js';

const SNAPSHOT = 'temp.datax_snapshot';

export async function* readQuery(
  connection: Connection,
  sql: string,
  schema: Schema,
  task: TaskContext,
  settings: ColumnSettings,
): AsyncIterable<Batch> {
  const [{ encoding, journal_mode: journal }] = await connection.query(
    'SELECT * FROM pragma_encoding, pragma_journal_mode',
  );
  // libsql cuts text at a NUL and aborts the process on invalid UTF-8, so text comes as bytes.
  const select = overColumns(
    sql,
    schema.length,
    (column) => `iif(typeof(${column}) = 'text', CAST(${column} AS BLOB), ${column}) AS ${column}`,
  );
  // Without WAL, an open read keeps every writer from committing, and ours would wait for ever.
  const copies = journal !== 'wal' && isWritten(connection.address);
  if (copies) await connection.query(`CREATE TABLE ${SNAPSHOT} AS ${select}`);

  const statement = (
    await connection.prepare(copies ? `SELECT * FROM ${SNAPSHOT} ORDER BY rowid` : select)
  ).raw();
  let rows: Iterator<Value[], undefined>;
  let values = await connection.patiently(
    sql,
    () => (rows = statement.iterate() as typeof rows).next().value,
  );
  const makers = schema.map((column) => cellMaker(column, encoding ?? ''));
  const columns = schema.map((column) => ({ rules: storedRules(column, settings) }));
  const storedSchema = schema.map(({ name, type }) => ({
    name,
    type: type === 'bytes' ? type : ('string' as const),
  }));
  while (values) {
    const builder = new BatchBuilder(storedSchema);
    connection.now(sql, () => {
      for (; values && !builder.full; values = rows.next().value) {
        for (let index = 0; index < makers.length; index++) builder.addCell(makers[index](values[index]));
        builder.endRow();
      }
    });
    const stored = builder.finish();
    yield convertOrReport(stored, schema, columns, task);
  }
  if (copies) await connection.query(`DROP TABLE ${SNAPSHOT}`);
}
