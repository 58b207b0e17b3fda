// Turns rows into the keys and values of messages.

import {
  convertBatch,
  DataxError,
  type Batch,
  type ColumnRules,
  type Rejection,
  type PluginContext,
  type Schema,
} from 'datax-ts/plugin';
import { toIsoInstant, viewOf, type FormatWriter, type RowEncoder, type WriteOptions } from 'datax-ts/files';
import { loadJsonLines } from '../json-lines.js';
import type { Parts, Records } from './parcel.js';

const LF = 0x0a;
/** Values are copied a word at a time, so some bytes must follow the last. */
const LINE_END = '\n   ';

export interface EncoderOptions {
  column: string[];
  keyColumn?: string;
  format: 'json' | 'text';
}

/** The messages of a batch's rows. They last until the next batch is encoded. */
export interface Encoded extends Records {
  count: number;
  /** The rows that have no message. */
  rejected: Map<number, Rejection>;
  sourceRow(message: number): number;
}

const mismatch = (message: string): DataxError => new DataxError('SCHEMA', message, { schemaMismatch: true });

/** The places of the columns in rows of one schema. */
interface Plan {
  key?: number;
  /** Set if a message's value is one cell. */
  value?: number;
  rules: ColumnRules[];
}

function cellsOf({ bytes, offsets, schema }: Batch, column: number): Parts {
  return { view: viewOf(bytes), spans: offsets, first: column * 2, stride: schema.length * 2 };
}

export class Encoder {
  private readonly plans = new WeakMap<Schema, Plan>();
  private readonly lineSpans: number[] = [];
  private readonly lines?: RowEncoder;

  private constructor(
    private readonly options: EncoderOptions,
    private readonly names: string[] | undefined,
    private readonly json?: FormatWriter,
  ) {
    this.lines = json?.encoder();
  }

  static async create(context: PluginContext<EncoderOptions>): Promise<Encoder> {
    const { column, format } = context.options;
    const names = column.length === 1 && column[0] === '*' ? undefined : column;
    const repeated = names?.find((name, place) => name === '*' || names.indexOf(name) < place);
    if (repeated !== undefined)
      throw new DataxError(
        'CONFIG',
        repeated === '*' ? 'a * in column must stand alone' : `column has "${repeated}" twice`,
      );
    if (format !== 'json') return new Encoder(context.options, names);
    const options = { lineDelimiter: LINE_END, header: names } as WriteOptions;
    return new Encoder(
      context.options,
      names,
      await (await loadJsonLines(context)).writer?.({ ...context, options }),
    );
  }

  /** It throws if such rows cannot be written. */
  planFor(schema: Schema): Plan {
    const known = this.plans.get(schema);
    if (known) return known;
    const { keyColumn } = this.options;
    const names = this.names ?? schema.map(({ name }) => name);
    if (names.length !== schema.length)
      throw mismatch(`column has ${names.length} name(s), but the rows have ${schema.length} column(s)`);
    const key = keyColumn === undefined ? undefined : names.indexOf(keyColumn);
    if (key === -1) throw mismatch(`keyColumn is "${keyColumn}", and the columns are ${names.join(', ')}`);
    const others = [...names.keys()].filter((place) => place !== key || names.length === 1);
    if (!this.json && others.length !== 1)
      throw mismatch(
        `the format text takes one column beside the key, but the rows have ${names.join(', ')}`,
      );
    const rules = schema.map((column) => ({
      rules: this.json?.rulesFor?.(column) ?? (column.temporal === 'instant' ? [toIsoInstant] : []),
    }));
    const plan = { key, value: this.json ? undefined : others[0], rules };
    this.plans.set(schema, plan);
    return plan;
  }

  encode(source: Batch): Encoded {
    const { key, value, rules } = this.planFor(source.schema);
    const converted = convertBatch(source, source.schema, rules);
    const { batch, rejected } = converted;
    const sourceRow = (row: number): number => converted.sourceRow(row);
    const values = value === undefined ? this.linesOf(batch) : cellsOf(batch, value);
    // A key is the cell's own text, and not what JSON makes of it. Only an instant needs the mark of its zone.
    const keyed = key !== undefined && source.schema[key].temporal === 'instant' ? batch : source;
    let keys = key === undefined ? undefined : cellsOf(keyed, key);
    if (keys && keyed.rowCount > batch.rowCount) {
      const { spans, first, stride } = keys;
      const kept = Array.from(
        { length: batch.rowCount * 2 },
        (_, at) => spans[first + sourceRow(at >> 1) * stride + (at & 1)],
      );
      keys = { ...keys, spans: kept, first: 0, stride: 2 };
    }
    return { keys, values, count: batch.rowCount, rejected, sourceRow };
  }

  /** JSON has no raw line break, so each line is one row. */
  private linesOf(batch: Batch): Parts {
    const { lineSpans: spans } = this;
    const text = this.lines?.encode(batch, () => {}) as Buffer;
    for (let row = 0, start = 0; row < batch.rowCount; row++) {
      const end = text.indexOf(LF, start);
      spans[row * 2] = start;
      spans[row * 2 + 1] = end;
      start = end + LINE_END.length;
    }
    if (batch.rowCount > 0 && spans[batch.rowCount * 2 - 1] !== text.length - LINE_END.length)
      throw new Error('the lines do not match the rows');
    return { view: viewOf(text), spans, first: 0, stride: 2 };
  }
}
