import { isUtf8 } from 'node:buffer';
import type { Batch, Logger, Rejection } from 'datax-ts/plugin';
import {
  encodeLines,
  statementBound,
  type BinaryParameters,
  type Isolation,
  type RowKey,
  type WriteMode,
} from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import type { Outcome } from '../driver.js';
import type { Statements } from './statements.js';
import type { TargetTable, WrittenColumn } from './target-table.js';

/** What it takes to send rows of one schema to one table. */
export interface Load {
  table: TargetTable;
  columns: WrittenColumn[];
  key: RowKey;
  statements: Statements;
  parameters: BinaryParameters;
  /** The server numbers the rows. The fast methods reserve more numbers than they use, which leaves gaps. */
  numbersRows: boolean;
  mode: WriteMode;
  strict: boolean;
  /** The job lets the server round values. */
  rounds: boolean;
  isolation: Isolation;
  log: Logger;
}

/** Sends one batch's rows over one connection. Each row ends up stored, dropped or rejected. */
export interface Sender {
  /** Rows that the server took but did not store. */
  readonly dropped: number;
  send(batch: Batch, reject: (row: number, rejection: Rejection) => void): Promise<void>;
}

// Room for the command's own header.
const PACKET_MARGIN = 16;
const LINE_RULES = {
  // Binary cells go in hex, since MySQL checks the whole file against one character set, and drops a broken sequence
  // at the end of a cell without a warning.
  hexPrefix: Buffer.alloc(0),
  // After loading NULL for a NOT NULL column, MySQL 8.4 can take every later value for that column as NULL too.
  refusesNull: true,
};

/** The file for LOAD DATA, unless the server would mistake these rows in one. `owner` is as for the encoders. */
export function fileOf(owner: object, { columns }: Load, rows: Batch): Buffer | undefined {
  const file = encodeLines(owner, rows, columns, LINE_RULES);
  return file && isUtf8(file) ? file : undefined;
}

export function longestStatement(connection: Connection): number {
  return connection.facts.maxAllowedPacket - PACKET_MARGIN;
}

/** Rows that a plain INSERT could not carry must not get in by another method either. */
export function fitsOneInsert(connection: Connection, { columns, statements }: Load, rows: Batch): boolean {
  const limit = longestStatement(connection);
  return rows.bytes.length * 4 < limit || statementBound(rows, columns, statements.single, 1) <= limit;
}

/** How many of a statement's `count` rows the server has not stored. An update that changes nothing counts as stored. */
export function missingRows({ statements }: Load, { affectedRows, records }: Outcome, count: number): number {
  return Math.max(0, count - (statements.updates ? (records ?? count) : affectedRows));
}

export function tooLarge(connection: Connection): Rejection {
  return {
    reason: `the row is larger than the server's max_allowed_packet (${connection.facts.maxAllowedPacket} bytes)`,
  };
}

export function warnOfAlteration({ log, table }: Load): void {
  log.warn(`The server cut, rounded or skipped values for ${table.name.name}, which "strict": false allows.`);
}
