import { crc32 } from 'node:zlib';
import { CHANGED_FILE } from '../../../storage/storage.js';
import { DataxError, type Batch, type Storage } from '../../plugin/index.js';
import { shown } from '../find-files.js';
import type { SourceFile } from './row-files.js';

/** Holds a reader to each file as it was listed. In any other version, its size and a split's offsets mean nothing. */
export class ListedVersions {
  /** The storage, whose reads fail on another version wherever it can tell. */
  readonly pinned: Storage;
  private readonly tokens = new Map<string, string | undefined>();

  /** `mayGrow` is for a dirty file, to which the job itself may add. That is known by its listed bytes alone. */
  constructor(
    private readonly storage: Storage,
    private readonly mayGrow: boolean,
  ) {
    const read: Storage['read'] = (path, start, end) => storage.read(path, start, end, this.tokens.get(path));
    this.pinned = { ...storage, read };
  }

  /** Takes files that have just been listed. Returns them as a split must carry them. */
  async take(listed: SourceFile[]): Promise<SourceFile[]> {
    const files = [];
    for (const file of listed) {
      this.pin(file);
      files.push(this.mayGrow ? { ...file, stamp: await this.checksumOf(file) } : file);
    }
    return files;
  }

  /** The batches of a file, which end in an error if they may not all be of its listed version. */
  async *guard(file: SourceFile, batches: AsyncIterable<Batch>): AsyncIterable<Batch> {
    // An empty file is not read, so the storage gets no chance to object.
    if (this.pin(file) && file.size > 0) return void (yield* batches);
    await this.assertUnchanged(file);
    try {
      yield* batches;
    } catch (error) {
      // A change would explain any other fault.
      if (!(error instanceof DataxError && error.transient)) await this.assertUnchanged(file);
      throw error;
    }
    await this.assertUnchanged(file);
  }

  private pin({ path, version, stamp }: SourceFile): string | undefined {
    const token = version ?? (this.mayGrow ? undefined : stamp);
    this.tokens.set(path, token);
    return token;
  }

  private async assertUnchanged(file: SourceFile): Promise<void> {
    const now = await this.storage.stat(file.path);
    const isSame = this.mayGrow
      ? now && now.size >= file.size && (await this.checksumOf(file)) === file.stamp
      : // Some FTP servers give a time in a listing, and none for a single file.
        now?.size === file.size && (!now.modifiedMs || now.modifiedMs === file.modifiedMs);
    if (!isSame) throw new DataxError('IO', `${shown(this.storage, file.path)}: ${CHANGED_FILE}`);
  }

  private async checksumOf({ path, size }: SourceFile): Promise<string> {
    let sum = 0;
    for await (const chunk of this.pinned.read(path, 0, size)) sum = crc32(chunk, sum);
    return String(sum);
  }
}
