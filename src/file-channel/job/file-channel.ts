import { readFileSync, rmdirSync, rmSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { channelPlanOf, type ChannelPlan } from '../channel-plan.js';
import { DataxError, toFailure } from '../../errors.js';
import type { Schema } from '../../record/column.js';
import type { Steps } from '../../engine/steps/steps.js';
import { localDisk } from '../log/disk.js';
import { Inspector } from '../log/inspect.js';
import { Log } from '../log/log.js';
import type { Note } from '../task/note.js';
import { lossesOf, placeOf } from '../task/paths.js';
import { lackOfDisk } from '../task/space.js';
import { removeManifest, writeManifest, type BufferedRun } from './manifest.js';
import { describeBacklog, lockChannel, Store } from './store.js';

/** A log after recovery. */
export interface LogState {
  hasFrames: boolean;
  last?: Note;
}

/** A job's file channel, on the job's own thread: its lock, its manifest, and its logs between transfers. */
export class FileChannel {
  readonly plan: ChannelPlan;
  readonly store: Store;

  private constructor(
    readonly steps: Steps,
    private readonly unlock: () => void,
  ) {
    const configured = channelPlanOf(steps);
    this.store = new Store(configured);
    const id = this.store.manifest?.id ?? `${hostname()}:${configured.dataDirs[0]}`;
    this.plan = { ...configured, ...this.store.folders, id };
  }

  /** Locks first, since what the folders hold may change until then. */
  static async open(steps: Steps): Promise<FileChannel> {
    return new FileChannel(steps, await lockChannel(new Store(channelPlanOf(steps))));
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
    const { plan, store, steps } = this;
    const lack = store.backlog().bytes === 0 && lackOfDisk(plan);
    if (lack)
      throw new DataxError(
        'CHANNEL',
        `${lack}, and the file channel has no backlog whose delivery would free some`,
        { outage: true },
      );
    await writeManifest(plan, { id: plan.id, fingerprint: steps.identity.fingerprint, run });
  }

  /** Fails once after rows were left out, when all the others are delivered. */
  reportLosses(): void {
    const path = lossesOf(this.plan);
    if (!localDisk.exists(path)) return;
    const sources = [...new Set(readFileSync(path, 'utf8').split('\n').filter(Boolean))].join(', ');
    rmSync(path);
    throw new DataxError(
      'CHANNEL',
      `the rows of ${sources} that a repair took out of the file channel are lost, since their source is gone. All other rows are written, and the next run goes on without them`,
    );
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

  /** The job's error, saying what is left to deliver. */
  explain(error: unknown): unknown {
    const backlog = this.store.backlog();
    const { code, message } = toFailure(error);
    const [folder] = this.plan.dataDirs;
    if (backlog.bytes === 0 || message.includes(folder)) return error;
    const note = `The file channel in ${folder} keeps a backlog of ${describeBacklog(backlog)}, which the next run delivers first.`;
    const advice =
      code === 'DIRTY_LIMIT'
        ? ' Correcting the source does not change it: raise errorLimit, or run with --restart.'
        : '';
    return new DataxError(code, `${message}\n${note}${advice}`);
  }

  /** Adds what is left to the job's report. */
  close(): void {
    const { trace } = this.steps.environment;
    const { rows, bytes } = this.store.backlog();
    trace.backlog = { rows: rows + (trace.backlog?.rows ?? 0), bytes: bytes + (trace.backlog?.bytes ?? 0) };
    this.unlock();
    // A job with a new variable each day has a new channel each day.
    for (const folder of this.store.allFolders)
      if (localDisk.exists(folder) && localDisk.names(folder).length === 0) rmdirSync(folder);
  }
}
