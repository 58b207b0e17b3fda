import { DataxError, formatOffset } from 'datax-ts/plugin';
import type { Batch, Rejection, Schema, TaskContext, WriterTask } from 'datax-ts/plugin';
import type { Connection } from '../../common/mysql/connection.js';
import type { Lease } from '../../common/mysql/server.js';
import { quoteText } from '../../common/mysql/sql-text.js';
import { retryTransient } from '../../common/rdbms/retry.js';
import { BulkSender, loadDataObstacle } from './bulk-sender.js';
import type { Load, Sender } from './load.js';
import type { RowPlan, Run } from './row-plan.js';
import { RowSender } from './row-sender.js';
import type { Target } from './target.js';

const RETRY_WAITS_MS = [100, 400, 1000, 2000, 4000];

/** One task's writing. Each batch is one transaction, which is repeated if it is known not to have committed. */
export class TableWriter implements WriterTask {
  readonly maxRows?: number;
  readonly maxBytes: number;
  private prepared?: { schema: Schema; plan: RowPlan; load: Load };
  private skipped = 0;

  constructor(
    private readonly target: Target,
    private readonly task: TaskContext,
    private lease: Lease,
  ) {
    const { batchSize, batchByteSize } = target.context.options;
    this.maxRows = batchSize;
    this.maxBytes = Math.min(batchByteSize, lease.connection.facts.maxAllowedPacket / 4);
  }

  async write(batch: Batch): Promise<void> {
    if (batch.rowCount === 0) return;
    const policy = { waitsMs: RETRY_WAITS_MS, log: this.target.context.log, signal: this.task.signal };
    const rejected = await retryTransient(policy, () => this.transaction(batch));
    for (const [row, rejection] of [...rejected].sort(([a], [b]) => a - b))
      this.task.dirty(batch, row, rejection);
  }

  async close(): Promise<void> {
    await this.lease.release();
    if (this.skipped === 0) return;
    this.target.context.log.info(
      `Task ${this.task.id} skipped ${this.skipped} row(s) whose key exists already (insert ignore).`,
    );
  }

  async abort(): Promise<void> {
    await this.lease.connection.close();
    await this.lease.release();
  }

  private async transaction(batch: Batch): Promise<Map<number, Rejection>> {
    if (!this.lease.connection.usable) {
      await this.lease.release();
      this.lease = await this.target.server.leaseOnce(this.task.signal);
    }
    const { connection } = this.lease;
    const { plan, load } = await this.prepare(connection, batch.schema);
    const zone = plan.hasInstants ? await this.target.server.zone(connection) : undefined;
    const rejected = new Map<number, Rejection>();
    const runs = plan.convert(batch, zone?.fixedOffset === 0 ? undefined : zone?.offsetAt, rejected);
    // A value that DataX leaves to a lenient server would have been loaded, altered.
    if (load.leniency.values) for (const rejection of rejected.values()) rejection.damagedInDatax = true;

    const sender = load.table.transactional
      ? new BulkSender(connection, load)
      : new RowSender(connection, load);
    let repeatable = load.table.transactional;
    try {
      for (const run of runs) await sendRun(connection, sender, run, rejected);
      repeatable = false;
      await connection.commit();
    } catch (error) {
      // Ending the session rolls back, and leaves no pinned zone behind.
      await connection.close();
      if (repeatable || !(error instanceof DataxError && (error.transient || error.code === 'STALLED')))
        throw error;
      throw new DataxError(
        error.code,
        `${error.message}. Up to ${batch.rowCount} further rows may be in the table, so they are not sent again`,
      );
    }
    this.skipped += sender.skipped;
    return rejected;
  }

  private async prepare(connection: Connection, schema: Schema): Promise<{ plan: RowPlan; load: Load }> {
    if (this.prepared?.schema === schema) return this.prepared;
    this.prepared = { schema, ...(await this.target.plan(connection, schema)) };
    const { load } = this.prepared;
    const obstacle = loadDataObstacle(connection, load);
    const method = !load.table.transactional
      ? 'one INSERT for each row, since it is a view or has no transactions'
      : obstacle
        ? `multi-row INSERT, since ${obstacle}`
        : 'LOAD DATA LOCAL';
    load.log.info(`Writing ${load.table.name.name} with ${method}.`);
    return this.prepared;
  }
}

async function sendRun(
  connection: Connection,
  sender: Sender,
  run: Run,
  rejected: Map<number, Rejection>,
): Promise<void> {
  const { pinnedOffset } = run;
  if (pinnedOffset !== undefined) await connection.query(`SET time_zone = '${formatOffset(pinnedOffset)}'`);
  await sender.send(run.batch, (row, rejection) => rejected.set(run.sourceRow(row), rejection));
  if (pinnedOffset !== undefined)
    await connection.query(`SET time_zone = ${quoteText(connection.facts.timeZone)}`);
}
