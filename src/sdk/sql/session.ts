import { DataxError } from '../plugin/index.js';
import { abbreviate, type TableName } from './syntax.js';

export type Row = Record<string, string | null>;

/** One connection to a database. Every call ends, with a clear error if the database is lost or stalls. */
export interface Session {
  /** Names the server or file in messages. */
  readonly address: string;
  /** Once it is open: the same for all sessions on one server or file, however their URLs spell it. */
  readonly serverId: string;
  /** False while it is busy, and for good once it has failed or was cancelled. */
  readonly usable: boolean;
  /** Connects, and sets the session up. */
  open(): Promise<void>;
  /** Every value is text. A statement with no result set gives no rows. */
  query(sql: string): Promise<Row[]>;
  /** Ids of the tables that a query reads, through views too. None if that cannot be told. */
  tablesReadBy(sql: string): Promise<string[]>;
  /** Ids of the tables that hold the rows of this one. If it `cascades`, also of those that refer to them. */
  tablesUnder(table: TableName, cascades?: boolean): Promise<string[]>;
  /** Fails if these statements of a hook need something that this kind of session cannot give. */
  assertRunnable?(statements: string[]): void;
  /** With no transaction open, these two do nothing. */
  commit(): Promise<void>;
  rollback(): Promise<void>;
  /** Ends the session at once, along with whatever the database is doing for it. */
  cancel(): Promise<void>;
  /** Ends the session, which rolls back an open transaction. */
  close(): Promise<void>;
}

interface StatementErrorDetails {
  sql?: string;
  transient: boolean;
  /** Set if a table or column does not exist. */
  missing?: { table?: string };
  isSyntax: boolean;
  /** A row with that key exists. */
  isDuplicate: boolean;
}

/** The database refused a statement, and the session is still usable. */
export class StatementError extends DataxError {
  constructor(
    message: string,
    readonly details: StatementErrorDetails,
  ) {
    const { sql, transient, missing } = details;
    super(missing ? 'SCHEMA' : 'SQL', sql === undefined ? message : `${message}, in: ${abbreviate(sql)}`, {
      transient,
    });
  }
}

export function notAQuery(): DataxError {
  return new DataxError('SQL', 'the statement returns no rows: querySql must be a query');
}

export function isMissingTable(error: unknown): boolean {
  return error instanceof StatementError && error.details.missing?.table !== undefined;
}

/** For `catch`: no result if the database refuses the statement. Any other failure is passed on. */
export function unlessRefused(error: unknown): undefined {
  if (error instanceof StatementError) return undefined;
  throw error;
}

/** Marks a schema error with the tables it is about, so that the engine can wait for a `preSql` that makes them. */
export function aboutTables(error: unknown, tables: string[]): unknown {
  if (!(error instanceof DataxError && error.code === 'SCHEMA')) return error;
  const missing = error instanceof StatementError ? error.details.missing?.table : undefined;
  return new DataxError('SCHEMA', error.message, {
    tables: missing ? [missing] : tables,
    misfit: error.misfit,
  });
}
