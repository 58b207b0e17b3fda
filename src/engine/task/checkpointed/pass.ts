import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { DataxError, during } from '../../../errors.js';
import { addTime, timed } from '../../../report/task-stats.js';
import type { WriterTask } from '../../../sdk/plugin/contract.js';
import type { TaskContext } from '../../../sdk/plugin/task-context.js';
import type { Batch } from '../../../record/batch.js';
import { allOrStop } from '../../../stopping.js';
import { writtenOf } from '../balance.js';
import type { DirtyRow } from '../dirty-rows.js';
import { MemoryChannel } from '../memory-channel.js';
import { runsOf } from '../pace.js';
import { exceededAtEnd, exceededSoFar } from '../record-limits.js';
import { readCargo, type Cargo, type Stretch } from './cargo.js';
import type { Claim } from './claim.js';
import { Committer } from './committer.js';
import type { PassEnvironment } from './environment.js';

const MOST_DELIVERED_IDS = 100;

/** Takes some claims from their marks to their ends, or to the first failure. Then uncommitted rows are undone. */
export class Pass {
  private readonly channel: MemoryChannel;
  private readonly signal: AbortSignal;
  private readonly stretchesOf = new WeakMap<Batch, Stretch[]>();
  /** The cargo that is being written, and the first of its rows that the writer has been given. */
  private writing = { stretches: [] as Stretch[], row: 0 };
  /** What the writer has refused of that run. */
  private readonly refused: { claim: Claim; row: DirtyRow }[] = [];
  private dropped = 0;
  /** The reader's count as of each claim's last stretch that has come through the channel. */
  private readonly rowsSeen = new Map<Claim, number>();

  constructor(
    private readonly claims: Claim[],
    private readonly environment: PassEnvironment,
    private readonly stopper: AbortController,
  ) {
    this.signal = stopper.signal;
    this.channel = new MemoryChannel(environment.plan.core.transport.channel, this.signal);
  }

  async run(): Promise<void> {
    const { plan, task } = this.environment;
    const sides = [
      during(`${plan.writer.name}, task ${task.id}`, () => this.write()),
      during(`${plan.reader.name}, task ${task.id}`, () => this.read()),
    ];
    await allOrStop(sides, this.stopper);
    this.signal.throwIfAborted();
  }

  private async read(): Promise<void> {
    const { stats, pace, dirtyRows, rowsPerCommit, checkpoints } = this.environment;
    const contextFor = (claim: Claim, dirty: DirtyRow[]): TaskContext => ({
      ...this.context((batch, row, rejection) =>
        dirty.push(dirtyRows.describe('reader', batch, row, rejection)),
      ),
      checkpoint: { from: claim.mark.position, maxRows: Math.min(rowsPerCommit, pace.maxRows) },
    });
    const transform = (batch: Batch, task: TaskContext): Batch =>
      this.environment.transformers?.apply(batch, task.dirty.bind(task), stats) ?? batch;
    const packing = {
      transform,
      maxRows: rowsPerCommit,
      errorLimit: checkpoints.plan.errorLimit,
      contextFor,
    };
    let asked = performance.now();
    for await (const { batch, stretches } of readCargo(this.claims, packing)) {
      addTime(stats.phases, 'READ_TASK_DATA', performance.now() - asked);
      this.stretchesOf.set(batch, stretches);
      await timed(stats.phases, 'WAIT_WRITE_TIME', () => this.channel.put(batch));
      // A reader and writer that never wait would otherwise starve timers and signals.
      await yieldToEvents();
      asked = performance.now();
    }
    this.channel.end();
  }

  private async write(): Promise<void> {
    const { environment } = this;
    const { phases } = environment.stats;
    const context: TaskContext = {
      ...this.context((batch, row, rejection) =>
        this.refused.push({
          claim: this.claimOf(row),
          row: environment.dirtyRows.describe('writer', batch, row, rejection),
        }),
      ),
      dropped: (count) => void (this.dropped += count),
    };
    const writer = await timed(phases, 'WRITE_TASK_INIT', () =>
      environment.writer.open(context, environment.task.target),
    );
    const committer = new Committer(writer, environment, (error) => this.stopper.abort(error));
    try {
      for (let batch; (batch = await timed(phases, 'WAIT_READ_TIME', () => this.channel.take()));) {
        const cargo = { batch, stretches: this.stretchesOf.get(batch) ?? [] };
        await timed(phases, 'WRITE_TASK_DATA', () => committer.makeRoomFor(cargo));
        const failure = await this.unload(cargo, writer, committer, context);
        // What cannot be undone is committed, so that the other files' rows are not sent again.
        if (failure && !environment.checkpoints.isAtomic) await committer.finish();
        // Stopping would cut off a commit that is under way.
        if (failure) throw await committer.settled().then(() => this.stopWith(failure));
        batch.memory.release();
      }
      await timed(phases, 'WRITE_TASK_DATA', () => committer.finish());
      await timed(phases, 'WRITE_TASK_POST', () => writer.close?.());
    } catch (error) {
      await committer.settled();
      // The first error is the cause; one from cleaning up would only hide it.
      await during('abort', () => writer.abort?.()).catch(() => {});
      throw error;
    }
  }

