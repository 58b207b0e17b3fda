import { GrowingBuffer } from '../../../bytes/growing-buffer.js';
import { CELL_BYTES, Workspace } from '../../../kernel/workspace.js';
import type { BatchBuilder } from '../../plugin/index.js';

/** Moving more of a dictionary than this into the kernel takes longer than picking its entries where they lie. */
const ENTRY_BYTES_PER_VALUE = 200;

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

/** Replaces what `cells` holds with the entries at these indexes. None has more than `longest` bytes. */
export function lookUp(entries: Cells, longest: number, indexes: Uint32Array, cells: Cells): void {
  const { length } = indexes;
  cells.clear(length);
  cells.count = length;
  const isSmall = entries.text.length + entries.count * CELL_BYTES <= length * ENTRY_BYTES_PER_VALUE;
  if (!(isSmall ? copyInKernel : copyInPlace)(entries, longest, indexes, cells))
    throw new Error('a value is not in the dictionary');
  if (entries.flaws.size === 0) return;
  for (let i = 0; i < length; i++) {
    const reason = entries.flaws.get(indexes[i]);
    if (reason) cells.reject(i, reason);
  }
}

function copyInKernel(entries: Cells, longest: number, indexes: Uint32Array, cells: Cells): boolean {
  const workspace = Workspace.open();
  const bytes = workspace.put(entries.text.content);
  const known = workspace.put(entries.spans.subarray(0, entries.count * 2));
  const from = workspace.put(new Int32Array(indexes.buffer, indexes.byteOffset, indexes.length));
  const spans = workspace.reserve(indexes.length * CELL_BYTES);
  const text = workspace.encode(indexes.length * longest, (kernel, to) =>
    kernel.copyEntries(bytes, known, entries.count, from, ...spans, ...to),
  );
  if (!text) return false;
  cells.text.append(text);
  cells.spans.set(workspace.numbersAt(spans[0], indexes.length * 2));
  return true;
}

function copyInPlace(entries: Cells, longest: number, indexes: Uint32Array, { text, spans }: Cells): boolean {
  text.reserve(indexes.length * longest);
  for (let i = 0; i < indexes.length; i++) {
    if (indexes[i] >= entries.count) return false;
    spans[i * 2] = text.length;
    text.copy(entries.text.view, entries.spans[indexes[i] * 2], entries.spans[indexes[i] * 2 + 1]);
    spans[i * 2 + 1] = text.length;
  }
  return true;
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
