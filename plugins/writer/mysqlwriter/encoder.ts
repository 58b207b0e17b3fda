import type { Batch } from 'datax-ts/plugin';
import { outputOf, put } from '../../common/bytes/output-buffer.js';
import { viewOf } from '../../common/bytes/words.js';
import type { Connection } from '../../common/mysql/connection.js';
import { copyPlain, encodeLines, putEscaped } from '../../common/rdbms/writer/tab-lines.js';
import type { WrittenColumn } from '../../common/rdbms/writer/target-table.js';

// What these functions return is valid until the next call for the same connection.

const QUOTE = 0x27;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;
const FOUR_QUOTES = 0x27272727;
const NULL = Buffer.from('NULL');
const BETWEEN_ROWS = Buffer.from('),(');
const BINARY_PREFIX = Buffer.from('_binary');
const CELL_OVERHEAD = BINARY_PREFIX.length + "'',".length;
const ESCAPES = new Uint8Array(256).map((_, byte) => (byte === QUOTE || byte === BACKSLASH ? byte : 0));
const LINE_RULES = { hexPrefix: Buffer.alloc(0), refusesNull: true };

/** The text around the rows of an INSERT. */
export interface Frame {
  head: Buffer;
  tail: Buffer;
  /** Ends one statement and starts the next. */
  again: Buffer;
}

/**
 * Lines for LOAD DATA. Binary cells are in hex, since MySQL checks the whole file against one character set,
 * and drops a broken sequence at the end of a cell without a warning.
 *
 * There are none if a NOT NULL column would get NULL. After loading such a line, MySQL 8.4 can take every
 * later value for that column as NULL too.
 */
export function encodeFile(
  connection: Connection,
  rows: Batch,
  columns: WrittenColumn[],
): Buffer | undefined {
  return encodeLines(outputOf(connection), rows, columns, LINE_RULES);
}

/** Rows as SQL literals, every one quoted, so that the server converts them exactly as LOAD DATA does. */
export function encodeStatement(
  connection: Connection,
  rows: Batch,
  columns: WrittenColumn[],
  frame: Frame,
  rowsPerStatement = Infinity,
): Buffer {
  const { bytes, offsets, rowCount } = rows;
  const source = viewOf(bytes);
  const stride = rows.schema.length * 2;
  const output = outputOf(connection);
  const out = output.reserve(statementBound(rows, columns, frame, rowsPerStatement));
  const { view } = output;
  let length = put(frame.head, out, 0);
  for (let row = 0; row < rowCount; row++) {
    if (row > 0) length = put(row % rowsPerStatement === 0 ? frame.again : BETWEEN_ROWS, out, length);
    for (let column = 0; column < columns.length; column++) {
      const { index, binary } = columns[column];
      const start = offsets[row * stride + index * 2];
      const end = offsets[row * stride + index * 2 + 1];
      if (column > 0) out[length++] = COMMA;
      if (start < 0) {
        length = put(NULL, out, length);
        continue;
      }
      if (binary) length = put(BINARY_PREFIX, out, length);
      out[length++] = QUOTE;
      if (copyPlain(source, start, end, view, length, 0, FOUR_QUOTES)) length += end - start;
      else length = putEscaped(bytes, start, end, out, length, ESCAPES);
      out[length++] = QUOTE;
    }
  }
  return out.subarray(0, put(frame.tail, out, length));
}

/** The most bytes that a statement for these rows can take. */
export function statementBound(
  rows: Batch,
  columns: WrittenColumn[],
  frame: Frame,
  rowsPerStatement: number,
): number {
  const perRow = columns.length * CELL_OVERHEAD + BETWEEN_ROWS.length;
  const frames =
    frame.head.length + Math.floor(rows.rowCount / rowsPerStatement) * frame.again.length + frame.tail.length;
  return frames + rows.byteSize() * 2 + rows.rowCount * perRow;
}
