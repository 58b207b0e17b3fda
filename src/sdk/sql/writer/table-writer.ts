import { DataxError, type Batch, type WriterTask } from '../../plugin/index.js';
import { withRetries } from '../../../retry.js';
import { StatementError, type Session } from '../session.js';
import type { Sent } from './dialect.js';
import { TableLoad } from './table-load.js';

const RETRY_WAITS_MS = [100, 400, 1000, 2000, 4000];

/** Each batch is one transaction, which is repeated if it is known not to have committed. */
export class TableWriter<S extends Session> extends TableLoad<S> implements WriterTask {
  async write(batch: Batch): Promise<void> {
    if (batch.rowCount === 0) return;
    const { context, checkpoint } = this.target;
    await this.target.createOnDemand(batch.schema);
    // Two tasks that deadlocked must not come back at the same moment.
    const waitsMs = RETRY_WAITS_MS.map((wait) => wait * (0.5 + Math.random() / 2));
    // With a mark to go back to, the engine tries again.
    const policy = { waitsMs: checkpoint ? [] : waitsMs, log: context.log, signal: this.task.signal };
    this.report(batch, await withRetries(policy, () => this.transaction(batch)));
  }

  private async transaction(batch: Batch): Promise<Sent> {
    const session = await this.usableSession();
    const prepared = await this.prepare(session, batch.schema);
    let committing = false;
    try {
      const sent = await this.send(session, prepared, batch, true);
      committing = true;
      await session.commit();
      return sent;
    } catch (error) {
      // Ending the session rolls back, and leaves none of the loader's settings behind.
      await session.close();
      const undone = prepared.table.transactional && (!committing || error instanceof StatementError);
      const mayPass = error instanceof DataxError && (error.transient || error.code === 'STALLED');
      if (undone || !mayPass || this.target.checkpoint) throw error;
      throw new DataxError(
        error.code,
        `${error.message}. Up to ${batch.rowCount} further rows may be in the table, so they are not sent again`,
      );
    }
  }
}
