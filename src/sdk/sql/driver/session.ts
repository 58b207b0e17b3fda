import { messageOf } from '../../../errors.js';
import { DataxError } from '../../plugin/index.js';
import type { SessionSetup } from '../dialect.js';
import { cannotConnect, connectionLost } from '../network/errors.js';
import { StatementError, unlessRefused, type FoundTable, type Row, type Session } from '../session.js';
import type { Syntax, TableName } from '../syntax.js';
import type { Driver, ErrorPatterns, TableInfo, Transactions } from './contract.js';

/** The database has refused a statement for one of its rows. */
export class RowError extends StatementError {}

interface SessionRules<D extends Driver> {
  syntax: Syntax;
  errors: ErrorPatterns;
  transactions?: Transactions;
  describeTable(session: DriverSession<D>, table: TableName): Promise<TableInfo>;
}

/** The session that the kit makes of a `Driver`. */
export class DriverSession<D extends Driver = Driver> implements Session {
  readonly address: string;
  private driver?: D;
  private isStopped = false;
  private isStreaming = false;
  private inTransaction = false;
  private hasSavepoint = false;
  private pending?: Promise<unknown>;
  private committing?: Promise<unknown>;
  private closing?: Promise<void>;
  /** The writes of the open transaction, if a failed statement would undo them. */
  private written: { write: () => Promise<number>; stored: number }[] = [];

  constructor(
    private readonly server: { address: string; open(): D | Promise<D> },
    private readonly rules: SessionRules<D>,
    private readonly setup: SessionSetup,
  ) {
    this.address = server.address;
  }

  /** The dialect's, for quoting names and texts. */
  get syntax(): Syntax {
    return this.rules.syntax;
  }

  get serverId(): string {
    return this.address;
  }

  get usable(): boolean {
    return !this.isStopped && !this.isStreaming && !this.pending;
  }

  async open(): Promise<void> {
    const driver = await Promise.resolve()
      .then(() => this.server.open())
      .catch((error: unknown) => {
        if (error instanceof DataxError) throw error;
        const { code } = error as NodeJS.ErrnoException;
        const cause = messageOf(error);
        throw cannotConnect(this.address, cause, { transient: this.rules.errors.lost?.test(cause), code });
      });
    if (this.isStopped) {
      await driver.close();
      throw stopping();
    }
    this.driver = driver;
    for (const sql of this.setup.statements) await this.query(sql);
  }

  /** Lends the driver for one call, and explains its error. `sql` is the statement to name in that. */
  async call<T>(sql: string | undefined, work: (driver: D) => T | Promise<T>): Promise<T> {
    const { driver } = this;
    if (!driver || this.isStopped) throw stopping();
    try {
      const running = Promise.resolve(work(driver));
      this.pending = running;
      return await running;
    } catch (error) {
      throw this.explain(error, sql);
    } finally {
      this.pending = undefined;
    }
  }

  async query(sql: string): Promise<Row[]> {
    const rows = await this.call(sql, (driver) => driver.query(sql));
    // What a hook leaves open must be committed, and not lost with its connection.
    if (this.setup.purpose === 'hooks')
      for (const tokens of this.rules.syntax.statementsOf(sql)) {
        const text = tokens.map((token) => token.text).join(' ');
        if (/^(begin|start)\b/i.test(text)) this.inTransaction = true;
        else if (/^(commit|end|rollback(?!.* to ))\b/i.test(text)) this.inTransaction = false;
      }
    return rows.map((row) =>
      Object.fromEntries(Object.entries(row).map(([name, value]) => [name, textOf(value)])),
    );
  }

  /** The session stays unusable unless the rows are read to their end. */
  async *stream(sql: string): AsyncIterable<readonly (readonly unknown[])[]> {
    this.isStreaming = true;
    const chunks = await this.call(sql, (driver) => iterate(driver.stream(sql)));
    try {
      for (let next; !(next = await this.call(sql, () => chunks.next())).done;) yield next.value;
      this.isStreaming = false;
    } finally {
      if (this.isStreaming) await chunks.return().catch(() => {});
    }
  }

