import type { Batch, Column, Schema, Split, TaskContext } from '../../plugin/index.js';
import type { Lend } from '../pool.js';
import type { Session } from '../session.js';
import type { TableDialect } from './source-table.js';
import type { TableQuery } from './table-query.js';

type Comparison = '<' | '<=' | '=' | '>=' | '>';

/** How an incremental job's column is compared with its mark. */
export interface Cursor {
  /** An expression that sorts as the column does. */
  order: string;
  /** An expression whose text is a mark. */
  value: string;
  compare(comparison: Comparison, mark: string): string;
  /** Matches the rows from `incremental.start` on, where a plain comparison would not. */
  from?: (start: string) => string;
}

/** The server's time, as `2024-02-29 23:30:00.250000`. */
export interface Clock {
  utc: string;
  /** In the session's zone. In the hour before clocks go back it is an hour less, since those times come again. */
  wall: string;
}

/** How to find the transactions that may yet commit a row behind a mark. */
export interface TransactionsDialect<S> {
  /** Why this session cannot see them, if so. */
  blindness(session: S): Promise<string | undefined>;
  /** Ids that stay the same while their transactions last. `followsTime` is set if the cursor is no plain number. */
  list(session: S, followsTime: boolean): Promise<string[]>;
}

/** How several sessions come to see one point in time. */
export interface SnapshotDialect<S> {
  /** Fails if `begin` would, but locks nothing. `tables` are quoted, and empty under `querySql`. */
  check?(session: S, tables: string[], channels: number): Promise<void>;
  /** Starts a transaction on each session. `spare` lends one more. Returns the snapshot's name, if it has one. */
  begin(sessions: S[], tables: string[], spare: Lend<S>): Promise<string | void>;
  /** Starts a transaction in a named snapshot. Without it, tasks take turns on the sessions of `begin`. */
  join?(session: S, name: string): Promise<void>;
  /** Why the tasks cannot share a snapshot without a lock or a privilege, if so. */
  obstacle(session: S, tables: string[], channels: number): Promise<string | undefined>;
  /** For a dialect without `join`: starts a transaction that sees the database as it is now. */
  start?(session: S): Promise<void>;
  /** For the same: a text that differs after any commit. Inside a transaction, it may be that of its start. */
  version?(session: S): Promise<string | null>;
  /** Fails if a table of this query has changed in a way that no snapshot hides, and that the server would not report. */
  assertIntact?(session: S, sql: string): Promise<void>;
  /** Frees the tables that a session of `begin` has read. DDL would wait for them, and later reads behind it, for ever. */
  unlockTables?(session: S): Promise<unknown>;
  /** Only one session can be in it. */
  isSingle?: boolean;
}

/** What a reader must know about one kind of database. */
export interface ReadDialect<S extends Session> extends TableDialect<S> {
  /** For each server in a URL, the function that makes a session on it. */
  servers(url: string): (() => S)[];
  /** Names a URL's server in the job's identity. Without it, the URL does, less its login and options. */
  placeOf?: (url: string) => string;
  /** Why the job must not read from this server, if there is a reason. */
  objection?(session: S): Promise<string | undefined>;
  /**
   * The tables of a schema, or of those that names are looked for in. No views, and no partitions of listed tables.
   * If they are `merged`, no table whose rows another shows.
   */
  listTables(session: S, schema: string | undefined, pattern: RegExp, merged: boolean): Promise<string[]>;
  /** The schema in which this session finds a quoted table, or else the tables of a join. */
  schemaOf?(session: S, table: string | undefined): Promise<string | null>;
  /** Fails if the account may not run this query, for a database that describes it anyway. */
  assertReadable?(session: S, sql: string): Promise<void>;
  /** Set if the types are found from the data. Each task is then given the schema of the whole. */
  infersTypes?: boolean;
  /** A guess that costs no scan. */
  estimateRows(session: S, sql: string): Promise<number | undefined>;
  /** Sorted SQL literals that cut a key into up to `count` ranges; none if its type cannot be cut. Integers never come here. */
  findBoundaries?(
    session: S,
    query: TableQuery,
    key: string,
    column: Column,
    count: number,
  ): Promise<string[] | undefined>;
  /** For a column that a plain comparison with `keyLiteral` does not suit. */
  cursorOf?(key: string, column: Column): Cursor | undefined;
  /** A text that is equal for two rows if these quoted columns are. */
  identitySql(columns: string[]): string;
  clock(session: S): Promise<Clock>;
  /** Absent if the database has one writer at a time, so that rows commit in their order. */
  transactions?: TransactionsDialect<S>;
  snapshot: SnapshotDialect<S>;
  isNullSql(key: string): string;
  read(
    session: S,
    sql: string,
    task: TaskContext,
    schema?: Schema,
    charsets?: Split['charsets'],
  ): AsyncIterable<Batch>;
}
