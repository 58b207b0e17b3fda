import type { Batch } from 'datax-ts/plugin';
import type { OutputBuffer } from '../../kernel/output-buffer.js';
import { BINARY, REFUSES_NULL } from '../../kernel/wasm/codes.js';
import { Workspace } from '../../kernel/workspace.js';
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
  const { rowCount, schema } = batch;
  const workspace = Workspace.open();
  const table = putColumns(workspace, columns, refusesNull);
  const prefix = workspace.putToken(hexPrefix);
  const { bytes, cells, size } = workspace.putBatch(batch);
  const to = workspace.reserve(size * 2 + rowCount * columns.length * (hexPrefix.length + '\\N\t'.length));
  const end = workspace.kernel.encodeTabLines(
    bytes,
    cells,
    rowCount,
    schema.length,
    to,
    table,
    columns.length,
    prefix,
  );
  return end === 0 ? undefined : output.take(workspace, to, end);
}

export function putColumns(workspace: Workspace, columns: WrittenColumn[], refusesNull = false): number {
  return workspace.putNumbers(
    columns.flatMap(({ index, binary, target }) => [
      index,
      (binary ? BINARY : 0) | (refusesNull && !target.nullable ? REFUSES_NULL : 0),
    ]),
  );
}
