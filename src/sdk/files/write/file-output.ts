import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { basename, join } from 'node:path';
import { FolderLedger } from '../../../storage/folder-ledger.js';
import {
  DataxError,
  type CheckpointSettings,
  type Entry,
  type Storage,
  type TaskContext,
  type WriterCheckpoints,
  type WriterTask,
} from '../../plugin/index.js';
import { ledgerFolder } from '../paths.js';
import { conflictWith, type FileTarget, type OutputFiles } from './output-files.js';
import type { FileRows } from './row-writer.js';
import { clearAbandoned, newStagingFolder } from './staging.js';

// Each commit makes a file.
const LONGEST_COMMIT_SEC = 60;

/** The name of a `singleFile` while it is held. It is part of the stored layout. */
const JOINED = 'joined';

type Move = [from: string, to: string];

interface OpenFile {
  staged: string;
  name: string;
  rows: FileRows;
}

/**
 * Brings a job's files into view. They wait in a hidden folder until `post`, and then replace the earlier ones. Without
 * checkpoints that folder is the run's own, and goes with it. With them, each commit is a file that the ledger moves to
 * a folder that outlasts a crash, or straight into view if the job only appends.
 */
export class FileOutput {
  /** Where files wait until `post`, if they do. */
  private held?: string;
  /** Set under checkpoints. */
  private ledger?: FolderLedger;
  private isSpooled = false;
  /** Without a ledger, the names of the tasks' files. It is set once this thread has made the folder for them. */
  private planned?: string[];
  private runId = '';
  private lastStamp = 0;

  constructor(private readonly files: OutputFiles) {
    this.held = newStagingFolder(files.folder);
  }

  /** It may come before or after `check`, since nothing has been created by then. */
  checkpoint({ job, run }: CheckpointSettings): WriterCheckpoints<FileTarget> {
    const { files } = this;
    const { writeMode } = files.context.options;
    if (!run && writeMode !== 'append') {
      const harm =
        writeMode === 'truncate' ? 'wipe rows whose files are gone' : 'fail on what the one before wrote';
      throw new DataxError(
        'CONFIG',
        `writeMode ${writeMode} cannot be used with a spool: each run would ${harm}. Use append`,
      );
    }
    const own = ledgerFolder(files.folder, job);
    const ledger = (this.ledger = new FolderLedger(files.storage, own));
    this.held = run && writeMode !== 'append' ? join(own, `held-${run.slot}`) : undefined;
    this.isSpooled = !run;
    return {
      ledger: () => ledger,
      usesStateFolder: this.files.storage.usesStateFolder,
      commit: { seconds: LONGEST_COMMIT_SEC },
      beginRun: (id) => void (this.runId = id),
      endRun: () => this.clearHeld(),
    };
  }

  async check(): Promise<void> {
    const { files } = this;
    // Listing the outputs of a long-lived spool would slow each of its runs.
    if (!this.held && (await files.storage.stat(files.folder))?.kind !== 'file') return;
    const existing = await files.existing();
    // A resumed run may meet its own files, so under checkpoints this waits for `prepare`, which it leaves out.
    if (!this.ledger) files.refuseConflict(existing);
  }

  async prepare(): Promise<void> {
    const { files, held, ledger } = this;
    if (!held) return;
    if (ledger) {
      files.refuseConflict(await files.existing());
      await this.clearHeld();
    }
    await files.storage.makeFolder(held);
    if (ledger) return;
    this.planned = [];
    await clearAbandoned(files.storage, files.folder, files.context.log);
  }

  /** Under checkpoints, a target's path is the start of its files' unique part. */
  targets(count: number): FileTarget[] {
    const { files, held = '', ledger, runId } = this;
    const { singleFile } = files.context.options;
    const isPart = singleFile && (count > 1 || ledger !== undefined);
    if (isPart) files.rows.assertJoinable();
    const tasks = Array.from({ length: count }, (_, task) => String(task).padStart(6, '0'));
    if (ledger) return tasks.map((task) => ({ path: runId && `${runId}_${task}_`, isPart }));
    const newName = (): string => files.nameWith(randomUUID().replaceAll('-', '_'));
    this.planned = tasks.map(() => (singleFile && !isPart ? JOINED : newName()));
    return this.planned.map((name) => ({ path: join(held, name), isPart }));
  }

  async open(task: TaskContext, target: FileTarget): Promise<WriterTask> {
    const { files, ledger } = this;
    if (ledger) return this.openCommitting(task, target, ledger);
    const name = files.context.options.singleFile ? files.singleName : basename(target.path);
    return files.rows.writeTo(await files.create(target, name), task, target);
  }

