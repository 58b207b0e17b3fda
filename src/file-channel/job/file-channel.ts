import { rmdirSync, rmSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { Backoff, mayPass } from '../../checkpoint/backoff.js';
import type { ChannelPlan } from '../../checkpoint/channel-plan.js';
import { differences } from '../../checkpoint/identity.js';
import type { JobCheckpoints } from '../../checkpoint/set-up.js';
import { DataxError, messageOf } from '../../errors.js';
import type { Split } from '../../plugin/contract.js';
import type { Schema } from '../../record/column.js';
import { Steps } from '../../steps/steps.js';
import { settlesWithin, withStopper } from '../../stopping.js';
import { lockExclusively } from '../../storage/os-lock.js';
import type { TaskPlan } from '../../task/plan.js';
import { localDisk } from '../log/disk.js';
import { Inspector } from '../log/inspect.js';
import { Log } from '../log/log.js';
import type { Note } from '../task/note.js';
import { placeOf } from '../task/paths.js';
import { lackOfDisk } from '../task/space.js';
import { removeManifest, writeManifest, type BufferedRun } from './manifest.js';
import { describeBacklog, siblingsOf, Store } from './store.js';

// However short writerRetrySec is, a small source gets into the channel.
const LAST_FILL_MS = 1000;
// A target that has been silent this long may be down, well before any timeout says so.
const SILENCE_MS = 5000;

/** A log after recovery. */
export interface LogState {
  hasFrames: boolean;
  last?: Note;
}

/** Returns how to unlock it. */
export async function lockChannel(store: Store): Promise<() => void> {
  const unlocks: (() => void)[] = [];
  const unlock = (): void => unlocks.splice(0).forEach((one) => one());
  try {
    for (const folder of store.allFolders)
      unlocks.push(
        await lockExclusively(join(folder, 'lock'), `another process has the file channel in ${folder}`),
      );
  } catch (error) {
    unlock();
    throw error;
  }
  return unlock;
}

/** A job's file channel, on the job's own thread: its lock, whose rows it holds, and its logs between transfers. */
export class FileChannel {
  readonly plan: ChannelPlan;
  readonly store: Store;

  private constructor(
    private readonly steps: Steps,
    private readonly checkpoints: JobCheckpoints,
    private readonly unlock: () => void,
  ) {
    this.plan = checkpoints.plan.channel as ChannelPlan;
    this.store = new Store(this.plan);
    const id = this.store.manifest?.id ?? `${hostname()}:${this.plan.dataDirs[0]}`;
    Object.assign(this.plan, this.store.folders, { id });
  }

  /** Locks first, since what the folders hold may change until then. */
  static async open(steps: Steps, checkpoints: JobCheckpoints): Promise<FileChannel> {
    const unlock = await lockChannel(new Store(checkpoints.plan.channel as ChannelPlan));
    return new FileChannel(steps, checkpoints, unlock);
  }

  /** Refuses a backlog that was made for another target or other columns. */
  assertOwn(): void {
    const { store, checkpoints } = this;
    const { fingerprint } = checkpoints.identity;
    const refuse = (other: Store, problem: string): never => {
      const backlog = `the file channel in ${other.folders.dataDirs[0]} has a backlog (${describeBacklog(other.backlog())})`;
      const discard = other === store && !checkpoints.feed ? 'run with --restart' : 'remove that folder';
      const advice = `Or ${discard}, after "datax channel export JOB" if its source no longer has those rows`;
      throw new DataxError('STATE', `${backlog}, ${problem}. ${advice}`);
    };
    if (store.backlog().bytes > 0) {
      const { manifest } = store;
      if (!manifest)
        refuse(store, 'but its manifest is missing or damaged, so it is not known whose it is. Restore that');
      // A feed's rows are finished: only how they are written, and which column is which, can still matter.
      const matters = (part: string): boolean =>
        !checkpoints.feed || /^the (writer's|reader's column$)/.test(part);
      const changed = differences(manifest?.fingerprint ?? {}, fingerprint).filter(matters);
      if (changed.length > 0)
        refuse(store, `and the job has changed since in ${changed.join(', ')}. Undo that to deliver it`);
    }
    for (const other of this.siblings('variables'))
      this.steps.log.warn(
        `A run of this job with other variables has a backlog, in ${other.folders.dataDirs[0]}.`,
      );
    for (const other of this.siblings('target')) {
      const hasSameReader = !differences(other.manifest?.fingerprint ?? {}, fingerprint).some((part) =>
        part.startsWith('the reader'),
      );
      // Several jobs may read one table, but they cannot share a name or a spool's files.
      if (this.steps.environment.config.name ?? (checkpoints.feed && hasSameReader))
        refuse(other, 'for the target that this job had before. Deliver it to that one first');
      this.steps.log.warn(`Rows from this source wait for another target, in ${other.folders.dataDirs[0]}.`);
    }
  }

  /** Looks at the end of each log. Those that `isNeeded` turns down are removed. */
  async recover(isNeeded: (id: number, state: LogState) => boolean): Promise<Map<number, LogState>> {
    const states = new Map<number, LogState>();
    for (const id of this.store.logs()) {
      const place = placeOf(this.plan, id);
      const inspector = new Inspector(place);
      try {
        const { hasFrames, lastNote } = inspector.tail();
        states.set(id, {
          hasFrames,
          last: lastNote === undefined ? undefined : (JSON.parse(lastNote) as Note),
        });
      } finally {
        inspector.close();
      }
      if (isNeeded(id, states.get(id) as LogState)) continue;
      states.delete(id);
      await (await Log.open(place)).destroy();
    }
    return states;
  }

  /** The schemas of the backlog, in order and with repeats. */
  *schemas(): Iterable<Schema> {
    for (const id of this.store.logs()) {
      const inspector = new Inspector(placeOf(this.plan, id));
      try {
        for (const note of inspector.notes()) {
          const { batch } = JSON.parse(note) as Note;
          if (batch) yield batch.schema;
        }
      } finally {
        inspector.close();
      }
    }
  }

  /** Runs before each transfer. */
  async prepare(run?: BufferedRun): Promise<void> {
    const { plan, store, checkpoints } = this;
    const lack = store.backlog().bytes === 0 && lackOfDisk(plan);
    if (lack)
      throw new DataxError(
        'CHANNEL',
        `${lack}, and the file channel has no backlog whose delivery would free some`,
        { outage: true },
      );
    await writeManifest(plan, { id: plan.id, fingerprint: checkpoints.identity.fingerprint, run });
  }

  /**
   * Waits for the target to answer. While it does not, the splits that `plan` gives are read into the channel. Returns
   * whether it came to that.
   */
  reachTarget(plan: () => Promise<Pick<TaskPlan, 'id' | 'split' | 'from'>[]>): Promise<boolean> {
    const { steps, checkpoints } = this;
    const { signal } = steps.environment;
    const contact = async (): Promise<void> => {
      await steps.plugins.writer.connect?.();
      await checkpoints.ledger().get(['contact']);
      // A target may answer and yet be locked. Any other fault is for the real check to find.
      await Promise.resolve(steps.plugins.writer.check?.([])).catch((error: unknown) => {
        if (mayPass(error)) throw error;
      });
    };
    return withStopper(signal, async (stopper) => {
      let filling: Promise<void> | undefined;
      const fill = (): Promise<void> =>
        this.fillAlone(plan, stopper.signal).catch((error: unknown) => {
          if (!stopper.signal.aborted)
            steps.log.warn(`The file channel is not filled further: ${messageOf(error)}`);
        });
      const attempt = (): Promise<void> =>
        contact().catch((error: unknown) => {
          if (mayPass(error)) filling ??= fill();
          throw error;
        });
      const timer = setTimeout(() => void (filling ??= fill()), SILENCE_MS);
      try {
        await steps.run('check', 'writer', () => new Backoff(checkpoints, steps.log, signal).retry(attempt));
        return filling !== undefined;
      } catch (error) {
        if (filling) await settlesWithin(filling, LAST_FILL_MS);
        throw error;
      } finally {
        clearTimeout(timer);
        stopper.abort(new DataxError('INTERRUPTED', 'filling without the target has ended'));
        await filling;
      }
    });
  }

  /** Removes everything but what was set aside. */
  async discard(): Promise<void> {
    // Checkpoints go first, since one without its log would look like damage.
    for (const folder of this.store.allFolders.toReversed()) {
      for (const name of localDisk
        .names(folder)
        .filter((found) => /^(log|checkpoint|done)-|^repaired$/.test(found)))
        rmSync(join(folder, name), { recursive: true, force: true });
      await localDisk.syncFolder(folder);
    }
    removeManifest(this.plan);
  }

  close(): void {
    this.unlock();
    // A job with a new variable each day has a new channel each day.
    for (const folder of this.store.allFolders)
      if (localDisk.exists(folder) && localDisk.names(folder).length === 0) rmdirSync(folder);
  }

  private async fillAlone(
    plan: Parameters<FileChannel['reachTarget']>[0],
    signal: AbortSignal,
  ): Promise<void> {
    const { content, plugins, environment, log } = this.steps;
    log.warn('The target does not answer. Meanwhile the reader fills the file channel.');
    const labelOf = ({ label }: Split, id: number): string =>
      environment.log.secrets.mask(label ?? `task ${id}`);
    const tasks = (await plan()).map((task) => ({
      ...task,
      label: labelOf(task.split, task.id),
      target: null,
    }));
    if (tasks.length === 0) return;
    this.plan.delivers = false;
    try {
      await new Steps(content, plugins, { ...environment, signal }).schedule(tasks);
    } finally {
      this.plan.delivers = true;
      environment.trace.foldTasks();
    }
  }

  private siblings(difference: 'target' | 'variables'): Store[] {
    return siblingsOf(this.plan, this.steps.environment.config, this.checkpoints.identity, difference);
  }
}
