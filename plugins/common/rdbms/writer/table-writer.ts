import { DataxError } from 'datax-ts/plugin';
import type { Batch, Schema, TaskContext, WriterTask } from 'datax-ts/plugin';
import type { Lease } from '../pool.js';
import { retryTransient } from '../retry.js';
import { StatementError, type Session } from '../session.js';
import type { Loader, Sent } from './dialect.js';
import { parseWriteMode } from './options.js';
import type { TargetTable } from './target-table.js';
import type { Target } from './target.js';

const RETRY_WAITS_MS = [100, 400, 1000, 2000, 4000];

/** One task's writing. Each batch is one transaction, which is repeated if it is known not to have committed. */
export class TableWriter<S extends Session> implements WriterTask {
  readonly maxRows?: number;
  readonly maxBytes: number;
  private prepared?: { schema: Schema; table: TargetTable; loader: Loader<S> };
  private skipped = 0;

  constructor(
    private readonly target: Target<S>,
    private readonly task: TaskContext,
    private lease: Lease<S>,
  ) {
    const { batchSize, batchByteSize } = target.context.options;
    this.maxRows = batchSize;
    this.maxBytes = Math.min(batchByteSize, target.dialect.maxBytes?.(lease.session) ?? Infinity);
  }

  async write(batch: Batch): Promise<void> {
    if (batch.rowCount === 0) return;
    const policy = { waitsMs: RETRY_WAITS_MS, log: this.target.context.log, signal: this.task.signal };
    const { rejected, skipped } = await retryTransient(policy, () => this.transaction(batch));
    this.skipped += skipped;
    for (const [row, rejection] of [...rejected].sort(([a], [b]) => a - b))
      this.task.dirty(batch, row, rejection);
  }

  async close(): Promise<void> {
    await this.lease.release();
    if (this.skipped === 0) return;
    const { options, log } = this.target.context;
    const rows = `${this.skipped} row(s)`;
    if (parseWriteMode(options.writeMode).verb === 'ignore')
      log.info(`Task ${this.task.id} skipped ${rows} whose key exists already (insert ignore).`);
    else
      log.warn(
        `A trigger or rule of ${this.target.table} dropped ${rows} of task ${this.task.id}, or stored them elsewhere.`,
      );
  }

  async abort(): Promise<void> {
    await this.lease.session.close();
    await this.lease.release();
  }

  private async transaction(batch: Batch): Promise<Sent> {
    if (!this.lease.session.usable) {
      await this.lease.release();
      this.lease = await this.target.pools.rows.leaseOnce(this.task.signal);
    }
    const { session } = this.lease;
    const { table, loader } = await this.prepare(session, batch.schema);
    const { beginSql } = this.target.dialect;
    let committing = false;
    try {
      if (beginSql) await session.query(beginSql);
      const sent = await loader.send(session, batch);
      committing = true;
      await session.commit();
      return sent;
    } catch (error) {
      // Ending the session rolls back, and leaves none of the loader's settings behind.
      await session.close();
      const undone = table.transactional && (!committing || error instanceof StatementError);
      if (undone || !(error instanceof DataxError && (error.transient || error.code === 'STALLED')))
        throw error;
      throw new DataxError(
        error.code,
        `${error.message}. Up to ${batch.rowCount} further rows may be in the table, so they are not sent again`,
      );
    }
  }

  private async prepare(session: S, schema: Schema): Promise<{ table: TargetTable; loader: Loader<S> }> {
    if (this.prepared?.schema === schema) return this.prepared;
    this.prepared = { schema, ...(await this.target.loader(session, schema)) };
    const { table, loader } = this.prepared;
    this.target.context.log.info(`Writing ${table.name.name} with ${loader.method}.`);
    return this.prepared;
  }
}
