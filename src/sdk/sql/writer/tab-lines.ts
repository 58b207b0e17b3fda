import type { Batch } from '../../plugin/index.js';
import type { OutputBuffer } from '../../../kernel/output-buffer.js';
import { BINARY, REFUSES_NULL } from '../../../kernel/wasm/codes.js';
import { Workspace } from '../../../kernel/workspace.js';
import type { WrittenColumn } from './target-table.js';

interface LineRules {
  /** Comes before the hex digits of a binary cell. */
  hexPrefix: Buffer;
  /** Gives no lines at all if a NOT NULL column would get NULL. */
  refusesNull: boolean;
}

/** Rows as the tab-separated lines that LOAD DATA and COPY take, in a buffer that the next call reuses. */
export function encodeLines(
  output: OutputBuffer,
  batch: Batch,
  columns: WrittenColumn[],
  { hexPrefix, refusesNull }: LineRules,
): Buffer | undefined {
  const workspace = Workspace.open();
  const table = putColumns(workspace, columns, refusesNull);
  const prefix = workspace.putToken(hexPrefix);
  const { rows, size } = workspace.putBatch(batch);
  const lines = workspace.encode(
    size * 2 + batch.rowCount * columns.length * (hexPrefix.length + '\\N\t'.length),
    (kernel, to) => kernel.encodeTabLines(...rows, ...to, table, columns.length, prefix),
  );
  return lines && output.take(workspace, lines);
}

export function putColumns(workspace: Workspace, columns: WrittenColumn[], refusesNull = false): number {
  return workspace.putNumbers(
    columns.flatMap(({ index, binary, target }) => [
      index,
      (binary ? BINARY : 0) | (refusesNull && !target.nullable ? REFUSES_NULL : 0),
    ]),
  );
}
