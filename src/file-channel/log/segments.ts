import { dirname, join } from 'node:path';
import type { Disk, DiskFile } from './disk.js';

interface Segment {
  /** The place in the log of the segment's first byte, which is also its name. */
  start: number;
  path: string;
}

/** The files of one log, seen as one run of bytes. New ones go to each of the folders in turn. */
export class Segments {
  private readonly list: Segment[];
  private readonly writing = new Map<Segment, DiskFile>();
  private reading?: { segment: Segment; file: DiskFile };
  private readonly unsynced = new Set<Segment>();
  private readonly unsyncedFolders = new Set<string>();
  private readonly knownFolders = new Set<string>();
  private created = 0;

  constructor(
    private readonly disk: Disk,
    private readonly folders: string[],
  ) {
    this.list = folders
      .flatMap((folder) =>
        disk
          .names(folder)
          .filter((name) => /^\d{16}\.log$/.test(name))
          .map((name) => ({ start: parseInt(name), path: join(folder, name) })),
      )
      .sort((a, b) => a.start - b.start);
  }

  get start(): number | undefined {
    return this.list.at(0)?.start;
  }

  get lastStart(): number | undefined {
    return this.list.at(-1)?.start;
  }

  get unsyncedCount(): number {
    return this.unsynced.size;
  }

  /** Where the last file ends. */
  end(): number {
    const last = this.list.at(-1);
    return last ? last.start + this.forReading(last).size() : 0;
  }

  /** Where the first segment after `at` starts. */
  nextStart(at: number): number | undefined {
    return this.list.at(this.indexAt(at) + 1)?.start;
  }

  /** The file and the offset in it, for people. */
  describe(at: number): string {
    const segment = this.list[this.indexAt(at)] as Segment | undefined;
    const size = segment ? this.forReading(segment).size() : 0;
    if (segment && at < segment.start + Math.max(1, size))
      return `${segment.path}, offset ${at - segment.start}`;
    const missing = `the missing segment ${join(this.folders[0], nameOf(at))}, offset 0`;
    return segment ? `${segment.path}, offset ${at - segment.start} (its end), or ${missing}` : missing;
  }

  /** Returns how many bytes it read. It stays within one segment, as every frame does. */
  read(into: Uint8Array, at: number): number {
    const segment = this.list[this.indexAt(at)] as Segment | undefined;
    return segment ? this.forReading(segment).read(into, at - segment.start) : 0;
  }

  /** Starts a segment at `at`. */
  roll(at: number): void {
    const last = this.list.at(-1);
    // A write that failed may have left some of its bytes.
    if (last) this.forWriting(last).truncate(at - last.start);
    this.create(at);
  }

  write(parts: Uint8Array[], at: number): void {
    const segment = this.list[this.indexAt(at)];
    this.forWriting(segment).write(parts, at - segment.start);
  }

  /** Writes `head` at `at`, and makes its file reach up to `end` whatever had become of it. */
  patch(head: Uint8Array, at: number, end: number): void {
    const found = this.list[this.indexAt(at)] as Segment | undefined;
    const segment = found ?? this.create(at);
    const file = this.forWriting(segment);
    if (file.size() < end - segment.start) file.truncate(end - segment.start);
    file.write([head], at - segment.start);
  }

  /** What an earlier process wrote from `at` on may still be in the page cache only. */
  markUnsyncedFrom(at: number): void {
    for (const segment of this.list.slice(Math.max(0, this.indexAt(at)))) this.unsynced.add(segment);
    for (const folder of this.folders.filter((path) => this.disk.exists(path)))
      this.unsyncedFolders.add(folder).add(dirname(folder));
  }

  async sync(): Promise<void> {
    const segments = [...this.unsynced];
    for (const segment of segments) {
      const file = this.forWriting(segment);
      this.unsynced.delete(segment);
      await file.sync();
    }
    await this.syncFolders();
    for (const segment of this.writing.keys())
      if (segment !== this.list.at(-1) && !this.unsynced.has(segment)) this.release(segment);
  }

  hasWholeBefore(at: number): boolean {
    return this.indexAt(at) > 0;
  }

  /** Removes whole segments one at a time, so that no crash leaves a hole. */
  async removeBefore(at: number): Promise<void> {
    await this.syncFolders();
    while (this.hasWholeBefore(at)) await this.remove(this.list.shift() as Segment);
  }

  /** Durably removes everything from `at` on. */
  async cut(at: number): Promise<void> {
    await this.syncFolders();
    while ((this.lastStart ?? -1) >= at) await this.remove(this.list.pop() as Segment);
    const last = this.list.at(-1);
    if (last) this.forWriting(last).truncate(at - last.start);
    await this.sync();
  }

  close(): void {
    for (const segment of this.list) this.release(segment);
  }

  private async syncFolders(): Promise<void> {
    for (const folder of [...this.unsyncedFolders]) {
      this.unsyncedFolders.delete(folder);
      await this.disk.syncFolder(folder);
    }
  }

  private create(start: number): Segment {
    const folder = this.folders[this.created++ % this.folders.length];
    if (!this.knownFolders.has(folder)) {
      this.disk.makeFolder(folder);
      this.knownFolders.add(folder);
      this.unsyncedFolders.add(dirname(folder));
    }
    const segment = { start, path: join(folder, nameOf(start)) };
    this.forWriting(segment);
    this.list.splice(this.indexAt(start) + 1, 0, segment);
    this.unsyncedFolders.add(folder);
    return segment;
  }

  private async remove(segment: Segment): Promise<void> {
    this.release(segment);
    this.unsynced.delete(segment);
    await this.disk.remove(segment.path);
    await this.disk.syncFolder(dirname(segment.path));
  }

  private release(segment: Segment): void {
    this.writing.get(segment)?.close();
    this.writing.delete(segment);
    if (this.reading?.segment !== segment) return;
    this.reading.file.close();
    this.reading = undefined;
  }

  private forWriting(segment: Segment): DiskFile {
    const file = this.writing.get(segment) ?? this.disk.open(segment.path);
    this.writing.set(segment, file);
    this.unsynced.add(segment);
    return file;
  }

  private forReading(segment: Segment): DiskFile {
    if (this.reading?.segment !== segment) {
      const file = this.disk.open(segment.path);
      this.reading?.file.close();
      this.reading = { segment, file };
    }
    return this.reading.file;
  }

  /** The index of the last segment that starts at or before `at`, or -1. */
  private indexAt(at: number): number {
    let low = 0;
    let high = this.list.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.list[middle].start <= at) low = middle + 1;
      else high = middle;
    }
    return low - 1;
  }
}

function nameOf(start: number): string {
  return `${String(start).padStart(16, '0')}.log`;
}
