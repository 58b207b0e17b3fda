import { setTimeout as sleep } from 'node:timers/promises';
import type { Batch, LedgerChange, TaskContext, WriterTask } from '../../plugin/index.js';
import type { Lease } from '../pool.js';
import type { Session } from '../session.js';
import type { SqlLedger } from './sql-ledger.js';
import { TableLoad } from './table-load.js';
import type { Target } from './target.js';

// Where only one may write, the others poll for the lock. They need a gap now and then.
const LONGEST_TURN_MS = 1000;
const GAP_MS = 25;

let turnStarted = performance.now();

/** Keeps one transaction open until the engine commits it, together with the marks. */
export class CommittingWriter<S extends Session> extends TableLoad<S> implements WriterTask {
  private inTransaction = false;
  private queue: Promise<unknown> = Promise.resolve();
  private readonly keepAlive: NodeJS.Timeout;

  constructor(
    target: Target<S>,
    task: TaskContext,
    lease: Lease<S>,
    private readonly ledger: SqlLedger<S>,
  ) {
    super(target, task, lease);
    // A slow source must not look like a frozen process. A failure here meets the next call too.
    const ping = async (): Promise<unknown> => this.inTransaction && this.lease.session.query('SELECT 1');
    this.keepAlive = setInterval(() => void this.inTurn(ping).catch(() => {}), (ledger.idleSec * 1000) / 3);
  }

  write(batch: Batch): Promise<void> {
    return this.inTurn(async () => {
      const isFirst = !this.inTransaction;
      if (isFirst) {
        await this.target.createOnDemand(batch.schema);
        await this.ledger.guard(await this.usableSession());
      }
      const { session } = this.lease;
      const prepared = await this.prepare(session, batch.schema);
      this.inTransaction = true;
      this.report(batch, await this.send(session, prepared, batch, isFirst));
    });
  }

  commit(changes: LedgerChange[]): Promise<boolean> {
    return this.inTurn(async () => {
      if (!this.inTransaction) await this.ledger.begin(await this.usableSession());
      const committed = await this.ledger.commitWith(this.lease.session, changes);
      this.inTransaction = false;
      if (this.target.dialect.hasOneWriter && performance.now() - turnStarted > LONGEST_TURN_MS) {
        await sleep(GAP_MS);
        turnStarted = performance.now();
      }
      return committed;
    });
  }

  holds(entries: LedgerChange[]): Promise<boolean> {
    return this.inTurn(() => this.ledger.holds(this.lease.session, entries));
  }

  override close(): Promise<void> {
    clearInterval(this.keepAlive);
    // Rows that the engine has not committed must not meet the session's next user.
    return this.inTurn(() => (this.inTransaction ? super.abort() : super.close()));
  }

  override abort(): Promise<void> {
    clearInterval(this.keepAlive);
    return super.abort();
  }

  /** After a failure every later call fails too, since the transaction may have lost rows. */
  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    return (this.queue = this.queue.then(work)) as Promise<T>;
  }
}