  private openCommitting(
    task: TaskContext,
    { path: prefix, isPart, expected }: FileTarget,
    ledger: FolderLedger,
  ): WriterTask {
    const { files } = this;
    let current: OpenFile | undefined;
    // A commit has several files if the format keeps one schema in each, and the rows have several.
    let closed: OpenFile[] = [];
    // As without checkpoints, a split with no rows leaves an empty file.
    let owesFile = !this.isSpooled;
    const create = async (): Promise<OpenFile> => {
      owesFile = false;
      const staged = ledger.stagingPath();
      const name = files.nameWith(prefix + this.stamp());
      return {
        staged,
        name,
        rows: files.rows.writeTo(await files.create({ path: staged, isPart }, name), task, {
          isPart,
          expected,
        }),
      };
    };
    const discard = async (): Promise<void> => {
      for (const { staged } of closed) await files.storage.remove(staged);
      if (!current) return;
      await Promise.allSettled([current.rows.abort()]);
      await files.storage.remove(current.staged);
    };
    return {
      write: async (batch) => {
        if (!isPart && current?.rows.takes(batch.schema) === false) {
          await current.rows.close();
          closed.push(current);
          current = undefined;
        }
        await (current ??= await create()).rows.write(batch);
      },
      commit: async (changes) => {
        let file = current;
        const earlier = closed;
        current = undefined;
        closed = [];
        file ??= owesFile ? await create() : undefined;
        if (!file) return ledger.change(changes);
        await file.rows.close();
        // Parts are joined in the order of their names, which must not depend on a clock.
        const name = isPart ? prefix + String(changes[0].revision).padStart(12, '0') : file.name;
        const moves = [...earlier, { ...file, name }].map((each): Move => [
          each.staged,
          join(this.held ?? files.folder, each.name),
        ]);
        const committed = await ledger.change(changes, moves);
        if (!committed) for (const [staged] of moves) await files.storage.remove(staged);
        return committed;
      },
      close: discard,
      abort: discard,
    };
  }

  /** Under checkpoints, it can be repeated from any point. */
  async post(): Promise<void> {
    const { files, held, ledger } = this;
    if (!held) return;
    const { storage, folder, singleName } = files;
    const { singleFile, writeMode } = files.context.options;
    const names = ledger ? await this.committedNames(held, ledger) : (this.planned ?? []);
    if (singleFile && names[0] !== JOINED) await this.joinParts(held, names);

    const isNew = ({ path }: Entry): boolean =>
      singleFile
        ? basename(path) === singleName
        : ledger !== undefined && basename(path).startsWith(this.ownPrefix);
    const existing = await files.existing();
    const earlier = existing.filter((entry) => !isNew(entry));
    files.refuseConflict(ledger ? earlier : existing);
    const moves = (singleFile ? [JOINED] : names).map((name): Move => [
      join(held, name),
      join(folder, singleFile ? singleName : name),
    ]);
    await (ledger ? this.publishRemaining(moves) : this.publishAllOrNone(moves));
    await storage.syncFolder(folder);
    if (writeMode === 'truncate') for (const { path } of earlier) await storage.remove(path);
  }

  /** Only what a ledger knows of outlasts the run. */
  async destroy(): Promise<void> {
    if (this.planned) await this.clearHeld();
  }

  /** What the names of this run's committed files start with. */
  private get ownPrefix(): string {
    const { singleFile, fileName } = this.files.context.options;
    return singleFile ? `${this.runId}_` : `${fileName}__${this.runId}_`;
  }

  private async committedNames(held: string, ledger: FolderLedger): Promise<string[]> {
    const { storage } = this.files;
    if (!(await storage.stat(held)))
      throw new DataxError('STATE', `${held} was removed with the run's rows. Run with --restart`);
    // Other threads' commits are rolled forward by reading the ledger.
    await ledger.get([]);
    return (await storage.names(held)).filter((name) => name.startsWith(this.ownPrefix)).sort();
  }

  private async joinParts(held: string, names: string[]): Promise<void> {
    const { files } = this;
    const { storage } = files;
    const parts = names.map((name) => join(held, name));
    if (!this.ledger) return files.join(parts, join(held, JOINED), (part) => storage.remove(part));
    // Once this marker is there, a missing joined file means that the one in view is this run's.
    const complete = join(held, 'complete');
    if (await storage.stat(complete)) return;
    await files.join(parts, join(held, JOINED));
    await storage.syncFolder(held);
    await (await storage.create(complete)).close();
    await storage.syncFolder(held);
  }

  /** If one file cannot be moved, the others are taken back, since no later run would finish the work. */
  private async publishAllOrNone(moves: Move[]): Promise<void> {
    const { storage, context } = this.files;
    context.signal.throwIfAborted();
    const published: string[] = [];
    try {
      for (const [from, to] of moves) {
        if (!(await storage.rename(from, to)))
          throw new DataxError('IO', `${from} was removed while the job ran`);
        published.push(to);
      }
    } catch (error) {
      await Promise.allSettled(published.map((path) => storage.remove(path)));
      throw error;
    }
  }

  /** A file that is missing was moved by an earlier attempt. */
  private async publishRemaining(moves: Move[]): Promise<void> {
    const { storage, context } = this.files;
    const { singleFile, writeMode } = context.options;
    for (const [from, to] of moves) {
      if (singleFile && !(await storage.stat(from))) continue;
      if (!singleFile || writeMode === 'truncate') await storage.rename(from, to);
      // A crash in the middle of an exclusive move leaves the file under both names.
      else if (!(await storage.renameExclusively(from, to)) && !(await haveSameBytes(storage, from, to)))
        throw conflictWith(to);
    }
  }

  private async clearHeld(): Promise<void> {
    if (this.held) await this.files.storage.remove(this.held);
  }

  /** Unique, and in the order of time. */
  private stamp(): string {
    this.lastStamp = Math.max(Date.now(), this.lastStamp + 1);
    return `${this.lastStamp.toString(16).padStart(12, '0')}_${randomBytes(6).toString('hex')}`;
  }
}

async function haveSameBytes(storage: Storage, path: string, other: string): Promise<boolean> {
  return (await digestOf(storage, path)) === (await digestOf(storage, other));
}

async function digestOf(storage: Storage, path: string): Promise<string> {
  const hash = createHash('sha256');
  const size = (await storage.stat(path))?.size;
  if (size) for await (const chunk of storage.read(path, 0, size)) hash.update(chunk);
  return hash.digest('hex');
}
