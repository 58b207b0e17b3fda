import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DataxError, messageOf, type Holder } from 'datax-ts/plugin';
import { describeProcess, hasDied, isReplaced, newOwner, seal, unseal } from 'datax-ts/files';
import { Lock, type Binding, type Heartbeat } from './lock.js';
import type { Spool } from './spool.js';

const SUFFIX = '.datax-lock';
const LONGEST_READABLE_BYTES = 200;
// A lock is empty for a moment when it is made, and for good if its maker died in that moment.
const UNREADABLE_MS = 2000;
const RECLAIM_TRIES = 10;
const RECLAIM_PAUSE_MS = 250;

export interface LockState {
  /** The owner's first and last heartbeats. Absent if the lock is empty or torn. */
  first?: Heartbeat;
  last?: Heartbeat;
  silentMs: number;
  isStale: boolean;
}

/** A channel leaves alone what it has buffered, but one of its logs may take the next file of a retired name. */
export function mayTake({ last, isStale }: LockState, holder?: Holder): boolean {
  if (!last?.binding || last.isFree || last.binding.channel !== holder?.channel) return isStale;
  return last.isRetired === true && last.binding.lane === holder.lane;
}

/** Shares out a spool's files. A lock proves nothing: it is the ledger that shuts out a former owner. */
export class Locks {
  private readonly beating = new Set<Lock>();
  private timer?: NodeJS.Timeout;

  constructor(private readonly spool: Spool) {}

  /** No input has this name, which starts with a dot. */
  get wholeSpool(): string {
    return this.pathOf('.all');
  }

  pathOf(name: string): string {
    const flat = name.replace(/[%/]/g, encodeURIComponent);
    const isShort = Buffer.byteLength(flat) <= LONGEST_READABLE_BYTES;
    return join(
      this.spool.lockDir,
      (isShort ? flat : createHash('sha256').update(name).digest('hex')) + SUFFIX,
    );
  }

  /** All locks and bids for locks, by path. */
  async all(): Promise<Map<string, LockState>> {
    const { storage, lockDir } = this.spool;
    const states = new Map<string, LockState>();
    for (const name of await storage.names(lockDir)) {
      const state = name.replace(/\.\d+$/, '').endsWith(SUFFIX) && (await this.look(join(lockDir, name)));
      if (state) states.set(join(lockDir, name), state);
    }
    return states;
  }

  /** Undefined if another has it. */
  take(path: string, holder?: Holder): Promise<Lock | undefined> {
    return this.acquire(path, holder && this.bindingOf(holder, newOwner()), (state) =>
      mayTake(state, holder),
    );
  }

  /** The lock under which a holder left a file. If it has gone and `isWanted`, it is made again. */
  async reclaim(path: string, holder: Holder, ticket: string, isWanted: boolean): Promise<Lock | undefined> {
    const isOwn = ({ last }: LockState): boolean => last?.binding?.ticket === ticket;
    // Where an append rewrites the file, a late heartbeat of the channel's filler would undo the takeover.
    for (const lock of [...this.beating])
      if (lock.path === path && lock.binding?.ticket === ticket) await lock.silence();
    const state = await this.look(path);
    if (state?.first && isOwn(state) && state.first.binding?.isBound && !state.last?.isFree)
      return new Lock(this.spool.storage, path, state.first, this.beating);
    const mayReplace = (found: LockState): boolean => isOwn(found) || mayTake(found, holder);
    let isDue = isWanted || (state !== undefined && isOwn(state));
    for (let tries = 0; tries < RECLAIM_TRIES; tries++) {
      const lock = isDue ? await this.acquire(path, this.bindingOf(holder, ticket), mayReplace) : undefined;
      if (lock) return lock;
      // Nobody else takes a file whose lock still has this ticket, so the run would end without it.
      const now = await this.look(path);
      if (!now || !isOwn(now)) return undefined;
      isDue = true;
      await sleep(RECLAIM_PAUSE_MS);
    }
    throw new DataxError('IO', `cannot take ${path} back from the file channel`, { transient: true });
  }

  /** The file channels that have files bound to them, and do not seem to be running. */
  idleChannels(states: Map<string, LockState>): Set<string> {
    const channels = new Set<string>();
    for (const { last, silentMs } of states.values()) {
      if (last?.binding?.isBound && !last.isFree && this.isGone(last, silentMs))
        channels.add(last.binding.channel);
    }
    return channels;
  }

