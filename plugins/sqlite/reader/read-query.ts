import {
  convertOrReport,
  type Batch,
  type Column,
  type ColumnSettings,
  type Schema,
  type TaskContext,
} from 'datax-ts/plugin';
import type { DecodedRecords } from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import { isWritten } from '../written-files.js';
import { pageRows } from './page-rows.js';
import { SteppedRows } from './stepped-rows.js';
import { storedRules } from './stored-values.js';

const SNAPSHOT = 'temp.datax_snapshot';

export async function* readQuery(
  connection: Connection,
  sql: string,
  schema: Schema,
  task: TaskContext,
  settings: ColumnSettings,
  job: AbortSignal,
): AsyncIterable<Batch> {
  const [{ encoding, journal_mode: journal }] = await connection.query(
    'SELECT * FROM pragma_encoding, pragma_journal_mode',
  );
  const columns = schema.map((column) => ({ rules: storedRules(column, settings) }));
  const storedSchema = schema.map(({ name, type }) => ({
    name,
    type: type === 'bytes' ? type : ('string' as const),
  }));

  const stepped = new SteppedRows(schema, storedSchema, encoding ?? '');
  async function* stepThrough(select: string): AsyncIterable<Batch> {
    for await (const stored of stepped.batches(connection, select, sql))
      yield convertOrReport(stored, schema, columns, task);
  }

  // Without WAL, an open read keeps every writer from committing, and ours would wait for ever.
  if (journal !== 'wal' && !task.onlyReads && isWritten(job, connection.address)) {
    await connection.query(`CREATE TABLE ${SNAPSHOT} AS ${stepped.select(sql)}`);
    yield* stepThrough(`SELECT * FROM ${SNAPSHOT} ORDER BY rowid`);
    await connection.query(`DROP TABLE ${SNAPSHOT}`);
    return;
  }

  const release = await connection.holdView();
  try {
    const printings = schema.map(({ float }) => (float ? 'shortest' : 'plain'));
    let done = 0;
    for await (const decoded of pageRows(connection, sql, storedSchema, printings)) {
      if (
        !decoded ||
        schema.some((column, index) => column.float && !holdsOnly(decoded, index, 'integer', 'real'))
      ) {
        yield* stepThrough(stepped.select(sql, done));
        return;
      }
      done += decoded.batch.rowCount;
      const needed = columns.map((rules, index) =>
        isCanonical(decoded, index, schema[index]) ? { rules: [] } : rules,
      );
      yield convertOrReport(decoded.batch, schema, needed, task);
    }
  } finally {
    await release();
  }
}

function isCanonical(decoded: DecodedRecords, index: number, { type }: Column): boolean {
  return type === 'string' ? decoded.isUtf8 : type === 'long' && holdsOnly(decoded, index, 'integer');
}

function holdsOnly({ classes }: DecodedRecords, index: number, ...allowed: string[]): boolean {
  return classes[index].every((storageClass) => allowed.includes(storageClass));
}