  /** The task tells a claim's failure by its identity, which naming the writer in it would lose. */
  private stopWith(failure: DataxError): DataxError {
    this.stopper.abort(failure);
    return failure;
  }

  /** Writes a cargo and moves the drafts past it. Returns the first failure of one of its claims. */
  private async unload(
    { batch, stretches }: Cargo,
    writer: WriterTask,
    committer: Committer,
    context: TaskContext,
  ): Promise<DataxError | undefined> {
    const { stats, pace, emit } = this.environment;
    for (const { claim, dirty } of stretches) for (const row of dirty) claim.addDirty(row);
    const unread = this.judge(stretches, false);
    if (unread) return unread;

    const writing = (this.writing = { stretches, row: 0 });
    const maxRows = Math.min(pace.maxRows, writer.maxRows ?? Infinity);
    const maxBytes = Math.min(pace.maxBytes, writer.maxBytes ?? Infinity);
    for (const { claim, rowsSoFar } of stretches) {
      claim.addRead(rowsSoFar - (this.rowsSeen.get(claim) ?? 0));
      this.rowsSeen.set(claim, rowsSoFar);
    }
    for (const offered of batch.rowCount > 0 ? runsOf(batch, maxRows, maxBytes) : []) {
      const [run, bytes] = await pace.admit(offered, context, stats.phases);
      this.signal.throwIfAborted();
      const oversized = this.refused.length;
      try {
        await timed(stats.phases, 'WRITE_TASK_DATA', () => writer.write(run));
      } catch (error) {
        if (error instanceof DataxError && error.misfit) return this.blame(this.claimOf(0), stretches, error);
        throw error;
      }
      this.countWritten(run.rowCount, this.refused.slice(oversized), bytes);
      if (this.refused.length > 0) await this.countRefused(committer);
      writing.row += offered.rowCount;
    }
    for (const stretch of stretches) advance(stretch);
    const failure = this.judge(stretches, true);
    emit({ type: 'task', stats });
    return failure;
  }

  /** Shares a written run among the claims that it has rows of. A target does not say which rows it has dropped. */
  private countWritten(given: number, refused: { claim: Claim }[], bytes: number): void {
    writtenOf(given, refused.length, this.dropped);
    const taken = new Map<Claim, number>();
    const { stretches, row: from } = this.writing;
    let start = 0;
    for (const { claim, rows } of stretches) {
      const share = Math.min(start + rows, from + given) - Math.max(start, from);
      if (share > 0) taken.set(claim, (taken.get(claim) ?? 0) + share);
      start += rows;
    }
    for (const { claim } of refused) taken.set(claim, (taken.get(claim) ?? 0) - 1);
    for (const [claim, rows] of taken) {
      const dropped = Math.min(rows, this.dropped);
      claim.addWritten(rows - dropped, dropped, bytes);
      this.dropped -= dropped;
      bytes = 0;
    }
  }

  /** After a takeover they are not dirty, but duplicates of the rows that the other process has loaded. */
  private async countRefused(committer: Committer): Promise<void> {
    const refused = this.refused.splice(0);
    await committer.assertHeld([...new Set(refused.map(({ claim }) => claim))]);
    for (const { claim, row } of refused) claim.addDirty(row);
  }

  /** The other claims of a cargo that was not written must not commit their drafts. */
  private blame(claim: Claim, stretches: Stretch[], failure: DataxError): DataxError {
    for (const stretch of stretches) stretch.claim.isAtPosition = false;
    return (claim.failure = failure);
  }

  private judge(stretches: Stretch[], isWritten: boolean): DataxError | undefined {
    const { feed, plan } = this.environment.checkpoints;
    for (const { claim, end } of stretches) {
      const { counts } = claim;
      // A file has a limit of its own, while a run's holds for all its splits and attempts together.
      if (!feed) counts.recordsDirty += plan.earlierDirty - claim.earlierDirty;
      const exceeded = feed && end && isWritten ? exceededAtEnd : exceededSoFar;
      claim.failure ??= end?.failure ?? exceeded(plan.errorLimit, counts);
      if (claim.failure && !isWritten) return this.blame(claim, stretches, claim.failure);
    }
    return stretches.find(({ claim }) => claim.failure)?.claim.failure;
  }

  /** The owner of a row of the run that is being written. */
  private claimOf(row: number): Claim {
    const { stretches } = this.writing;
    let [index, left] = [0, this.writing.row + row];
    while (left >= stretches[index].rows) left -= stretches[index++].rows;
    return stretches[index].claim;
  }

  private context(dirty: TaskContext['dirty']): TaskContext {
    const { task, stats } = this.environment;
    const trace = (phase: string, milliseconds: number): void => addTime(stats.phases, phase, milliseconds);
    return { id: task.id, signal: this.signal, trace, dirty };
  }
}

function advance({ claim, rows, dirty, position, end }: Stretch): void {
  const { draft } = claim;
  if (end) {
    const { contentId } = end;
    const delivered =
      contentId === undefined
        ? undefined
        : [...(draft.delivered ?? []), contentId].slice(-MOST_DELIVERED_IDS);
    claim.draft = { ...draft, done: true, delivered };
  } else if (position !== undefined) claim.draft = { ...draft, position };
  if (end || position !== undefined) claim.isAtPosition = true;
  else if (rows + dirty.length > 0) claim.isAtPosition = false;
}
