import type { Batch, Column, Rejection, Schema } from '../../plugin/index.js';
import type { Session } from '../session.js';
import type { Syntax, TableName } from '../syntax.js';
import type { LedgerSql } from './ledger-sql.js';
import type { RowKey } from './row-key.js';
import type { TargetTable } from './target-table.js';

/** What became of a batch's rows, apart from those that were stored. */
export interface Sent {
  rejected: Map<number, Rejection>;
  /** Rows that the database took but did not store: for their key under `insert ignore`, or by a trigger or rule. */
  dropped: number;
}

/** How the rows of one schema go into a table. */
export interface Pairing<Table extends TargetTable = TargetTable> {
  table: Table;
  schema: Schema;
  /** The table's column for each of `schema`. */
  targets: Table['columns'];
  key: RowKey<Table['columns'][number]>;
}

/** Sends rows of one schema to one table. */
export interface Loader<S> {
  /** How it does so, for the log. */
  method: string;
  /** Writes nothing, but fails where `send` would lack a right or a key. Its transaction is rolled back. */
  probe(session: S): Promise<void>;
  /** It starts a transaction if the batch `isFirst`, and leaves it open. Earlier batches stay in it. */
  send(session: S, batch: Batch, isFirst: boolean): Promise<Sent>;
}

interface WriteServer<S> {
  forRows(): S;
  /** A session as the database sets it up, with autocommit, and then these statements. */
  forHooks(statements: string[]): S;
}

/** A column type for `createTable`. */
export interface NewType {
  sql: string;
  /** What it cannot hold, if the database has no type that holds every value. */
  lacks?: string;
  charset?: Column['charset'];
}

/** What a writer must know about one kind of database. */
export interface WriteDialect<S extends Session, Table extends TargetTable> {
  syntax: Syntax;
  channelsPerThread?: number;
  /** The plugin that reads this kind of database. */
  reader: string;
  /** Why a new table or column cannot have this name as it stands, if it cannot. */
  nameProblem(name: string, kind: 'table' | 'column'): string | undefined;
  /** The servers in a URL. */
  servers(url: string): WriteServer<S>[];
  /** Names a URL's server in the job's identity. Without it, the URL does, less its login and options. */
  placeOf?: (url: string) => string;
  describeTable(session: S, table: string): Promise<Table>;
  /** Has the database read a statement without running it. */
  parse(session: S, sql: string): Promise<unknown>;
  /** Runs `preSql`, `postSql` or a CREATE TABLE. */
  execute(session: S, sql: string): Promise<unknown>;
  /** Fails if the account may not create this table, and creates nothing. */
  assertCreatable?(session: S, table: TableName): Promise<void>;
  newTypes(session: S, columns: readonly Column[]): NewType[] | Promise<NewType[]>;
  /** Follows the column list of CREATE TABLE. */
  tableOptions?: string;
  /** Types that never convert are refused here. */
  loader(session: S, pairing: Pairing<Table>): Loader<S>;
  ledger: LedgerSql;
  /** An open transaction keeps every other connection from writing. */
  hasOneWriter?: boolean;
  /** The most bytes of rows in one batch. */
  maxBytes?(session: S): number;
}