  async unbind(channel: string): Promise<void> {
    for (const [path, { first, last }] of await this.all()) {
      if (first && last?.binding?.channel === channel && !last.isFree)
        await new Lock(this.spool.storage, path, first, this.beating).beat({ ...last, isFree: true });
    }
  }

  /** Removes a stale lock or bid. */
  async clear(path: string): Promise<void> {
    if (path.endsWith(SUFFIX)) await (await this.take(path))?.release();
    else await this.spool.storage.remove(path);
  }

  close(): void {
    clearInterval(this.timer);
  }

  async look(path: string): Promise<LockState | undefined> {
    const { spool } = this;
    const { lockTimeoutSec, clocksInSync } = spool.options;
    const text = await spool.storage.readText(path);
    const entry = await spool.storage.stat(path);
    if (text === undefined || !entry) return undefined;
    const lines = unseal<Heartbeat>(text, path);
    // A former owner may have added a line since.
    const last = lines.findLast(({ owner }) => owner === lines[0].owner);
    const silentMs = spool.now() - Math.max(entry.modifiedMs, (clocksInSync && last?.at) || 0);
    const timeoutMs = lockTimeoutSec * 1000;
    const isStale = last
      ? last.isFree === true || (!last.binding?.isBound && this.isGone(last, silentMs))
      : Math.abs(silentMs) > Math.min(timeoutMs, UNREADABLE_MS);
    return { first: lines.at(0), last, silentMs, isStale };
  }

  private isGone({ owner }: Heartbeat, silentMs: number): boolean {
    return silentMs > this.spool.options.lockTimeoutSec * 1000 || hasDied(owner) || isReplaced(owner);
  }

  private bindingOf(holder: Holder, ticket: string): Binding {
    return { ...holder, ticket, isBound: this.spool.options.retireOn === 'buffered' };
  }

  private async acquire(
    path: string,
    binding: Binding | undefined,
    isFree: (state: LockState) => boolean,
  ): Promise<Lock | undefined> {
    const first = { owner: newOwner(), process: describeProcess(), epoch: 1, at: Date.now(), binding };
    const isNew = await this.spool.storage.createText(path, seal(first));
    return isNew ? this.hold(path, first) : this.takeOver(path, first, isFree);
  }

  /** Of several who find a lock stale, the one who creates the bid for the next epoch replaces it. */
  private async takeOver(
    path: string,
    first: Heartbeat,
    isFree: (state: LockState) => boolean,
  ): Promise<Lock | undefined> {
    const { storage, log } = this.spool;
    const before = await this.look(path);
    if (!before || !isFree(before)) return undefined;
    // A retired file's progress is not that of the next one.
    const earlier = before.last?.isRetired ? undefined : before.last;
    const heartbeat = {
      ...first,
      epoch: (before.last?.epoch ?? 0) + 1,
      rows: earlier?.rows,
      fraction: earlier?.fraction,
    };
    const bid = (): string => `${path}.${heartbeat.epoch}`;
    for (; !(await storage.createText(bid(), seal(heartbeat))); heartbeat.epoch++) {
      const rival = await this.look(bid());
      if (!rival || !(rival.isStale || hasDied(rival.last?.owner ?? ''))) return undefined;
    }
    const now = await this.look(path);
    if (!now || !isFree(now) || now.last?.owner !== before.last?.owner)
      return void (await storage.remove(bid()));
    if (!(await storage.rename(bid(), path))) return undefined;
    const isHandedOn =
      before.last?.isFree ?? (first.binding && before.last?.binding?.channel === first.binding.channel);
    if (!isHandedOn) log.info(`Took over ${path} from ${before.last?.process ?? 'an unknown owner'}.`);
    return this.hold(path, heartbeat, earlier);
  }

  private hold(path: string, heartbeat: Heartbeat, earlier?: Heartbeat): Lock {
    const { storage, options, log } = this.spool;
    const beatAll = (): void => {
      for (const lock of this.beating)
        if (!lock.isParked) lock.beat().catch((error) => log.warn(`A heartbeat failed: ${messageOf(error)}`));
    };
    this.timer ??= setInterval(
      beatAll,
      Math.min(options.commitSec, options.lockTimeoutSec / 3) * 1000,
    ).unref();
    const lock = new Lock(storage, path, heartbeat, this.beating, earlier);
    // A bound lock never goes stale.
    if (!heartbeat.binding?.isBound) this.beating.add(lock);
    return lock;
  }
}
