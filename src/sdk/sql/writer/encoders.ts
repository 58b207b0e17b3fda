// Batches as the bytes that servers take. What an encoder returns is valid until the next call for the same owner,
// which is a session or a slot of one.

import type { PlacedRows } from '../../../kernel/kernel.js';
import { outputOf } from '../../../kernel/output-buffer.js';
import * as code from '../../../kernel/wasm/codes.js';
import { CELL_BYTES, Workspace } from '../../../kernel/workspace.js';
import type { Batch } from '../../plugin/index.js';
import type { WrittenColumn } from './target-table.js';

const BETWEEN_ROWS = Buffer.from('),(');
const BINARY_PREFIX = Buffer.from('_binary');
const LITERAL_OVERHEAD = BINARY_PREFIX.length + "'',".length;
// Whether a parameter is NULL, and its length or its value as a number.
const PARAMETER_OVERHEAD = 1 + 9;
const PARAMETER_TYPES = {
  bytes: code.AS_BYTES,
  integer: code.AS_INTEGER,
  date: code.AS_DATE,
  datetime: code.AS_DATETIME,
  text: code.AS_TEXT,
};
const COPY_TYPES = {
  bytes: code.COPY_BYTES,
  jsonb: code.COPY_JSONB,
  int2: code.COPY_INT2,
  int4: code.COPY_INT4,
  int8: code.COPY_INT8,
  float4: code.COPY_FLOAT4,
  float8: code.COPY_FLOAT8,
  numeric: code.COPY_NUMERIC,
  bool: code.COPY_BOOL,
  date: code.COPY_DATE,
  time: code.COPY_TIME,
  timestamp: code.COPY_TIMESTAMP,
  instant: code.COPY_INSTANT,
  uuid: code.COPY_UUID,
};
// The signature, no flags and no extension. A row of -1 columns ends the data.
const COPY_HEAD = Buffer.from('PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0', 'latin1');
const COPY_TAIL = Buffer.of(0xff, 0xff);
// A value's length, and what a short number gains.
const COPY_OVERHEAD = 4 + 12;

/** A form of PostgreSQL's binary COPY. `bytes` serves text too, and an `instant` is a timestamp that ends in Z. */
export type CopyType = keyof typeof COPY_TYPES;

interface LineRules {
  /** Comes before the hex digits of a binary cell. */
  hexPrefix: Buffer;
  /** Gives no lines at all if a NOT NULL column would get NULL. */
  refusesNull: boolean;
}

/** Rows as the tab-separated lines that LOAD DATA and COPY take. They are valid until the owner's next rows are encoded. */
export function encodeLines(
  owner: object,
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
  return lines && outputOf(owner).take(workspace, lines);
}

/** Rows in PostgreSQL's binary format, or nothing if one has a value that only text can carry. */
export function encodeCopyRows(
  owner: object,
  batch: Batch,
  columns: WrittenColumn[],
  types: CopyType[],
): Buffer | undefined {
  const workspace = Workspace.open();
  const table = workspace.putNumbers(
    columns.flatMap(({ index }, column) => [index, COPY_TYPES[types[column]]]),
  );
  const { rows, size } = workspace.putBatch(batch);
  const encoded = workspace.encode(
    size + batch.rowCount * columns.length * COPY_OVERHEAD,
    (kernel, to) => kernel.encodeCopyRows(...rows, ...to, table, columns.length),
    COPY_HEAD,
    COPY_TAIL,
  );
  return encoded && outputOf(owner).take(workspace, encoded);
}

function putColumns(workspace: Workspace, columns: WrittenColumn[], refusesNull = false): number {
  return workspace.putNumbers(
    columns.flatMap(({ index, binary, target }) => [
      index,
      (binary ? code.BINARY : 0) | (refusesNull && !target.nullable ? code.REFUSES_NULL : 0),
    ]),
  );
}

/** The text around the rows of an INSERT. */
export interface Frame {
  head: Buffer;
  tail: Buffer;
  /** Ends one statement and starts the next. */
  again: Buffer;
}

/** Rows as INSERTs in MySQL's syntax. Every literal is quoted, so that the server converts it exactly as LOAD DATA does. */
export function encodeStatement(
  owner: object,
  rows: Batch,
  columns: WrittenColumn[],
  frame: Frame,
  rowsPerStatement = rows.rowCount,
): Buffer {
  const workspace = Workspace.open();
  const table = putColumns(workspace, columns);
  const [prefix, betweenRows, again] = [BINARY_PREFIX, BETWEEN_ROWS, frame.again].map((text) =>
    workspace.putToken(text),
  );
  const { rows: placed, size } = workspace.putBatch(rows);
  const sql = workspace.encode(
    statementBound(rows, columns, frame, rowsPerStatement, size),
    (kernel, to) =>
      kernel.encodeValues(
        ...placed,
        ...to,
        table,
        columns.length,
        prefix,
        betweenRows,
        again,
        rowsPerStatement,
      ),
    frame.head,
    frame.tail,
  ) as Buffer;
  return outputOf(owner).take(workspace, sql);
}

/** The most bytes that `encodeStatement` can give for these rows. */
export function statementBound(
  rows: Batch,
  columns: WrittenColumn[],
  frame: Frame,
  rowsPerStatement: number,
  size = rows.byteSize(),
): number {
  const perRow = columns.length * LITERAL_OVERHEAD + BETWEEN_ROWS.length;
  const frames =
    frame.head.length + Math.floor(rows.rowCount / rowsPerStatement) * frame.again.length + frame.tail.length;
  return frames + size * 2 + rows.rowCount * perRow;
}

/** Encodes rows for the prepared statements of MySQL's protocol. Integers and dates go as numbers, which spares the server a fifth of its time. */
export class BinaryParameters {
  /** Whether every value so far could go in its column's own type. */
  isTyped = true;
  private readonly types: number[];

  /** `types` says how each column travels. */
  constructor(
    private readonly columns: WrittenColumn[],
    types: (keyof typeof PARAMETER_TYPES)[],
  ) {
    this.types = types.map((type) => PARAMETER_TYPES[type]);
  }

  /** The types and then the rows of a bulk statement. They are valid until the owner's next rows are encoded. */
  forBulk(owner: object, rows: Batch): Buffer {
    return this.encode(owner, rows, rows.rowCount, false)?.all ?? this.forBulk(owner, rows);
  }

  /** For as many statements of `count` rows as there are, or for none if a value can only go as text. */
  forStatements(
    owner: object,
    rows: Batch,
    count: number,
  ): { nulls: Buffer; types: Buffer; values: Buffer }[] {
    const encoded = this.encode(owner, rows, count, true);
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
    owner: object,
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
      size + columns.length * rowCount * PARAMETER_OVERHEAD,
      (kernel, [start, end]) => {
        let at = start;
        for (let index = 0; index < Math.floor(rowCount / count); index++) {
          const group: PlacedRows = [bytes, cells + index * count * width * CELL_BYTES, count, width];
          at = kernel.encodeParameters(...group, at, end, table, columns.length, hasNullBits) >>> 0;
          if (at === code.DECLINED || at === code.OUTPUT_FULL) break;
          ends[index] = at - start;
        }
        return at;
      },
      hasNullBits ? undefined : this.typeCodes(),
    );
    if (all) return { all: outputOf(owner).take(workspace, all), ends };
    // A column has one type in a statement. After a zero date or the like, it stays text.
    types[workspace.run((kernel) => kernel.declinedColumn.value)] = code.AS_TEXT;
    this.isTyped = false;
    return undefined;
  }
}
