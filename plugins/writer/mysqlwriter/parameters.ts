import type { Batch } from 'datax-ts/plugin';
import { outputOf } from '../../common/kernel/output-buffer.js';
import { AS_BYTES, AS_DATE, AS_DATETIME, AS_INTEGER, AS_TEXT } from '../../common/kernel/wasm/codes.js';
import { Workspace } from '../../common/kernel/workspace.js';
import type { Connection } from '../../common/mysql/connection.js';
import type { Execution } from '../../common/mysql/driver.js';
import type { WrittenColumn } from './target-table.js';

// Whether it is NULL, and its length or its value as a number.
const CELL_OVERHEAD = 1 + 9;

/** Rows in the workspace, with room for their parameters from `start` on. */
interface Placed {
  workspace: Workspace;
  start: number;
  /** Returns where so many rows end, or 0 if one of their columns has become text. */
  encode: (from: number, count: number, to: number, nulls: number) => number;
}

/** Encodes rows for prepared statements. Integers and dates go as numbers, which spares the server a fifth of its time. */
export class Parameters {
  /** Whether every value so far could go in its column's own type. */
  isTyped = true;
  private readonly types: number[];

  constructor(private readonly columns: WrittenColumn[]) {
    this.types = columns.map(typeOf);
  }

  /** The types and then the rows of a bulk statement. They are valid until the connection's next rows are encoded. */
  forBulk(connection: Connection, rows: Batch): Buffer {
    const { workspace, start, encode } = this.place(rows);
    const end = encode(0, rows.rowCount, start + this.typeCodes().copy(workspace.bytes, start), 0);
    return end === 0 ? this.forBulk(connection, rows) : outputOf(connection).take(workspace, start, end);
  }

  /** For as many statements of `count` rows as there are, or for none if a value can only go as text. */
  forStatements(connection: Connection, rows: Batch, count: number): Execution[] {
    const { workspace, start, encode } = this.place(rows);
    const nullBytes = Math.ceil((count * this.columns.length) / 8);
    const bounds = [start];
    for (let from = 0, at = start; from + count <= rows.rowCount; from += count) {
      workspace.bytes.fill(0, at, at + nullBytes);
      if ((at = encode(from, count, at + nullBytes, at)) === 0) return [];
      bounds.push(at);
    }
    const all = outputOf(connection).take(workspace, start, bounds[bounds.length - 1]);
    const types = Buffer.alloc(count * this.types.length * 2, this.typeCodes());
    return bounds.slice(1).map((end, index) => {
      const own = all.subarray(bounds[index] - start, end - start);
      return { nulls: own.subarray(0, nullBytes), types, values: own.subarray(nullBytes) };
    });
  }

  private typeCodes(): Buffer {
    return Buffer.from(this.types.flatMap((type) => [type, 0]));
  }

  private place(rows: Batch): Placed {
    const { columns, types } = this;
    const width = rows.schema.length;
    const workspace = Workspace.open();
    const { kernel } = workspace;
    const table = workspace.putNumbers(columns.flatMap(({ index }, column) => [index, types[column]]));
    const { bytes, cells, size } = workspace.putBatch(rows);
    const start = workspace.reserve(size + columns.length * (2 + rows.rowCount * CELL_OVERHEAD));
    const encode: Placed['encode'] = (from, count, to, nulls) => {
      const end = kernel.encodeParameters(
        bytes,
        cells + from * width * 8,
        count,
        width,
        to,
        table,
        columns.length,
        nulls,
      );
      if (end !== 0) return end >>> 0;
      // A column has one type in a statement. After a zero date or the like, it stays text.
      types[kernel.misfitColumn.value] = AS_TEXT;
      this.isTyped = false;
      return 0;
    };
    return { workspace, start, encode };
  }
}

function typeOf({ binary, target: { type, nativeType } }: WrittenColumn): number {
  if (binary) return AS_BYTES;
  if (type === 'long' && nativeType !== 'year') return AS_INTEGER;
  if (nativeType === 'date') return AS_DATE;
  return nativeType === 'datetime' || nativeType === 'timestamp' ? AS_DATETIME : AS_TEXT;
}
