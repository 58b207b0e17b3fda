import type { Batch } from 'datax-ts/plugin';
import { encodeLines, outputOf, putColumns, Workspace, type WrittenColumn } from 'datax-ts/sql';
import type { Connection } from '../connection.js';

// What these functions return is valid until the next call for the same connection.

const BETWEEN_ROWS = Buffer.from('),(');
const BINARY_PREFIX = Buffer.from('_binary');
const CELL_OVERHEAD = BINARY_PREFIX.length + "'',".length;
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
  return outputOf(connection).take(workspace, sql);
}

/** The most bytes that a statement for these rows can take. */
export function statementBound(
  rows: Batch,
  columns: WrittenColumn[],
  frame: Frame,
  rowsPerStatement: number,
  size = rows.byteSize(),
): number {
  const perRow = columns.length * CELL_OVERHEAD + BETWEEN_ROWS.length;
  const frames =
    frame.head.length + Math.floor(rows.rowCount / rowsPerStatement) * frame.again.length + frame.tail.length;
  return frames + size * 2 + rows.rowCount * perRow;
}
