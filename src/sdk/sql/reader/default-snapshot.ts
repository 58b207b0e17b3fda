// Without `consistentSnapshot`, a job has a snapshot of each server where that takes no lock and no privilege.
// Where it cannot have or keep one, it reads on, and the reason goes into its summary.

import { DataxError, type PluginContext } from '../../plugin/index.js';
import { groupBy } from '../../../group-by.js';
import type { Pool } from '../pool.js';
import type { Session } from '../session.js';
import type { Syntax } from '../syntax.js';
import type { SnapshotDialect } from './dialect.js';
import { Meeting } from './meeting.js';
import type { ReaderOptions } from './options.js';
import { Snapshot, type SnapshotLease } from './snapshot.js';
import type { ServerKey, Sources } from './sources.js';
import type { QuerySplit } from './splits.js';

const PATIENCE_MS = 300;
const LOST = 1;
const BUSY = 2;
const FAULTS: Record<number, string> = {
  [LOST]: 'a task had to start or go on outside it',
  [BUSY]: 'the source was too busy for all channels to begin between two commits (see consistentSnapshot)',
};
const QUERY_START = /^(select|with|table|values|\()$/i;

/** One server's snapshot, as the task groups are told of it. */
interface Invitation {
  server: ServerKey;
  splits: number;
  /** Set if tasks join it by name. Otherwise each group holds a transaction for each of its channels. */
  name?: string;
  memory: SharedArrayBuffer;
}

interface Membership<S extends Session> {
  snapshot: Snapshot<S>;
  name: string;
  meeting: Meeting;
}

/** The reader's `snapshot`. */
export class DefaultSnapshot<S extends Session> {
  /** The quoted tables on each server. Set by planning, since stored splits have been read from before. */
  planned?: Map<Pool<S>, string[]>;
  private reasonForNone?: string;
  private readonly meetings: Meeting[] = [];
  private readonly joined = new Map<Pool<S>, Membership<S>>();

  constructor(
    private readonly context: PluginContext<ReaderOptions>,
    private readonly dialect: SnapshotDialect<S>,
    private readonly syntax: Syntax,
    private readonly sources: Sources<S>,
  ) {}

  async begin(splits: QuerySplit[], channels: number, signal: AbortSignal): Promise<Invitation[]> {
    const { planned } = this;
    this.planned = undefined;
    await this.close();
    if (!planned) return this.without('the source was read in several rounds');
    // One statement is a snapshot by itself, and ranges of blocks come with their own.
    if (splits.length < 2 || splits[0].snapshot !== undefined) return [];
    if (this.context.options.consistentSnapshot === false) return this.without('consistentSnapshot is false');
    // What a procedure writes would be rolled back with the snapshot's transaction.
    if (!splits.every(({ sql, table }) => table ?? QUERY_START.test(this.syntax.tokensOf(sql)[0].text)))
      return this.without('a querySql is no SELECT');
    const byPool = groupBy(splits, (split) => [this.sources.pool(split.server), split]);
    if (byPool.size > 1) this.without('the connections have no point in time in common');
    const invitations: Invitation[] = [];
    for (const [pool, own] of byPool) {
      if (own.length < 2) continue;
      const invitation = { server: own[0].server, splits: own.length, memory: Meeting.allocate() };
      const invited = await this.invite(invitation, planned.get(pool) ?? [], channels, signal).catch(
        (error: unknown) => this.without(`it could not be taken (${refusalOf(error, signal).message})`),
      );
      invitations.push(...invited);
    }
    return invitations;
  }

  async join(all: Invitation[], splits: QuerySplit[], channels: number, signal: AbortSignal): Promise<void> {
    for (const invitation of all) {
      const pool = this.sources.pool(invitation.server);
      const own = splits.filter(({ server }) => this.sources.pool(server) === pool).length;
      if (own === 0) continue;
      const { snapshot } = this.enter(pool, invitation);
      if (invitation.name !== undefined) continue;
      const meeting = new Meeting(invitation.memory, own, invitation.splits);
      const count = Math.min(own, channels);
      const isAlone = count === 1 && own === invitation.splits;
      try {
        await snapshot.hold(pool, count, this.context.signal, (sessions) =>
          isAlone ? this.start(sessions) : this.startTogether(sessions, meeting, signal),
        );
      } catch (error) {
        this.context.log.debug(`No snapshot could be taken: ${refusalOf(error, signal).message}`);
        meeting.abandon(LOST);
      }
    }
  }

  /** A session in the snapshot, if there is one. `goesOn` is set for a task that has read some of its rows before. */
  async lease(
    pool: Pool<S>,
    goesOn: boolean,
    signal: AbortSignal,
    mayHurry: boolean,
  ): Promise<SnapshotLease<S> | undefined> {
    const member = this.joined.get(pool);
    if (!member && goesOn) this.without(FAULTS[LOST]);
    return member?.snapshot.lease(pool, member.name, signal, mayHurry).catch((error: unknown) => {
      if (!(error instanceof DataxError && error.code === 'STATE')) throw error;
      member.meeting.abandon(LOST);
      return undefined;
    });
  }

  whyNone(): string | undefined {
    return this.reasonForNone ?? FAULTS[this.meetings.find(({ fault }) => fault !== 0)?.fault ?? 0];
  }

  async close(): Promise<void> {
    const members = [...this.joined.values()];
    this.joined.clear();
    for (const { snapshot } of members) await snapshot.close();
  }

  private without(reason: string): [] {
    this.reasonForNone ??= reason;
    return [];
  }

  private async invite(
    invitation: Invitation,
    tables: string[],
    channels: number,
    signal: AbortSignal,
  ): Promise<Invitation[]> {
    const { dialect } = this;
    const pool = this.sources.pool(invitation.server);
    const reason = await pool.use(signal, (session) => dialect.whyNotFree(session, tables, channels));
    if (reason !== undefined) return this.without(reason);
    this.meetings.push(new Meeting(invitation.memory));
    if (!dialect.join) return [invitation];
    const snapshot = new Snapshot(dialect);
    await snapshot.open(pool, tables, channels, this.context.signal);
    const named = { ...invitation, name: snapshot.name };
    this.enter(pool, named, snapshot);
    return [named];
  }

  /** Several groups may share a thread. */
  private enter(
    pool: Pool<S>,
    { name = '', memory }: Invitation,
    snapshot = new Snapshot(this.dialect),
  ): Membership<S> {
    const member = this.joined.get(pool) ?? { snapshot, name, meeting: new Meeting(memory) };
    this.joined.set(pool, member);
    return member;
  }

  private async start(sessions: S[]): Promise<void> {
    await Promise.all(sessions.map(async (session) => this.dialect.start?.(session)));
  }

  /**
   * Each session sees that nothing was committed from before a moment that all share until its transaction had
   * begun. So all see the same. If that keeps failing they stay as they are, which is closer than no transactions.
   */
  private async startTogether(sessions: S[], meeting: Meeting, signal: AbortSignal): Promise<void> {
    const versions = async (): Promise<string> =>
      (await Promise.all(sessions.map(async (one) => this.dialect.version?.(one)))).join();
    await meeting.vote(true, signal);
    for (const deadline = performance.now() + PATIENCE_MS; ;) {
      const before = await versions();
      await meeting.vote(true, signal);
      await this.start(sessions);
      if (await meeting.vote((await versions()) === before, signal)) return;
      if (meeting.fault !== 0 || performance.now() > deadline) return meeting.abandon(BUSY);
      await Promise.all(sessions.map((session) => session.rollback()));
    }
  }
}

/** Passes on a bug or a stop. The tasks will meet any other error again, and know how to retry it. */
function refusalOf(error: unknown, signal: AbortSignal): DataxError {
  if (error instanceof DataxError && !signal.aborted) return error;
  throw error;
}
