import { DUE } from '../../../progress/mark.js';
import { DataxError } from '../../../errors.js';
import type { WriterTask } from '../../../sdk/plugin/contract.js';
import type { LedgerChange } from '../../../storage/ledger.js';
import { newOwner } from '../../../storage/owner.js';
import type { Cargo } from './cargo.js';
import type { Claim } from './claim.js';
import type { PassEnvironment } from './environment.js';

// A run's first commits come early, so that even a short one has something to resume from.
const FIRST_INTERVAL_MS = 100;
const INTERVAL_GROWTH = 3;

/** A commit found that another process has claimed one of its marks. */
export class Fenced extends DataxError {
  constructor() {
    super('BUSY', 'another process has taken this work over');
  }
}

/** Decides when one writer task commits, and moves the marks. Writing goes on during a commit. */
export class Committer {
  private readonly touched = new Set<Claim>();
  /** The claim that is written in part. */
  private current?: Claim;
  private rows = 0;
  private rowsInFlight = 0;
  private inFlight: Promise<void> = Promise.resolve();
  private lastAt = performance.now();
  private intervalMs: number;

  constructor(
    private readonly writer: WriterTask,
    private readonly environment: PassEnvironment,
    private readonly onFailure: (error: unknown) => void,
  ) {
    const { feed } = environment.checkpoints;
    this.intervalMs = feed ? feed.rules.commitSec * 1000 : FIRST_INTERVAL_MS;
  }

  /** Commits if that is due before this cargo, and waits until the window of uncommitted rows has room for it. */
  async makeRoomFor(cargo: Cargo): Promise<void> {
    const { rowCount } = cargo.batch;
    const { maxOutstanding = Infinity } = this.environment.checkpoints.feed?.rules ?? {};
    if (this.isDue(cargo)) await this.start();
    if (this.rowsInFlight + this.rows + rowCount > maxOutstanding) await this.inFlight;
    this.rows += rowCount;
    for (const { claim, end } of cargo.stretches) {
      this.touched.add(claim);
      this.current = end ? undefined : claim;
    }
  }

  /** Commits all that has been written, but for claims that have failed. */
  async finish(): Promise<void> {
    await this.start();
    await this.inFlight;
  }

  /** Fails if another process has claimed one of these marks. */
  async assertHeld(claims: Claim[]): Promise<void> {
    if (!this.writer.holds) return;
    await this.inFlight;
    if (!(await this.writer.holds(claims.map(({ key, revision }) => ({ key, revision })))))
      throw new Fenced();
  }

  settled(): Promise<void> {
    return this.inFlight.catch(() => {});
  }

  private isDue({ batch, stretches }: Cargo): boolean {
    const { current, rows } = this;
    const { feed } = this.environment.checkpoints;
    if (this.touched.size === 0 || current?.isAtPosition === false) return false;
    const isLate = performance.now() - this.lastAt >= this.intervalMs || this.environment.isPressed();
    if (!feed) return isLate && batch.rowCount > 0;
    const isFull = rows + batch.rowCount > this.environment.rowsPerCommit;
    // A file that fits into one commit is never cut, so a long one starts a commit of its own.
    const mayBeCut = current?.mark.position !== undefined || feed.rules.commitCount === Infinity;
    if (current) return isFull || (isLate && mayBeCut);
    return isFull || isLate || !stretches.at(-1)?.end;
  }

  private async start(): Promise<void> {
    const { checkpoints, dirtyRows } = this.environment;
    await this.inFlight;
    const claims = [...this.touched].filter((claim) => !claim.failure && claim.isAtPosition);
    this.touched.clear();
    if (claims.length === 0) return;
    const changes = claims.map((claim) => claim.toChange());
    dirtyRows.sync();
    const owesPostSql =
      checkpoints.feed && checkpoints.writer.hasPostSql && changes.some(({ value }) => value.done);
    const due = owesPostSql ? [{ key: DUE + newOwner(), revision: 0, value: { started: false } }] : [];

    if (!checkpoints.isAtomic) await this.writer.flush?.();
    [this.rowsInFlight, this.rows] = [this.rows, 0];
    this.lastAt = performance.now();
    if (!checkpoints.feed)
      this.intervalMs = Math.min(
        this.intervalMs * INTERVAL_GROWTH,
        (checkpoints.writer.longestCommitSec ?? 1) * 1000,
      );
    this.inFlight = this.store([...changes, ...due]).then(async (stored) => {
      if (!stored) throw new Fenced();
      this.rowsInFlight = 0;
      for (const [index, { value, revision }] of changes.entries())
        claims[index].committed(value, revision + 1);
      this.environment.onCommit();
      for (const { mark, source } of claims)
        if (!mark.done) await source.committed?.(mark.position ?? null, mark.written);
    });
    this.inFlight.catch(this.onFailure);
  }

  private store(changes: LedgerChange[]): Promise<boolean> {
    const { checkpoints, ledger } = this.environment;
    if (!checkpoints.isAtomic) return ledger.change(changes);
    if (this.writer.commit) return this.writer.commit(changes);
    throw new DataxError('PLUGIN', 'a writer that keeps a ledger must give its tasks a commit step');
  }
}
