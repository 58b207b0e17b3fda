import * as fs from 'node:fs';
import { copyFile, open, rm, utimes, type FileHandle } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { DataxError, messageOf } from '../errors.js';
import { syncPath } from './durable.js';
import type { ByteSink, Chunks, Entry, Storage } from './storage.js';

// Many reads want only a file's header.
const FIRST_CHUNK_BYTES = 1 << 16;
const CHUNK_BYTES = 1 << 20;
const SYNC_EVERY_BYTES = 1 << 24;

const readAt = promisify(fs.read);

// Short calls are made on this thread: a trip through the thread pool takes ten times as long as they do.
export const localStorage: Storage = {
  stat: (path) => now(() => entryAt(path)),
  realPath: (path) => now(() => realPath(path)),
  list: (folder) => now(() => fs.readdirSync(folder).flatMap((name) => entryAt(join(folder, name)) ?? [])),
  names: async (folder) => (await unless('ENOENT', () => fs.readdirSync(folder))) ?? [],
  read,
  readText: (path) => unless('ENOENT', () => fs.readFileSync(path, 'utf8')),
  create,
  createText: (path, text) => succeedsUnless('EEXIST', () => fs.writeFileSync(path, text, { flag: 'wx' })),
  appendText: (path, text) =>
    succeedsUnless('ENOENT', () => {
      const file = fs.openSync(path, fs.constants.O_WRONLY | fs.constants.O_APPEND);
      try {
        fs.writeFileSync(file, text);
      } finally {
        fs.closeSync(file);
      }
    }),
  makeFolder: (path) => now(() => void fs.mkdirSync(path, { recursive: true })),
  async rename(from, to) {
    try {
      fs.renameSync(from, to);
    } catch (error) {
      if (codeOf(error) === 'ENOENT' && !fs.existsSync(from)) return false;
      if (codeOf(error) !== 'EXDEV') throw error;
      await moveToOtherDisk(from, to);
    }
    return true;
  },
  renameExclusively: (from, to) =>
    succeedsUnless('EEXIST', () => {
      fs.linkSync(from, to);
      fs.unlinkSync(from);
    }),
  syncFolder: syncPath,
  remove: (path) =>
    unless('ENOENT', () => fs.unlinkSync(path)).catch(() => rm(path, { recursive: true, force: true })),
};

function now<T>(work: () => T): Promise<T> {
  return new Promise((resolve) => resolve(work()));
}

function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code;
}

function unless<T>(code: string, work: () => T): Promise<T | undefined> {
  return now(work).catch((error: unknown) => {
    if (codeOf(error) === code) return undefined;
    throw error;
  });
}

async function succeedsUnless(code: string, work: () => void): Promise<boolean> {
  return (await unless(code, () => (work(), true))) ?? false;
}

function entryAt(path: string): Entry | undefined {
  const own = fs.lstatSync(path, { throwIfNoEntry: false });
  const isLink = own?.isSymbolicLink();
  const stats = isLink ? fs.statSync(path, { throwIfNoEntry: false }) : own;
  if (!stats) return undefined;
  const kind = stats.isFile() ? 'file' : stats.isDirectory() ? 'folder' : 'other';
  return { path, kind, isLink, size: stats.size, modifiedMs: stats.mtimeMs };
}

function realPath(path: string): string {
  return fs.existsSync(path) ? fs.realpathSync(path) : join(realPath(dirname(path)), basename(path));
}

async function create(path: string, like?: string): Promise<ByteSink> {
  const model = like === undefined ? undefined : fs.statSync(like, { throwIfNoEntry: false });
  const file = await open(path, 'wx', model ? model.mode & 0o600 : 0o666);
  try {
    if (model) await copyPermissions(model, file);
  } catch (error) {
    await file.close();
    throw error;
  }
  return new FileSink(path, file);
}

/** Only root can keep another user as the owner. A group that cannot be kept passes no rights to ours. */
async function copyPermissions({ mode, uid, gid }: fs.Stats, file: FileHandle): Promise<void> {
  await file.chown(uid, gid).catch(() => file.chown(-1, gid).catch(() => {}));
  const own = await file.stat();
  const wanted = mode & (own.gid === gid ? 0o777 : 0o707);
  // A file system without modes shows the same one for every file, and may refuse to set it.
  if ((own.mode & 0o777) !== wanted) await file.chmod(wanted);
}

async function moveToOtherDisk(from: string, to: string): Promise<void> {
  const copy = join(dirname(to), `.datax-copy-${process.pid}-${Math.random().toString(36).slice(2)}`);
  const { atime, mtime } = fs.statSync(from);
  await copyFile(from, copy);
  await utimes(copy, atime, mtime);
  await syncPath(copy);
  fs.renameSync(copy, to);
  await syncPath(dirname(to));
  fs.unlinkSync(from);
}

async function* read(path: string, start: number, end: number): Chunks {
  const file = fs.openSync(path, 'r');
  try {
    let buffer = Buffer.allocUnsafe(Math.min(FIRST_CHUNK_BYTES, end - start));
    for (let at = start; at < end;) {
      const wanted = Math.min(at === start ? FIRST_CHUNK_BYTES : CHUNK_BYTES, end - at);
      if (buffer.length < wanted) buffer = Buffer.allocUnsafeSlow(wanted);
      const bytesRead =
        at === start
          ? fs.readSync(file, buffer, 0, wanted, at)
          : (await readAt(file, buffer, 0, wanted, at)).bytesRead;
      if (bytesRead === 0) throw new DataxError('IO', 'the file became shorter while the job ran');
      at += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    fs.closeSync(file);
  }
}

/** Syncs in the background as it goes, so that `close` has little left to wait for. */
class FileSink implements ByteSink {
  private unsynced = 0;
  private syncing?: Promise<void>;

  constructor(
    private readonly path: string,
    private readonly file: FileHandle,
  ) {}

  write(bytes: Buffer): Promise<void> {
    return this.attempt(async () => {
      for (let at = 0; at < bytes.length;) at += (await this.file.write(bytes, at)).bytesWritten;
      this.unsynced += bytes.length;
      if (this.unsynced < SYNC_EVERY_BYTES || this.syncing) return;
      this.unsynced = 0;
      // The kernel reports a failed sync only once, so a rejected promise stays here for `close`.
      this.syncing = this.file.datasync().then(() => (this.syncing = undefined));
      this.syncing.catch(() => {});
    });
  }

  close(): Promise<void> {
    return this.attempt(async () => {
      await this.syncing;
      await this.file.sync();
      await this.file.close();
    });
  }

  abort(): Promise<void> {
    return this.file.close();
  }

  private attempt(work: () => Promise<void>): Promise<void> {
    return work().catch((error: unknown) => {
      throw new DataxError('IO', `cannot write ${this.path}: ${messageOf(error)}`);
    });
  }
}
