import {
  BadValue,
  chooseCast,
  DataxError,
  type Batch,
  type ByteSink,
  type Column,
  type Rule,
  type Schema,
} from '../../../plugin/index.js';
import type { RangedFile } from '../file-bytes.js';
import type { WriteContext } from './options.js';
import { patternRules } from './pattern-rules.js';

/** Leaves a row out because the format cannot hold one of its values. The column is -1 if that is not known. */
export type Refuse = (row: number, column: number, reason: string) => void;

/** Bytes of a file, perhaps in pieces. */
export type Encoded = Buffer | Buffer[];

/** What one task wrote of a single file: all but the head. */
export type Part = RangedFile;

/** Writes one task's rows, as UTF-8 if the format is text. */
export interface RowEncoder {
  /** The batch's cells have passed the format's rules. The next call may reuse the result. */
  encode(batch: Batch, refuse: Refuse): Encoded;
  /** Whether such rows can follow those so far, in a format whose files have one schema. */
  takes?(schema: Schema): boolean;
  /** What follows the last row. After it, the encoder may serve another task. `expected` serves a file without rows. */
  end?(expected?: Schema): Encoded;
}

export interface OutputFormat {
  /** What each file starts with. */
  head?: Buffer;
  /** The line that follows `head`, if it depends on the rows' columns. */
  headerOf?(schema: Schema): Buffer;
  /** Set if its files are binary, state their own schema and compress themselves. */
  isContainer?: boolean;
  /** The declared columns, if the format has its own reading of them. */
  declared?: Schema;
  /** Throws if rows of this schema cannot be written. */
  check(schema: Schema): void;
  /** The rules that turn a column's values into text, or whatever else the encoder takes. */
  rulesFor(column: Column): Rule[];
  encoder(): RowEncoder;
  /** Writes what follows the head of a single file, if that is not the parts one after another. */
  join?(parts: AsyncIterable<Part>, sink: ByteSink): Promise<void>;
}

export const toBase64: Rule = (bytes, start, end) => bytes.toString('base64', start, end);

export function textRules(column: Column, context: WriteContext): Rule[] {
  const { options, columnSettings } = context;
  // A column that is declared with Hive's type gets the text that Hive can read.
  const isForHive = column.dialect === 'hive';
  if (column.type === 'bytes' && (isForHive || options.byteEncoding === 'base64')) return [toBase64];
  const format = options.dateFormat ?? options.format;
  if (isForHive && column.type === 'date' && column.temporal !== 'instant' && !format) return [];
  const rules = chooseCast(column, { name: column.name, type: 'string', format }, columnSettings);
  if (column.type === 'date') return [...patternRules(column, format, context), ...rules];
  return column.type === 'bytes' ? rules.map(advisingBase64) : rules;
}

/** For the formats whose `header` names the columns. */
export function checkHeaderWidth(header: string[] | undefined, schema: Schema): void {
  if (!header || header.length === schema.length) return;
  throw new DataxError(
    'SCHEMA',
    `header has ${header.length} name(s), but the rows have ${schema.length} column(s). List a name for each, or set "header": true`,
    { misfit: true },
  );
}

function advisingBase64(decode: Rule): Rule {
  return (bytes, start, end, row) => {
    try {
      return decode(bytes, start, end, row);
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      throw new BadValue(`${error.message}. Set "byteEncoding": "base64"`);
    }
  };
}
