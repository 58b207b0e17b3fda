import { randomBytes, randomUUID } from 'node:crypto';
import { basename, join } from 'node:path';
import { groupBy } from '../../../group-by.js';
import { hashOf } from '../../../hash.js';
import { FolderLedger } from '../../../storage/folder-ledger.js';
import type { ReadSource } from '../../plugin/contract.js';
import {
  DataxError,
  type CheckpointSettings,
  type Entry,
  type TaskContext,
  type WriterCheckpoints,
  type WriterTask,
} from '../../plugin/index.js';
import type { PartitionedOutput } from '../partitions/partitioned-output.js';
import { ledgerFolder } from '../paths.js';
import type { JobFiles } from './job-files.js';
import type { FileTarget, OutputFiles } from './output-files.js';
import { publishAllOrNone, publishRemaining, type Move } from './publish.js';
import type { FileRows } from './row-writer.js';
import { announceMoves, clearAbandoned, newStagingFolder } from './staging.js';

// Each commit makes a file.
const LONGEST_COMMIT_SEC = 60;

/** The name of a `singleFile` while it is held. It is part of the stored layout. */
const JOINED = 'joined';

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
  /** This thread has made the folder where files wait. */
  private hasPrepared = false;
  /** The sets of files that the run writes. Without a ledger, each has the names under which its files wait. */
  private readonly planned = new Map<OutputFiles, string[]>();
  private runId = '';
  private lastStamp = 0;

  constructor(
    private readonly files: JobFiles,
    private readonly partitioned?: PartitionedOutput,
  ) {
    this.held = newStagingFolder(files.root);
  }

  /** It may come before or after `check`, since nothing has been created by then. */
  checkpoint({ job, run }: CheckpointSettings): WriterCheckpoints<FileTarget> {
    const { files } = this;
    const { writeMode } = files.context.options;
    if (!run && writeMode !== 'append') {
      const harm =
        writeMode === 'truncate' ? 'wipe rows that are not read again' : 'fail on what the one before wrote';
      throw new DataxError(
        'CONFIG',
        `writeMode ${writeMode} cannot be used with a spool or a topic: each run would ${harm}. Use append`,
      );
    }
    const own = ledgerFolder(files.root, job);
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
    await this.partitioned?.check();
    // Listing the outputs of a long-lived spool would slow each of its runs.
    if (!this.held && (await files.storage.stat(files.root))?.kind !== 'file') return;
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
    this.hasPrepared = true;
    if (!ledger) await clearAbandoned(files.storage, files.root, files.context.log);
  }

  /** `owners` has each task's set of files. Under checkpoints, a target's path is the start of its files' unique part. */
  async targets(owners: OutputFiles[]): Promise<FileTarget[]> {
    const { ledger, runId } = this;
    const { storage, rows, context } = this.files;
    const { singleFile } = context.options;
    const waitsUnread = !ledger && !singleFile && !this.partitioned && context.isVerified === false;
    const targets: FileTarget[] = [];
    for (const [files, tasks] of groupBy([...owners.entries()], ([task, owner]) => [owner, task])) {
      const { table } = files;
      const held = this.heldFor(files);
      const isPart = singleFile && (tasks.length > 1 || ledger !== undefined);
      if (isPart) rows.assertJoinable();
      if (table !== undefined && this.hasPrepared) await storage.makeFolder(held);
      const newName = (): string => files.nameWith(randomUUID().replaceAll('-', '_'));
      const names = ledger ? [] : tasks.map(() => (singleFile && !isPart ? JOINED : newName()));
      this.planned.set(files, names);
      for (const [index, task] of tasks.entries()) {
        const path = ledger
          ? runId && `${runId}_${String(task).padStart(6, '0')}_`
          : join(held, names[index]);
        targets[task] = { path, isPart, ...(table !== undefined && { table }) };
        if (waitsUnread) targets[task].destination = join(files.folder, names[index]);
      }
    }
    return targets;
  }

  async open(task: TaskContext, target: FileTarget): Promise<WriterTask> {
    const { ledger, held, partitioned } = this;
    const files = this.files.of(target.table);
    if (partitioned && ledger) {
      const newName = (): string => files.nameWith(target.path + this.stamp());
      return partitioned.openCommitting(files, task, this.heldFor(files), ledger, newName);
    }
    if (partitioned) return partitioned.open(files, task, target.path);
    if (!held && target.table !== undefined) await this.files.makeFolder(files.folder);
    if (ledger) return this.openCommitting(files, task, target, ledger);
    const name = files.context.options.singleFile ? files.singleName : basename(target.path);
    return files.rows.writeTo(await files.create(target, name), task, target);
  }

  private openCommitting(
    files: OutputFiles,
    task: TaskContext,
    { path: prefix, isPart, expected }: FileTarget,
    ledger: FolderLedger,
  ): WriterTask {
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
          join(this.heldFor(files), each.name),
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
    const { storage } = files;
    const { singleFile, writeMode } = files.context.options;
    const parts = [];
    for (const own of this.planned.keys()) parts.push(await this.toPublish(own));
    const sets = parts.flatMap((part) => part.sets);
    const moves = parts.flatMap((part) => part.moves);

    const published = new Set(moves.map(([, to]) => to));
    const isNew = ({ path }: Entry): boolean =>
      published.has(path) ||
      (!singleFile && ledger !== undefined && basename(path).includes(`__${this.runId}_`));
    const existing = await files.existing(sets);
    const earlier = existing.filter((entry) => !isNew(entry));
    files.refuseConflict(ledger ? earlier : existing);
    // The folder of a table or a partition appears only with its files.
    for (const { folder } of sets) await (this.partitioned ?? files).makeFolder(folder);
    // Here a rerun would not replace the files that a kill had left in view.
    const mayRepeat = writeMode === 'append' || this.partitioned !== undefined;
    if (!ledger && mayRepeat && moves.length > 1) await announceMoves(storage, held, moves);
    await (ledger ? publishRemaining : publishAllOrNone)(files, moves, existing);
    for (const folder of new Set(sets.map((own) => own.folder))) await storage.syncFolder(folder);
    if (writeMode === 'truncate') for (const { path } of earlier) await storage.remove(path);
  }

  /** Where a set's rows lie: in the files that wait for `post`, or else in those that are in view. */
  async pathsOf(files: OutputFiles, readSource?: ReadSource): Promise<string[]> {
    const { partitioned } = this;
    if (!this.held || !this.planned.has(files)) {
      const inView =
        partitioned && readSource
          ? partitioned.existingFor(files, readSource)
          : (partitioned ?? this.files).existing([files]);
      return (await inView).map(({ path }) => path);
    }
    const moves = partitioned
      ? [...(await this.partitionMoves(files, partitioned)).values()].flat()
      : await this.complete(files);
    return moves.map(([from]) => from);
  }

  /** Only what a ledger knows of outlasts the run. */
  async destroy(): Promise<void> {
    if (this.hasPrepared && !this.ledger) await this.clearHeld();
  }

  /** Where a set's files go once they are written. Each table has a folder of its own there. */
  private heldFor({ table, folder }: OutputFiles): string {
    if (!this.held) return folder;
    return table === undefined ? this.held : join(this.held, hashOf(table));
  }

  /** By partition, the moves that bring a set's files into view. */
  private async partitionMoves(
    files: OutputFiles,
    partitioned: PartitionedOutput,
  ): Promise<Map<string, Move[]>> {
    const { ledger } = this;
    const held = this.heldFor(files);
    if (!ledger) {
      const folders = (this.planned.get(files) ?? []).map((name) => join(held, name));
      return partitioned.movesOfTasks(files, folders);
    }
    await this.catchUp(held, ledger);
    return partitioned.movesOfRun(files, held, `${files.context.options.fileName}__${this.runId}_`);
  }

  /** The partitions of a set that the run has written, or else the set itself, and the moves that are left to make. */
  private async toPublish(files: OutputFiles): Promise<{ sets: OutputFiles[]; moves: Move[] }> {
    const { partitioned, ledger } = this;
    if (!partitioned) return { sets: [files], moves: await this.complete(files) };
    const moves = await this.partitionMoves(files, partitioned);
    const waiting = [...moves.keys()];
    const list = join(this.heldFor(files), `partitions-${this.runId}`);
    const written = ledger ? await partitioned.remember(waiting, list, ledger) : waiting;
    return { sets: await partitioned.setsFor(files, written), moves: [...moves.values()].flat() };
  }

  /** Joins the parts of a single file unless that is done. Returns the moves that bring the set's files into view. */
  private async complete(files: OutputFiles): Promise<Move[]> {
    const { ledger, planned } = this;
    const held = this.heldFor(files);
    const names = ledger ? await this.committedNames(files, ledger) : (planned.get(files) ?? []);
    if (!files.context.options.singleFile)
      return names.map((name) => [join(held, name), join(files.folder, name)]);
    if (names[0] !== JOINED) await this.joinParts(files, held, names);
    planned.set(files, [JOINED]);
    return [[join(held, JOINED), files.singlePath]];
  }

  private async committedNames(files: OutputFiles, ledger: FolderLedger): Promise<string[]> {
    const { storage } = files;
    const { singleFile, fileName } = files.context.options;
    const held = this.heldFor(files);
    await this.catchUp(held, ledger);
    const prefix = singleFile ? `${this.runId}_` : `${fileName}__${this.runId}_`;
    return (await storage.names(held)).filter((name) => name.startsWith(prefix)).sort();
  }

  private async catchUp(held: string, ledger: FolderLedger): Promise<void> {
    if (!(await this.files.storage.stat(held)))
      throw new DataxError('STATE', `${held} was removed with the run's rows. Run with --restart`);
    // Other threads' commits are rolled forward by reading the ledger.
    await ledger.get([]);
  }

  private async joinParts(files: OutputFiles, held: string, names: string[]): Promise<void> {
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

  private async clearHeld(): Promise<void> {
    if (this.held) await this.files.storage.remove(this.held);
  }

  /** Unique, and in the order of time. */
  private stamp(): string {
    this.lastStamp = Math.max(Date.now(), this.lastStamp + 1);
    return `${this.lastStamp.toString(16).padStart(12, '0')}_${randomBytes(6).toString('hex')}`;
  }
}
