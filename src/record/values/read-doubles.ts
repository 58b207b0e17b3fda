import { CELL_BYTES, Workspace } from '../../kernel/workspace.js';
import type { Batch } from '../batch.js';

/** What `Number` makes of each cell of a column. NULL gives NaN. The result lasts until the kernel is used again. */
export function readDoubles(batch: Batch, column: number): Float64Array {
  const workspace = Workspace.open();
  const [bytes, cells, rowCount, width] = workspace.putBatch(batch).rows;
  const output = workspace.reserve(rowCount * Float64Array.BYTES_PER_ELEMENT);
  workspace.run((kernel) => kernel.readDoubles(bytes, cells + column * CELL_BYTES, width, ...output));
  return new Float64Array(workspace.bytes.buffer, output[0], rowCount);
}
