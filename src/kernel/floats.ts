// Floats from and to text, a column at a time. Each result lies in the workspace, and lasts until that is opened again.

import type { Batch } from '../record/batch.js';
import { CELL_BYTES, Workspace } from './workspace.js';

const LONGEST_FLOAT = 25;

/** What `Number` makes of each cell of a column. NULL gives NaN. */
export function readDoubles(batch: Batch, column: number): Float64Array {
  const workspace = Workspace.open();
  const [bytes, cells, rowCount, width] = workspace.putBatch(batch).rows;
  const output = workspace.reserve(rowCount * Float64Array.BYTES_PER_ELEMENT);
  workspace.run((kernel) => kernel.readDoubles(bytes, cells + column * CELL_BYTES, width, ...output));
  return new Float64Array(workspace.bytes.buffer, output[0], rowCount);
}

/** For each row, 1 if its cell is NULL or surely names the same number as its 64-bit float's shortest text. */
export function survivingDoubles(batch: Batch, column: number): Uint8Array {
  const workspace = Workspace.open();
  const [bytes, cells, rowCount, width] = workspace.putBatch(batch).rows;
  const output = workspace.reserve(rowCount);
  workspace.run((kernel) => kernel.markSurvivors(bytes, cells + column * CELL_BYTES, width, ...output));
  return workspace.bytes.subarray(...output);
}

/** The texts of `formatFloat64` or `formatFloat32` in a row, and where each of them ends. */
export function printFloats(floats: Float64Array | Float32Array): { text: Buffer; ends: Int32Array } {
  const workspace = Workspace.open();
  const from = workspace.put(new Uint8Array(floats.buffer, floats.byteOffset, floats.byteLength));
  const ends = workspace.reserve(floats.length * Int32Array.BYTES_PER_ELEMENT);
  const text = workspace.encode(floats.length * LONGEST_FLOAT, (kernel, output) =>
    kernel.printFloats(from, floats.BYTES_PER_ELEMENT, ...ends, ...output),
  ) as Buffer;
  return { text, ends: workspace.numbersAt(ends[0], floats.length) };
}
