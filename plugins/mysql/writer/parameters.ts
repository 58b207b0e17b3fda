import type { Batch } from 'datax-ts/plugin';
import {
  AS_BYTES,
  AS_DATE,
  AS_DATETIME,
  AS_INTEGER,
  AS_TEXT,
  CELL_BYTES,
  DECLINED,
  OUTPUT_FULL,
  outputOf,
  Workspace,
  type PlacedRows,
} from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import type { Execution } from '../driver.js';
import type { WrittenColumn } from './target-table.js';

// Whether it is NULL, and its length or its value as a number.
const CELL_OVERHEAD = 1 + 9;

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
    return this.encode(connection, rows, rows.rowCount, false)?.all ?? this.forBulk(connection, rows);
  }

  /** For as many statements of `count` rows as there are, or for none if a value can only go as text. */
  forStatements(connection: Connection, rows: Batch, count: number): Execution[] {
    const encoded = this.encode(connection, rows, count, true);
    if (!encoded) return [];
    const nullBytes = Math.ceil((count * this.columns.length) / 8);
    const types = Buffer.alloc(count * this.types.length * 2, this.typeCodes());
    return encoded.ends.map((end, index, ends) => {
      const own = encoded.all.subarray(index === 0 ? 0 : ends[index - 1], end);
      return { nulls: own.subarray(0, nullBytes), types, values: own.subarray(nullBytes) };
    });
  }

  private typeCodes(): Buffer {
    return Buffer.from(this.types.flatMap((type) => [type, 0]));
  }

  /** Whole groups of `count` rows, and where each ends. There are none if one of their columns has become text. */
  private encode(
    connection: Connection,
    batch: Batch,
    count: number,
    hasNullBits: boolean,
  ): { all: Buffer; ends: number[] } | undefined {
    const { columns, types } = this;
    const workspace = Workspace.open();
    const table = workspace.putNumbers(columns.flatMap(({ index }, column) => [index, types[column]]));
    const { rows, size } = workspace.putBatch(batch);
    const [bytes, cells, rowCount, width] = rows;
    const ends: number[] = [];
    const all = workspace.encode(
      size + columns.length * rowCount * CELL_OVERHEAD,
      (kernel, [start, end]) => {
        let at = start;
        for (let index = 0; index < Math.floor(rowCount / count); index++) {
          const group: PlacedRows = [bytes, cells + index * count * width * CELL_BYTES, count, width];
          at = kernel.encodeParameters(...group, at, end, table, columns.length, hasNullBits) >>> 0;
          if (at === DECLINED || at === OUTPUT_FULL) break;
          ends[index] = at - start;
        }
        return at;
      },
      hasNullBits ? undefined : this.typeCodes(),
    );
    if (all) return { all: outputOf(connection).take(workspace, all), ends };
    // A column has one type in a statement. After a zero date or the like, it stays text.
    types[workspace.run((kernel) => kernel.misfitColumn.value)] = AS_TEXT;
    this.isTyped = false;
    return undefined;
  }
}

function typeOf({ binary, target: { type, nativeType } }: WrittenColumn): number {
  if (binary) return AS_BYTES;
  if (type === 'long' && nativeType !== 'year') return AS_INTEGER;
  if (nativeType === 'date') return AS_DATE;
  return nativeType === 'datetime' || nativeType === 'timestamp' ? AS_DATETIME : AS_TEXT;
}
