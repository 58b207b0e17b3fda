import type { Side } from '../loader/catalog.js';
import type { Batch, RowOrigin } from '../record/batch.js';
import type { Rejection } from '../record/convert.js';

const MOST_BYTES_SHOWN = 256;

/** A dirty row as the log and the report show it. Long values are cut, and bytes are in hex. */
export interface DirtyRecord {
  side: Side;
  origin?: RowOrigin;
  column?: string;
  reason: string;
  record: (string | null)[];
}

export function describeDirty(side: Side, batch: Batch, row: number, rejection: Rejection): DirtyRecord {
  const { column, reason } = rejection;
  const record = batch.schema.map(({ type }, index) => {
    const bytes = batch.cellBytes(row, index);
    if (!bytes) return null;
    const shown = bytes.subarray(0, MOST_BYTES_SHOWN);
    const text = type === 'bytes' ? `0x${shown.toString('hex')}` : shown.toString();
    return shown.length < bytes.length ? `${text}… (${bytes.length} bytes)` : text;
  });
  return { side, origin: batch.origin?.(row), column, reason, record };
}
