import { mkdir, open, readdir, rename, rm, stat, type FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import { DataxError, messageOf } from 'datax-ts/plugin';
import type { ByteSink, Chunks, Entry, Storage } from './storage.js';

// Many reads want only a file's header.
const FIRST_CHUNK_BYTES = 1 << 16;
const CHUNK_BYTES = 1 << 20;
const SYNC_EVERY_BYTES = 1 << 24;

export const localStorage: Storage = {
  stat: entryAt,
  read,
  async list(folder) {
    const entries = await Promise.all((await readdir(folder)).map((name) => entryAt(join(folder, name))));
    return entries.filter((entry) => entry !== undefined);
  },
  create: async (path) => new FileSink(path, await open(path, 'wx')),
  async makeFolder(path) {
    await mkdir(path, { recursive: true });
  },
  rename,
  async syncFolder(path) {
    const folder = await open(path);
    await folder.sync().finally(() => folder.close());
  },
  remove: (path) => rm(path, { recursive: true, force: true }),
};

async function entryAt(path: string): Promise<Entry | undefined> {
  try {
    const stats = await stat(path);
    const kind = stats.isFile() ? 'file' : stats.isDirectory() ? 'folder' : 'other';
    return { path, kind, size: stats.size, modifiedMs: stats.mtimeMs };
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}

async function* read(path: string, start: number, end: number): Chunks {
  const file = await open(path);
  try {
    let buffer = Buffer.allocUnsafeSlow(Math.min(FIRST_CHUNK_BYTES, end - start));
    for (let at = start; at < end;) {
      const wanted = Math.min(at === start ? FIRST_CHUNK_BYTES : CHUNK_BYTES, end - at);
      if (buffer.length < wanted) buffer = Buffer.allocUnsafeSlow(wanted);
      const { bytesRead } = await file.read(buffer, 0, wanted, at);
      if (bytesRead === 0) throw new DataxError('IO', 'the file became shorter while the job ran');
      at += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    await file.close();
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
