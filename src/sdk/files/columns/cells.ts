import { GrowingBuffer } from '../../../bytes/growing-buffer.js';
import { CELL_BYTES, Workspace } from '../../../kernel/workspace.js';
import type { BatchBuilder } from '../../plugin/index.js';

/** The texts of consecutive values of one column, without NULLs. */
export class Cells {
  readonly text = new GrowingBuffer();
  /** The start and end in `text` of each. */
  spans = new Int32Array(0);
  count = 0;
  /** Why no cell can hold a value, by its index. Its span is that of NULL. */
  readonly flaws = new Map<number, string>();

  /** Leaves it empty, with room for the spans of so many values. */
  clear(count: number): void {
    if (this.spans.length < count * 2) this.spans = new Int32Array(count * 2);
    this.count = this.text.length = 0;
    if (this.flaws.size > 0) this.flaws.clear();
  }

  reject(index: number, reason: string): void {
    this.spans[index * 2] = this.spans[index * 2 + 1] = -1;
    this.flaws.set(index, reason);
  }
}

/** One column of some rows. */
export interface ColumnCells {
  readonly cells: Cells;
  /** For each row a level, which is `present` if the row has the next of the cells, and not NULL. */
  readonly definitions: Uint32Array;
  readonly present: number;
}

/** Adds rows to a batch from their columns, by their places in its schema. The other columns get NULL. */
export function addColumns(
  builder: BatchBuilder,
  rowCount: number,
  columns: ReadonlyMap<number, ColumnCells>,
): void {
  const width = builder.schema.length;
  const workspace = Workspace.open();
  const [first, tableEnd] = workspace.reserve(rowCount * width * CELL_BYTES);
  // The kernel looks at the span after the last.
  const [spansAt] = workspace.reserve((rowCount + 1) * CELL_BYTES);
  const [levelsAt] = workspace.reserve(rowCount * Uint32Array.BYTES_PER_ELEMENT);
  const table = workspace.numbersAt(first, rowCount * width * 2);
  const spans = workspace.numbersAt(spansAt, rowCount * 2);
  const levels = workspace.numbersAt(levelsAt, rowCount);
  if (columns.size < width) table.fill(-1);
  for (const [index, { cells, definitions, present }] of columns) {
    const hasNulls = cells.count < rowCount;
    if (hasNulls) levels.set(definitions.subarray(0, rowCount));
    spans.set(cells.spans.subarray(0, cells.count * 2));
    const cell = first + index * CELL_BYTES;
    workspace.run((kernel) =>
      kernel.placeCells(spansAt, builder.byteLength, hasNulls ? levelsAt : 0, present, cell, tableEnd, width),
    );
    builder.append(cells.text.bytes, 0, cells.text.length);
  }
  builder.addRows(table);
}
