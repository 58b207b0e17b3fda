import { DataxError, type Batch, type Schema, type TaskContext } from '../../plugin/index.js';
import { reportRejected } from '../../plugin/rejections.js';
import type { Lease } from '../pool.js';
import type { Session } from '../session.js';
import type { Sent } from './dialect.js';
import type { Prepared, Target } from './target.js';

/** One task's session and loader, whatever its transactions are. */
export abstract class TableLoad<S extends Session> {
  readonly maxRows?: number;
  readonly maxBytes: number;
  /** For the schema of the last batch. */
  private prepared?: { given: Schema; load: Prepared<S> };
  private dropped = 0;

  constructor(
    protected readonly target: Target<S>,
    protected readonly task: TaskContext,
    protected lease: Lease<S>,
  ) {
    const { batchSize, batchByteSize } = target.context.options;
    this.maxRows = batchSize;
    this.maxBytes = Math.min(batchByteSize, target.dialect.maxBytes?.(lease.session) ?? Infinity);
  }

  async close(): Promise<void> {
    await this.lease.release();
    if (this.dropped === 0) return;
    const { table, context } = this.target;
    const rows = `${this.dropped} row(s)`;
    if (context.mode.verb === 'ignore')
      context.log.info(`Task ${this.task.id} skipped ${rows} whose key exists already (insert ignore).`);
    else
      context.log.warn(
        `A trigger or rule of ${table} dropped ${rows} of task ${this.task.id}, or stored them elsewhere.`,
      );
  }

  async abort(): Promise<void> {
    await this.lease.session.close();
    await this.lease.release();
  }

  /** A new session if the last has failed. Call it only between transactions. */
  protected async usableSession(): Promise<S> {
    if (!this.lease.session.usable) {
      await this.lease.release();
      this.lease = await this.target.pools.rows.leaseOnce(this.task.signal);
    }
    return this.lease.session;
  }

  protected async prepare(session: S, schema: Schema): Promise<Prepared<S>> {
    if (this.prepared?.given === schema) return this.prepared.load;
    const load = await this.target.loader(session, schema);
    this.prepared = { given: schema, load };
    this.target.context.log.info(`Writing ${load.table.name.name} with ${load.loader.method}.`);
    return load;
  }

  /** It leaves the transaction open. After a failure that must be rolled back. */
  protected async send(
    session: S,
    { table, loader }: Prepared<S>,
    batch: Batch,
    isFirst: boolean,
  ): Promise<Sent> {
    const sent = await loader.send(session, batch, isFirst);
    if (sent.dropped === 0 || table.mayDropRows || this.target.context.mode.verb === 'ignore') return sent;
    throw new DataxError(
      'SQL',
      `the server did not store ${sent.dropped} of ${batch.rowCount} row(s) for ${table.name.name}, and gave no reason. If a trigger drops them, the account must be able to see that trigger`,
    );
  }

  protected report(batch: Batch, { rejected, dropped }: Sent): void {
    this.dropped += dropped;
    if (dropped > 0) this.task.dropped?.(dropped);
    reportRejected(this.task, batch, rejected);
  }
}
