// Rows from and to the pages of SQLite's tables. They reach a driver in bulk, with no JavaScript value for a cell.

import { isUtf8 } from 'node:buffer';
import { DECLINED, OUTPUT_FULL } from '../../kernel/wasm/codes.js';
import * as format from '../../kernel/wasm/sqlite-format.js';
import { CELL_BYTES, Workspace } from '../../kernel/workspace.js';
import {
  BatchBuilder,
  convertBatch,
  formatDecimal,
  parseDecimal,
  type Batch,
  type Rule,
  type Schema,
} from '../plugin/index.js';

/** What SQLite's `typeof` says of a value. */
export type StorageClass = 'integer' | 'real' | 'text' | 'blob';

/** What a query takes from the records of one table. */
export interface RecordScan {
  /** For each column, its place in a record or -1 for the rowid, and whether it shows integers as floats. */
  fields: { index: number; isReal: boolean }[];
  /** The first and last rowid. */
  low: bigint;
  high: bigint;
  /** A column that an older record lacks may then be other than NULL. */
  hasDefaults: boolean;
}

/** Whole cells of a table's leaves. `spans` has the start of each in `bytes`, and a place by which it must end. */
export interface LeafCells {
  bytes: Uint8Array;
  spans: Int32Array;
}

/** A column of a batch, and how it is stored. `integer` stores any other number as a float, and as text what follows a zero byte. */
export interface PageColumn {
  index: number;
  storageClass: StorageClass;
  /** Set if the cells may be any text. Those that are not surely such values, and stored exactly, are then doubted. */
  expects?: 'numbers' | 'integers';
}

/** How a column's values are given: as NULL, with floats spelled out, or with floats in their shortest form. */
export type Printing = 'skipped' | 'plain' | 'shortest';

/** Stored values as text and bytes, which no type has been held against. */
export interface DecodedRecords {
  batch: Batch;
  /** The classes of each column's values. */
  classes: StorageClass[][];
  /** Every cell is known to be UTF-8. */
  isUtf8: boolean;
  /** Gives the batch's memory back, if it is not handed on. */
  recycle(): void;
}

/** The kinds of a table's pages, the sizes of their headers, and how much of a record lies in its leaf. */
export const sqliteFormat = {
  INTERIOR_PAGE: format.INTERIOR_PAGE,
  LEAF_PAGE: format.LEAF_PAGE,
  INTERIOR_HEADER: format.INTERIOR_HEADER,
  LEAF_HEADER: format.LEAF_HEADER,
  PAGE_NUMBER: format.PAGE_NUMBER,
  localSize: format.localSize,
};

const CLASSES = {
  integer: format.INTEGER_CLASS,
  real: format.REAL_CLASS,
  text: format.TEXT_CLASS,
  blob: format.BLOB_CLASS,
};
const EXPECTED = { numbers: format.UNCHECKED, integers: format.UNCHECKED | format.ONLY_INTEGERS };
const PRINTINGS = { skipped: format.IS_SKIPPED, plain: format.SPELLS_OUT, shortest: 0 };
const COLUMN_NUMBERS = 3;
const FIELD_BYTES = 8;
const NUMBER_BYTES = 8;
const LONGEST_TYPE = 5;
const BLOCK = 16;

const spellOut: Rule = (bytes, start, end) =>
  bytes[end] === format.EXPONENT_MARK
    ? formatDecimal(parseDecimal(bytes.toString('latin1', start, end)))
    : undefined;

/** Gives nothing if a record is damaged, or lacks a column that may have a default. */
export function decodeRecords(
  { bytes, spans }: LeafCells,
  { fields, low, high, hasDefaults }: RecordScan,
  schema: Schema,
  printings: Printing[],
): DecodedRecords | undefined {
  const workspace = Workspace.open();
  const start = workspace.put(bytes);
  const records = workspace.put(spans);
  const plan = fields.flatMap(({ index, isReal }, column) => [
    index + 1,
    PRINTINGS[printings[column]] | (isReal ? format.HAS_REAL_AFFINITY : 0),
    0,
  ]);
  const columns = workspace.putNumbers(plan);
  const places = workspace.reserve((Math.max(...fields.map(({ index }) => index)) + 2) * FIELD_BYTES);
  const cells = workspace.reserve((spans.length / 2) * fields.length * CELL_BYTES);
  workspace.bytes.fill(0, ...places);
  const text = workspace.encode(bytes.length * 3, (kernel, output) =>
    kernel.decodeRecords(
      start,
      records,
      records + spans.byteLength,
      low,
      high,
      hasDefaults,
      columns,
      columns + plan.length * Int32Array.BYTES_PER_ELEMENT,
      ...places,
      ...cells,
      ...output,
    ),
  );
  if (!text) return undefined;
  const offsetCount = workspace.run((kernel) => kernel.decodedRows.value) * fields.length * 2;
  const builder = new BatchBuilder(schema, Math.max(text.length, offsetCount));
  builder.append(text, 0, text.length);
  builder.addRows(workspace.numbersAt(cells[0], offsetCount));
  const numbers = workspace.numbersAt(columns, plan.length);
  const found = fields.map((_, column) => numbers[column * COLUMN_NUMBERS + 2]);
  const names = Object.keys(CLASSES) as StorageClass[];
  const rules = found.map((bits) => ({ rules: bits & format.HAS_EXPONENT ? [spellOut] : [] }));
  const facts = {
    classes: found.map((bits) => names.filter((name) => bits & CLASSES[name])),
    isUtf8: isUtf8(text),
  };
  const { batch } = convertBatch(builder.finish(), schema, rules);
  return { ...facts, batch, recycle: () => batch.memory.release() };
}

/**
 * The pages of a table that holds these columns of the rows, to be stored under `pageNumbers`, of which the first is the
 * root's. The result lasts until the next `await`.
 */
export function encodeTablePages(
  batch: Batch,
  columns: PageColumn[],
  pageSize: number,
  pageNumbers: readonly number[],
): Buffer | 'too few pages' | 'doubted' {
  const workspace = Workspace.open();
  const { rows, size } = workspace.putBatch(batch);
  const plan = workspace.putNumbers(
    columns.flatMap(({ index, storageClass, expects }) => [
      index,
      CLASSES[storageClass] | (expects ? EXPECTED[expects] : 0),
    ]),
  );
  const numbers = workspace.putNumbers(pageNumbers);
  const header = workspace.reserve(columns.length * LONGEST_TYPE);
  const record = workspace.reserve(size + (columns.length + 1) * (LONGEST_TYPE + NUMBER_BYTES) + BLOCK);
  const output = workspace.reserve(pageNumbers.length * pageSize + BLOCK);
  const end =
    workspace.run((kernel) =>
      kernel.encodeTablePages(
        ...rows,
        ...output,
        plan,
        columns.length,
        numbers,
        pageSize,
        ...header,
        ...record,
      ),
    ) >>> 0;
  if (end === DECLINED) return 'doubted';
  return end === OUTPUT_FULL ? 'too few pages' : workspace.bytes.subarray(output[0], end);
}
