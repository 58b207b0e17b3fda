import { BatchBuilder, DataxError, type Batch, type Column, type Schema } from 'datax-ts/plugin';
import type { Connection, Value } from '../connection.js';
import { affinityOf } from '../types.js';
import { overColumns } from './over-columns.js';
import { cellMaker } from './stored-values.js';

const MOST_ARGUMENTS = 100;
const COMMA = 0x2c;
const ZERO = 0x30;
const NINE = 0x39;

/**
 * The rows of any query, as the driver gives them one by one. It cuts text at a NUL and aborts the process on invalid
 * UTF-8, so text comes as bytes. A Buffer costs more than all else in a cell, so a row's texts share one: their
 * lengths, each followed by a comma, and then their bytes.
 */
export class SteppedRows {
  private readonly isPacked: boolean[];
  private readonly packedCount: number;
  private readonly makers: ReturnType<typeof cellMaker>[];

  constructor(
    private readonly schema: Schema,
    private readonly storedSchema: Schema,
    encoding: string,
  ) {
    const packs = encoding === 'UTF-8' && schema.filter(holdsText).length > 1;
    this.isPacked = schema.map((column) => packs && holdsText(column));
    this.packedCount = this.isPacked.filter(Boolean).length;
    this.makers = schema.map((column) => cellMaker(column, encoding));
  }

  /** The query whose rows `batches` takes. */
  select(sql: string, skipped = 0): string {
    const { schema, isPacked } = this;
    const packed = [...schema.keys()].filter((index) => isPacked[index]);
    // SQLite would round a float. As a date it is dirty anyway.
    const lengths = packed.flatMap((index) => [
      schema[index].type === 'date'
        ? `octet_length(c${index})`
        : `iif(typeof(c${index}) = 'real', 'r', octet_length(c${index}))`,
      "','",
    ]);
    const extra =
      packed.length > 0
        ? `CAST(${joined([...lengths, ...packed.map((index) => `c${index}`)])} AS BLOB) AS texts`
        : undefined;
    const single = (column: string, index: number): string | undefined =>
      isPacked[index]
        ? undefined
        : `iif(typeof(${column}) = 'text', CAST(${column} AS BLOB), ${column}) AS ${column}`;
    return overColumns(sql, schema.length, single, { extra, skipped });
  }

  /** `sql` is how an error names the query. */
  async *batches(connection: Connection, select: string, sql: string): AsyncIterable<Batch> {
    const statement = (await connection.prepare(select)).raw();
    let rows: Iterator<Value[], undefined>;
    let values = await connection.patiently(
      sql,
      () => (rows = statement.iterate() as typeof rows).next().value,
    );
    while (values) {
      const builder = new BatchBuilder(this.storedSchema);
      connection.now(sql, () => {
        for (; values && !builder.full; values = rows.next().value) this.add(builder, values);
      });
      yield builder.finish();
    }
  }

  private add(builder: BatchBuilder, values: Value[]): void {
    const { isPacked, makers, packedCount } = this;
    const texts = values[values.length - 1] as Buffer;
    let start = builder.byteLength;
    if (packedCount > 0) {
      let first = 0;
      for (let commas = 0; commas < packedCount; first++) if (texts[first] === COMMA) commas++;
      builder.append(texts, first, texts.length);
    }
    for (let index = 0, single = 0, at = 0; index < makers.length; index++) {
      if (!isPacked[index]) builder.addCell(makers[index](values[single++]));
      else if (texts[at] === COMMA) {
        builder.addCell(null);
        at++;
      } else {
        if (texts[at] > NINE)
          throw new DataxError(
            'SCHEMA',
            `column "${this.schema[index].name}" held only text when the job started, and now holds a float`,
          );
        let length = 0;
        for (; texts[at] !== COMMA; at++) length = length * 10 + texts[at] - ZERO;
        at++;
        builder.addSpan(start, (start += length));
      }
    }
    builder.endRow();
  }
}

function holdsText({ type, declared = '', isMixed }: Column): boolean {
  return type === 'date' || (type === 'string' && !isMixed && affinityOf(declared) === 'text');
}

/** A function takes only so many arguments. */
function joined(parts: string[]): string {
  if (parts.length <= MOST_ARGUMENTS) return `concat(${parts.join(', ')})`;
  const groups = Array.from({ length: Math.ceil(parts.length / MOST_ARGUMENTS) }, (_, group) =>
    joined(parts.slice(group * MOST_ARGUMENTS, (group + 1) * MOST_ARGUMENTS)),
  );
  return joined(groups);
}
