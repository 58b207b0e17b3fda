import type { Batch } from '../record/batch.js';
import type { Schema } from '../record/column.js';
import { hashRows } from '../record/row-hashes.js';
import { Sums, type Sign } from './checksums.js';

export const BUCKETS = 65536;
const MOST_SAMPLES = 2048;

/** The first pass over both sides, which finds whether they differ. Its memory does not grow with the rows. */
export class Comparison {
  /** The sums of the rows, grouped by a hash of the key so that the two versions of a row meet. */
  readonly buckets = new Sums(BUCKETS);
  /** The columns of the key. */
  readonly key: number[];
  /** The column by whose ranges differences are reported: the first of the key, or else of the row. */
  readonly rangeColumn: number;
  /** Values of that column, from evenly spaced rows. */
  samples: string[] = [];
  rowsSeen = 0;
  private readonly all: number[];
  private spacing = 1;

  constructor(
    readonly columns: Schema,
    sourceColumns: Schema = [],
  ) {
    this.all = [...columns.keys()];
    const keyIn = (schema: Schema): number[] =>
      this.all
        .filter((index) => schema.at(index)?.keyIndex !== undefined)
        .sort((a, b) => Number(schema[a].keyIndex) - Number(schema[b].keyIndex));
    this.key = [keyIn(columns), keyIn(sourceColumns)].find(({ length }) => length > 0) ?? [];
    this.rangeColumn = this.key[0] ?? 0;
  }

  add(batch: Batch, sign: Sign): void {
    const { hashes, bucketOf } = this.hash(batch);
    for (let row = 0; row < batch.rowCount; row++) this.buckets.add(bucketOf(row), hashes, row, sign);
    const first = (this.spacing - (this.rowsSeen % this.spacing)) % this.spacing;
    for (let row = first; row < batch.rowCount; row += this.spacing) {
      if (this.samples.push(this.placeOf(batch, row)) < MOST_SAMPLES) continue;
      this.samples = this.samples.filter((_, index) => index % 2 === 0);
      this.spacing *= 2;
    }
    this.rowsSeen += batch.rowCount;
  }

  hash(batch: Batch): { hashes: Int32Array; bucketOf: (row: number) => number } {
    const hashes = hashRows(batch, this.all);
    const ofKey = this.key.length > 0 ? hashRows(batch, this.key) : hashes;
    return { hashes, bucketOf: (row) => ofKey[row * 2] & (BUCKETS - 1) };
  }

  /** The value that puts a row into a range. */
  placeOf(batch: Batch, row: number): string {
    return textOf(batch, row, this.rangeColumn, 100) ?? '';
  }
}

/** The start of a cell. Bytes are given in hex. */
export function textOf(batch: Batch, row: number, column: number, mostBytes: number): string | null {
  const bytes = batch.cellBytes(row, column);
  if (!bytes) return null;
  const encoding = batch.schema[column].type === 'bytes' ? 'hex' : 'utf8';
  const text = bytes.toString(encoding, 0, mostBytes);
  return bytes.length > mostBytes ? `${text.replace(/\uFFFD$/, '')}…` : text;
}
