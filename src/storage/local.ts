import * as fs from 'node:fs';
import { copyFile, open, rm, utimes, type FileHandle } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { DataxError, messageOf } from '../errors.js';
import { syncPath } from './durable.js';
import { decodeName, osPath } from './file-names.js';
import { isOpenForWriting } from './open-files.js';
import {
  CHANGED_FILE,
  DANGLING_LINK,
  type ByteSink,
  type Chunks,
  type Entry,
  type Storage,
} from './storage.js';

// Many reads want only a file's header.
const FIRST_CHUNK_BYTES = 1 << 16;
const CHUNK_BYTES = 1 << 20;
const SYNC_EVERY_BYTES = 1 << 24;

/** A format that seeks makes many short reads, whose buffers would pile up between garbage collections. */
const spareChunks: Buffer<ArrayBuffer>[] = [];

const readAt = promisify(fs.read);

// Short calls are made on this thread: a trip through the thread pool takes ten times as long as they do.
export const localStorage: Storage = {
  stat: (path) => now(() => entryAt(path)),
  realPath: (path) => now(() => realPath(path)),
  list: (folder) => now(() => namesIn(folder).flatMap((name) => listedAt(join(folder, name)) ?? [])),
  names: async (folder) => (await unless('ENOENT', () => namesIn(folder))) ?? [],
  isBeingWritten: (path) => now(() => isOpenForWriting(path)),
  read,
  readText: (path) => unless('ENOENT', () => fs.readFileSync(osPath(path), 'utf8')),
  create,
  createText: (path, text) =>
    succeedsUnless('EEXIST', () => fs.writeFileSync(osPath(path), text, { flag: 'wx' })),
  appendText: (path, text) =>
    succeedsUnless('ENOENT', () => {
      const file = fs.openSync(osPath(path), fs.constants.O_WRONLY | fs.constants.O_APPEND);
      try {
        fs.writeFileSync(file, text);
      } finally {
        fs.closeSync(file);
      }
    }),
  makeFolder: (path) => now(() => void fs.mkdirSync(osPath(path), { recursive: true })),
  async rename(from, to) {
    try {
      fs.renameSync(osPath(from), osPath(to));
    } catch (error) {
      if (codeOf(error) === 'ENOENT' && !fs.existsSync(osPath(from))) return false;
      if (codeOf(error) !== 'EXDEV') throw error;
      await moveToOtherDisk(from, to);
    }
    return true;
  },
  renameExclusively: (from, to) =>
    succeedsUnless('EEXIST', () => {
      fs.linkSync(osPath(from), osPath(to));
      fs.unlinkSync(osPath(from));
    }),
  syncFolder: (path) => syncPath(osPath(path)),
  remove: (path) =>
    unless('ENOENT', () => fs.unlinkSync(osPath(path))).catch(() =>
      rm(osPath(path), { recursive: true, force: true }),
    ),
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
  const succeeded = await unless(code, () => {
    work();
    return true;
  });
  return succeeded ?? false;
}

function entryAt(path: string): Entry | undefined {
  const own = fs.lstatSync(osPath(path), { throwIfNoEntry: false });
  const isLink = own?.isSymbolicLink();
  const stats = isLink ? fs.statSync(osPath(path), { throwIfNoEntry: false }) : own;
  if (!stats) return undefined;
  const kind = stats.isFile() ? 'file' : stats.isDirectory() ? 'folder' : 'other';
  return { path, kind, isLink, size: stats.size, modifiedMs: stats.mtimeMs, stamp: stampOf(stats) };
}

/** A name's entry in a listing. Undefined only if the file has gone since its folder was read. */
function listedAt(path: string): Entry | undefined {
  const entry = entryAt(path);
  if (entry || !fs.lstatSync(osPath(path), { throwIfNoEntry: false })?.isSymbolicLink()) return entry;
  return { path, kind: 'other', isLink: true, size: 0, modifiedMs: 0, problem: DANGLING_LINK };
}

function namesIn(folder: string): string[] {
  return fs.readdirSync(osPath(folder), 'buffer').map(decodeName);
}

/** A file's version. The change time comes last, and shows a rewrite whose maker has set the modification time back. */
function stampOf({ ino, size, mtimeMs, ctimeMs }: fs.Stats, withChangeTime = true): string {
  return `${ino} ${size} ${mtimeMs} ${withChangeTime ? ctimeMs : ''}`;
}

function assertStamp(file: number, stamp: string): void {
  const stats = fs.fstatSync(file);
  // Losing its name gives a file a new change time, and leaves its open descriptors a whole version.
  const isSame = stats.nlink > 0 ? stamp === stampOf(stats) : stamp.startsWith(stampOf(stats, false));
  if (!isSame) throw new DataxError('IO', CHANGED_FILE);
}

function realPath(path: string): string {
  if (!fs.existsSync(osPath(path))) return join(realPath(dirname(path)), basename(path));
  return decodeName(fs.realpathSync.native(osPath(path), 'buffer'));
}

async function create(path: string, like?: string): Promise<ByteSink> {
  const model = like === undefined ? undefined : fs.statSync(osPath(like), { throwIfNoEntry: false });
  const file = await open(osPath(path), 'wx', model ? model.mode & 0o600 : 0o666);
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
  const { atime, mtime } = fs.statSync(osPath(from));
  await copyFile(osPath(from), osPath(copy));
  await utimes(osPath(copy), atime, mtime);
  await syncPath(osPath(copy));
  fs.renameSync(osPath(copy), osPath(to));
  await syncPath(osPath(dirname(to)));
  fs.unlinkSync(osPath(from));
}

async function* read(path: string, start: number, end: number, stamp?: string): Chunks {
  const file = fs.openSync(osPath(path), 'r');
  try {
    let buffer = Buffer.allocUnsafe(Math.min(FIRST_CHUNK_BYTES, end - start));
    for (let at = start; at < end;) {
      const wanted = Math.min(at === start ? FIRST_CHUNK_BYTES : CHUNK_BYTES, end - at);
      if (buffer.length < wanted) buffer = spareChunks.pop() ?? Buffer.allocUnsafeSlow(CHUNK_BYTES);
      const bytesRead =
        at === start
          ? fs.readSync(file, buffer, 0, wanted, at)
          : (await readAt(file, buffer, 0, wanted, at)).bytesRead;
      // A write sets the times before it changes a byte, so no byte of another version gets past this.
      if (stamp) assertStamp(file, stamp);
      if (bytesRead === 0) throw new DataxError('IO', 'the file became shorter while the job ran');
      at += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
    // A reader that stops early may still use its last chunk.
    if (buffer.length === CHUNK_BYTES) spareChunks.push(buffer);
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
