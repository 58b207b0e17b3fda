import { createHash, randomBytes } from 'node:crypto';
import { basename, join } from 'node:path';
import { FolderLedger } from '../../../storage/folder-ledger.js';
import {
  DataxError,
  type CheckpointSettings,
  type Storage,
  type TaskContext,
  type WriterCheckpoints,
  type WriterTask,
} from '../../plugin/index.js';
import { ledgerFolder } from '../paths.js';
import { conflictWith, type FileTarget, type OutputFiles } from './output-files.js';
import type { FileRows } from './row-writer.js';
import type { Output } from './staged-output.js';

// Each commit makes a file.
const LONGEST_COMMIT_SEC = 60;

interface OpenFile {
  staged: string;
  name: string;
  rows: FileRows;
}

/**
 * Under checkpoints: each commit is a file, which the ledger moves into view. If the files replace others, they
 * are held in a hidden folder until `post`.
 */
export class CommittedOutput implements Output {
  private readonly ledger: FolderLedger;
  private readonly held?: string;
  private runId = '';
  private lastStamp = 0;

  constructor(
    private readonly files: OutputFiles,
    private readonly settings: CheckpointSettings,
  ) {
    const { writeMode } = files.context.options;
    const { job, run } = settings;
    if (!run && writeMode !== 'append') {
      const harm =
        writeMode === 'truncate' ? 'wipe rows whose files are gone' : 'fail on what the one before wrote';
      throw new DataxError(
        'CONFIG',
        `writeMode ${writeMode} cannot be used with a spool: each run would ${harm}. Use append`,
      );
    }
    const own = ledgerFolder(files.folder, job);
    this.ledger = new FolderLedger(files.storage, own);
    if (run && writeMode !== 'append') this.held = join(own, `held-${run.slot}`);
  }

  get checkpoints(): WriterCheckpoints<FileTarget> {
    return {
      ledger: () => this.ledger,
      usesStateFolder: this.files.storage.usesStateFolder,
      longestCommitSec: LONGEST_COMMIT_SEC,
      beginRun: (id) => void (this.runId = id),
      endRun: () => this.clearHeld(),
    };
  }

  async check(): Promise<void> {
    const { storage, folder } = this.files;
    // Listing the outputs of a long-lived spool would slow each of its runs.
    if (this.held || (await storage.stat(folder))?.kind === 'file') await this.files.existing();
  }

  /** A resumed run leaves this out, and so does not conflict with its own files. */
  async prepare(): Promise<void> {
    if (!this.held) return;
    const { storage } = this.files;
    this.files.refuseConflict(await this.files.existing());
    await this.clearHeld();
    await storage.makeFolder(this.held);
  }

  /** A target's path is the start of its files' unique part. */
  targets(count: number): FileTarget[] {
    const isPart = this.files.context.options.singleFile;
    if (isPart) this.files.rows.assertJoinable();
    const pathOf = (task: number): string => this.runId && `${this.runId}_${String(task).padStart(6, '0')}_`;
    return Array.from({ length: count }, (_, task) => ({ path: pathOf(task), isPart }));
  }

  open(task: TaskContext, { path: prefix, isPart, expected }: FileTarget): WriterTask {
    const { files, ledger } = this;
    let current: OpenFile | undefined;
    // A commit has several files if the format keeps one schema in each, and the rows have several.
    let closed: OpenFile[] = [];
    // As without checkpoints, a split with no rows leaves an empty file.
    let owesFile = this.settings.run !== undefined;
    const create = async (): Promise<OpenFile> => {
      owesFile = false;
      const [staged, name] = [ledger.stagingPath(), files.nameWith(prefix + this.stamp())];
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
        [current, closed] = [undefined, []];
        file ??= owesFile ? await create() : undefined;
        if (!file) return ledger.change(changes);
        await file.rows.close();
        // Parts are joined in the order of their names, which must not depend on a clock.
        const name = isPart ? prefix + String(changes[0].revision).padStart(12, '0') : file.name;
        const moves = [...earlier, { ...file, name }].map((each): [string, string] => [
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

  /** It can be repeated from any point. */
  async post(): Promise<void> {
    const { files, held, runId } = this;
    if (!held) return;
    const { storage, folder, singleName } = files;
    const { singleFile, fileName } = files.context.options;
    const ownPrefix = singleFile ? `${runId}_` : `${fileName}__${runId}_`;
    if (!(await storage.stat(held)))
      throw new DataxError('STATE', `${held} was removed with the run's rows. Run with --restart`);
    // Other threads' commits are rolled forward by reading the ledger.
    await this.ledger.get([]);
    const names = (await storage.names(held)).filter((name) => name.startsWith(ownPrefix)).sort();
    const isNew = (name: string): boolean => (singleFile ? name === singleName : name.startsWith(ownPrefix));
    const earlier = (await files.existing()).filter(({ path }) => !isNew(basename(path)));
    files.refuseConflict(earlier);
    if (singleFile) await this.publishSingle(held, names);
    else for (const name of names) await storage.rename(join(held, name), join(folder, name));
    await storage.syncFolder(folder);
    for (const { path } of earlier) await storage.remove(path);
  }

  private async publishSingle(held: string, parts: string[]): Promise<void> {
    const { files } = this;
    const { storage, singlePath } = files;
    // Once `complete` is there, a missing `joined` means that the file in view is this run's.
    const [joined, complete] = [join(held, 'joined'), join(held, 'complete')];
    if (!(await storage.stat(complete))) {
      await files.join(
        parts.map((name) => join(held, name)),
        joined,
      );
      await storage.syncFolder(held);
      await (await storage.create(complete)).close();
      await storage.syncFolder(held);
    } else if (!(await storage.stat(joined))) return;
    if (files.context.options.writeMode === 'truncate')
      return void (await storage.rename(joined, singlePath));
    if (await storage.renameExclusively(joined, singlePath)) return;
    // A crash in the middle of that move leaves the file under both names.
    if ((await digestOf(storage, joined)) !== (await digestOf(storage, singlePath)))
      throw conflictWith(singlePath);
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

async function digestOf(storage: Storage, path: string): Promise<string> {
  const hash = createHash('sha256');
  const size = (await storage.stat(path))?.size;
  if (size) for await (const chunk of storage.read(path, 0, size)) hash.update(chunk);
  return hash.digest('hex');
}
