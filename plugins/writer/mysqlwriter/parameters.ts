import type { Batch } from 'datax-ts/plugin';
import type { PlacedRows } from '../../common/kernel/kernel.js';
import { outputOf } from '../../common/kernel/output-buffer.js';
import { AS_BYTES, AS_DATE, AS_DATETIME, AS_INTEGER, AS_TEXT } from '../../common/kernel/wasm/codes.js';
import { Workspace } from '../../common/kernel/workspace.js';
import type { Connection } from '../../common/mysql/connection.js';
import type { WrittenColumn } from './target-table.js';

// Whether it is NULL, and its length or its value as a number.
const CELL_OVERHEAD = 1 + 9;

/** Encodes rows for a bulk statement. Integers and dates go as numbers, which spares the server a fifth of its time. */
export class Parameters {
  private readonly types: number[];

  constructor(private readonly columns: WrittenColumn[]) {
    this.types = columns.map(typeOf);
  }

  /** The types and then the rows. They are valid until the connection's next rows are encoded. */
  encode(connection: Connection, rows: Batch): Buffer {
    const { columns, types } = this;
    const workspace = Workspace.open();
    const { kernel } = workspace;
    const table = workspace.putNumbers(columns.flatMap(({ index }, column) => [index, types[column]]));
    const { bytes, cells, size } = workspace.putBatch(rows);
    const start = workspace.reserve(size + columns.length * (2 + rows.rowCount * CELL_OVERHEAD));
    const to = types.reduce((at, type) => workspace.bytes.writeUInt16LE(type, at), start);
    const placed: PlacedRows = [bytes, cells, rows.rowCount, rows.schema.length, to];
    const end = kernel.encodeParameters(...placed, table, columns.length);
    if (end !== 0) return outputOf(connection).take(workspace, start, end);
    // A column has one type in a statement. After a zero date or the like, it stays text.
    types[kernel.misfitColumn.value] = AS_TEXT;
    return this.encode(connection, rows);
  }
}

function typeOf({ binary, target: { type, nativeType } }: WrittenColumn): number {
  if (binary) return AS_BYTES;
  if (type === 'long' && nativeType !== 'year') return AS_INTEGER;
  if (nativeType === 'date') return AS_DATE;
  return nativeType === 'datetime' || nativeType === 'timestamp' ? AS_DATETIME : AS_TEXT;
}