  async findTable(table: TableName): Promise<FoundTable | undefined> {
    const found = await this.rules.describeTable(this, table).catch(unlessRefused);
    if (!found?.columns.length) return undefined;
    if (found.viewQuery !== undefined) return { query: found.viewQuery };
    return { id: [table.catalog, found.schema ?? table.schema, table.name].join('.').toLowerCase() };
  }

  async begin(): Promise<void> {
    if (!this.rules.transactions) return;
    await this.query(this.rules.transactions.begin);
    this.inTransaction = true;
  }

  /** Runs a write, which says how many rows it stored. After a refused row, the transaction is as it was before. */
  async attempt(write: () => Promise<number>): Promise<number> {
    const undoes = this.rules.transactions?.undoes;
    if (typeof undoes === 'object') {
      // Savepoints that pile up use up a server's locks.
      if (this.hasSavepoint && undoes.release) await this.query(undoes.release);
      await this.query(undoes.savepoint);
      this.hasSavepoint = true;
    }
    try {
      const stored = await write();
      if (undoes === 'transaction') this.written.push({ write, stored });
      return stored;
    } catch (error) {
      if (!(error instanceof RowError)) throw error;
      if (typeof undoes === 'object') await this.query(undoes.rollback);
      else if (undoes === 'transaction') await this.writeAgain();
      throw error;
    }
  }

  /** Cancelling waits for this, so that the count of written rows stays exact. */
  async commit(): Promise<void> {
    if (this.isStopped) throw stopping();
    await (this.committing = this.end('COMMIT'));
  }

  rollback(): Promise<void> {
    return this.end('ROLLBACK');
  }

  cancel(): Promise<void> {
    return this.close();
  }

  close(): Promise<void> {
    this.isStopped = true;
    return (this.closing ??= this.disconnect().catch(() => {}));
  }

  private async disconnect(): Promise<void> {
    await this.committing?.catch(() => {});
    if (this.pending && this.driver?.interrupt) {
      this.driver.interrupt();
      await this.pending.catch(() => {});
    }
    await this.driver?.close();
  }

  private async end(sql: string): Promise<void> {
    if (!this.inTransaction) return;
    this.inTransaction = false;
    this.hasSavepoint = false;
    this.written = [];
    await this.query(sql);
  }

  private async writeAgain(): Promise<void> {
    const { written } = this;
    await this.rollback();
    await this.begin();
    for (const { write, stored } of written) {
      if ((await write().catch(unlessRefused)) !== stored)
        throw new DataxError(
          'SQL',
          'the table changed while a transaction was written again after a dirty row',
          { transient: true },
        );
    }
    this.written = written;
  }

  private explain(error: unknown, sql: string | undefined): unknown {
    if (error instanceof DataxError) return error;
    if (this.isStopped && sql !== 'COMMIT') return stopping();
    const { errors } = this.rules;
    const message = messageOf(error);
    const isDuplicate = errors.duplicate?.test(message);
    if (isDuplicate || errors.badRow?.test(message)) return new RowError(message, { sql, isDuplicate });
    if (errors.lost?.test(message)) {
      this.isStopped = true;
      return connectionLost(this.address, message);
    }
    const missing = errors.missingTable.test(message) ? { table: '' } : undefined;
    return new StatementError(message, { sql, missing, transient: errors.transient?.test(message) });
  }
}

async function* iterate<T>(items: AsyncIterable<T> | Iterable<T>): AsyncGenerator<T, void> {
  yield* items;
}

function textOf(value: unknown): string | null {
  if (value === null || value === undefined) return null;
  if (value instanceof Date) return value.toISOString();
  return value instanceof Uint8Array
    ? Buffer.from(value).toString()
    : (value as { toString(): string }).toString();
}

function stopping(): DataxError {
  return new DataxError('INTERRUPTED', 'the task is stopping');
}
