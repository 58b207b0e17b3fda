// From the cells of a batch to plain values, in the kernel.

import { GrowingBuffer } from '../../../bytes/growing-buffer.js';
import { DECLINED, OUTPUT_FULL } from '../../../kernel/wasm/codes.js';
import { CELL_BYTES, Workspace } from '../../../kernel/workspace.js';
import type { Batch, Column } from '../../plugin/index.js';
import { formCodeOf, type PlainType } from './plain-type.js';

// No value takes more than this beyond its text, and the kernel writes no further past one.
const WIDEST_VALUE = 16;

/** The values of one column, as they are gathered from batches. */
export class PlainColumn {
  /** A byte for each row: 1 unless it has NULL. */
  readonly present = new GrowingBuffer();
  readonly values = new GrowingBuffer();
  nulls = 0;

  constructor(
    readonly type: PlainType,
    readonly limits: Omit<Column, 'name'>,
  ) {}

  clear(): void {
    this.present.length = this.values.length = this.nulls = 0;
  }
}

/**
 * Appends each column of a batch. A cell of a column that `isChecked` may be past its limits, and then this gives false
 * and appends nothing. The other columns must have passed their `limitRules`.
 */
export function storeValues(
  batch: Batch,
  columns: readonly PlainColumn[],
  isChecked: boolean[] = [],
): boolean {
  const workspace = Workspace.open();
  const { rows, size } = workspace.putBatch(batch);
  const [bytes, cells, rowCount, rowWidth] = rows;
  const flags = workspace.reserve(rowCount);
  const output = workspace.reserve(size + (rowCount + 1) * WIDEST_VALUE);
  const present = workspace.bytes.subarray(...flags);
  const added: { size: number; nulls: number }[] = [];
  for (const [index, { type, limits, values }] of columns.entries()) {
    const { scale = 0, width } = type;
    const limit = isChecked[index] ? limitOf(limits) : 0;
    const cell = cells + index * CELL_BYTES;
    const end = workspace.run((kernel) =>
      kernel.storeValues(formCodeOf(type), scale, width, limit, bytes, cell, rowWidth, ...flags, ...output),
    );
    if (end === OUTPUT_FULL) throw new Error('the kernel had no room for the values of a column');
    if (end === DECLINED) break;
    const stored = workspace.bytes.subarray(output[0], end >>> 0);
    values.append(stored);
    columns[index].present.append(present);
    added.push({ size: stored.length, nulls: workspace.run((kernel) => kernel.countNulls(...flags)) });
  }
  const isWhole = added.length === columns.length;
  for (const [index, { size, nulls }] of added.entries()) {
    const column = columns[index];
    if (isWhole) column.nulls += nulls;
    else {
      column.values.length -= size;
      column.present.length -= rowCount;
    }
  }
  return isWhole;
}

/** As the kernel takes it. */
function limitOf({ type, bits, float, precision, length }: PlainColumn['limits']): number {
  if (type === 'string' || type === 'bytes') return length === undefined ? 0 : length + 1;
  return bits ?? float ?? precision ?? 1;
}
