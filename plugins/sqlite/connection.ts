import { existsSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { DataxError, messageOf } from 'datax-ts/plugin';
import { StatementError, type FoundTable, type Row, type Session, type TableName } from 'datax-ts/sql';
import Database from 'libsql';
import type { Endpoint } from './jdbc-url.js';
import { quoteText } from './syntax.js';
import { identityOf } from './written-files.js';

export type Value = null | bigint | number | string | Uint8Array;
export type Statement = Database.Statement;

interface Setup {
  /** Under `create`, a missing file reads as an empty one, and is made by the first script. */
  access: 'read' | 'write' | 'create';
  statements: string[];
}

const RESULT = { BUSY: 5, IOERR: 10, CORRUPT: 11, FULL: 13, CANTOPEN: 14, NOTADB: 26 };
const FILE_RESULTS = new Set([RESULT.IOERR, RESULT.CORRUPT, RESULT.FULL, RESULT.CANTOPEN, RESULT.NOTADB]);
const LONGEST_PAUSE_MS = 20;

export class SqliteError extends StatementError {
  constructor(
    /** The primary result code. */
    readonly result: number,
    message: string,
    sql?: string,
  ) {
    const [missing, table] = /^no such (?:table: (?:\w+\.)?(.*)|column)/s.exec(message) ?? [];
    super(message, {
      sql,
      transient: false,
      missing: missing === undefined ? undefined : { table },
      isSyntax: /syntax error$|^incomplete input|^unrecognized token/.test(message),
      isDuplicate: message.startsWith('UNIQUE constraint failed'),
    });
  }
}

/** A connection to a file. SQLite works on this thread, so waiting for a lock is done here, where others can go on. */
export class Connection implements Session {
  readonly address: string;
  private database?: Database.Database;
  /** libsql frees a statement only when it is collected, so those that repeat are made once. */
  private readonly statements = new Map<string, Statement>();
  private stopped = false;
  private standsIn = false;

  constructor(
    readonly endpoint: Endpoint,
    private readonly setup: Setup,
  ) {
    this.address = endpoint.path;
  }

  get usable(): boolean {
    return !this.stopped && !(this.standsIn && existsSync(this.address));
  }

  get serverId(): string {
    return identityOf(this.address) ?? this.address;
  }

  get inTransaction(): boolean {
    return this.database?.inTransaction ?? false;
  }

  async open(createsFile = false): Promise<void> {
    const { path, pragmas } = this.endpoint;
    const { access, statements } = this.setup;
    this.statements.clear();
    this.standsIn = !createsFile && !existsSync(path);
    try {
      if (this.standsIn && access !== 'create')
        throw new Error(`there is no such file${access === 'write' ? '. "createTable": true makes it' : ''}`);
      if (createsFile) mkdirSync(dirname(path), { recursive: true });
      // Even a reader may have to undo what a killed writer left. SQLite falls back to reading only.
      this.database = new Database(
        this.standsIn ? ':memory:' : `${pathToFileURL(path).href}?mode=${createsFile ? 'rwc' : 'rw'}`,
      );
    } catch (error) {
      throw new DataxError('CONNECT', `cannot open ${path}: ${messageOf(error)}`);
    }
    // This build would keep temporary tables and large sorts in memory.
    const own = [
      'PRAGMA temp_store = FILE',
      'SELECT count(*) FROM sqlite_schema',
      ...(access === 'read' ? [] : pragmas),
    ];
    for (const sql of [...own, ...statements]) await this.query(sql);
  }

  async query(sql: string): Promise<Row[]> {
    return this.rowsOf(sql, await this.prepare(sql));
  }

  /** The steps in which SQLite would run a statement. */
  async programOf(sql: string): Promise<Row[]> {
    const statement = await this.prepare(`EXPLAIN ${sql}`);
    const steps = await this.rowsOf(sql, statement);
    // An EXPLAIN keeps its transaction open until it is reset, which libsql does only here.
    this.now(sql, () => statement.get());
    return steps;
  }

  private async rowsOf(sql: string, statement: Statement): Promise<Row[]> {
    const rows = (await this.patiently(sql, () => statement.all())) as Record<string, Value>[];
    return rows.map((row) =>
      Object.fromEntries(
        Object.entries(row).map(([name, value]) => [name, value === null ? null : String(value)]),
      ),
    );
  }

  prepare(sql: string): Promise<Statement> {
    return this.patiently(sql, (database) => database.prepare(sql).safeIntegers());
  }

  /** Runs a statement that repeats, in a transaction that has its locks. Gives the number of rows that it changed. */
  run(sql: string, ...values: Value[]): number {
    return this.now(undefined, (database) => this.statementFor(database, sql).run(values).changes);
  }

  /** The same for a query, whose first column it gives. */
  values(sql: string, ...values: Value[]): Value[] {
    const rows = this.now(undefined, (database) => this.statementFor(database, sql).raw().all(values));
    return (rows as Value[][]).map(([first]) => first);
  }

  private statementFor(database: Database.Database, sql: string): Statement {
    const statement = this.statements.get(sql) ?? database.prepare(sql).safeIntegers();
    this.statements.set(sql, statement);
    return statement;
  }

  /** Has the statements that follow see one state of the file, until the result is called. */
  async holdView(): Promise<() => Promise<void>> {
    const isOwn = !this.inTransaction;
    if (isOwn) await this.query('BEGIN');
    const release = (): Promise<void> => (isOwn ? this.rollback() : Promise.resolve());
    await this.query('SELECT count(*) FROM sqlite_schema').catch(async (error: unknown) => {
      await release();
      throw error;
    });
    return release;
  }

  /** Runs any number of statements. They cannot be repeated, so SQLite itself waits for locks. */
  async runScript(sql: string): Promise<void> {
    if (this.standsIn) await this.open(true);
    await this.query(`PRAGMA busy_timeout = ${this.endpoint.busyTimeoutMs}`);
    try {
      this.now(sql, (database) => database.exec(sql));
    } finally {
      await this.query('PRAGMA busy_timeout = 0');
    }
  }

  /** Channels take turns here, and not halfway through a batch. */
  async begin(): Promise<void> {
    await this.query('BEGIN IMMEDIATE');
  }

  async commit(): Promise<void> {
    if (this.inTransaction || this.stopped) await this.query('COMMIT');
  }

  async rollback(): Promise<void> {
    if (this.inTransaction) await this.query('ROLLBACK');
  }

  cancel(): Promise<void> {
    return this.close();
  }

  close(): Promise<void> {
    const { database } = this;
    this.stopped = true;
    this.database = undefined;
    this.statements.clear();
    // libsql keeps a connection, and its locks, until its statements are collected.
    if (database?.inTransaction) database.exec('ROLLBACK');
    database?.close();
    return Promise.resolve();
  }

  /** Runs work that cannot meet another connection's lock, or must not be repeated if it does. */
  now<T>(sql: string | undefined, work: (database: Database.Database) => T): T {
    if (!this.database) throw new DataxError('INTERRUPTED', 'the task is stopping');
    try {
      return work(this.database);
    } catch (error) {
      const { rawCode, message } = error as Error & { rawCode?: number };
      if (rawCode === undefined) throw error;
      const result = rawCode & 0xff;
      throw FILE_RESULTS.has(result)
        ? new DataxError('IO', `${this.address}: ${message}`)
        : new SqliteError(result, message, sql);
    }
  }

  /** Repeats work while another connection has the file locked. A statement that met the lock must be the one to run again. */
  async patiently<T>(sql: string, work: (database: Database.Database) => T): Promise<T> {
    const { busyTimeoutMs } = this.endpoint;
    for (
      const deadline = performance.now() + busyTimeoutMs;
      ;
      await sleep(1 + Math.random() * LONGEST_PAUSE_MS)
    ) {
      try {
        return this.now(sql, work);
      } catch (error) {
        if (!(error instanceof SqliteError && error.result === RESULT.BUSY)) throw error;
        if (performance.now() < deadline) continue;
        throw new DataxError(
          'SQL',
          `another program has kept ${this.address} locked for ${busyTimeoutMs} ms (busy_timeout in jdbcUrl)`,
          { outage: true },
        );
      }
    }
  }

  async findTable({ schema = 'main', name }: TableName): Promise<FoundTable | undefined> {
    if (schema.toLowerCase() !== 'main') return undefined;
    const [found] = await this.query(
      `SELECT type, name, sql FROM sqlite_schema WHERE type IN ('table', 'view') AND name = ${quoteText(name)} COLLATE NOCASE`,
    );
    return found && (found.type === 'view' ? { query: found.sql ?? '' } : { id: found.name ?? '' });
  }
}
