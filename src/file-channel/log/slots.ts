import { dirname } from 'node:path';
import { seal, unseal } from '../../storage/sealed.js';
import type { Disk, DiskFile } from './disk.js';
import type { Point } from './frame.js';

const SLOT_BYTES = 512;

/** The end of a log. */
export interface Tail {
  end: Point;
  /** The end of the last transaction of puts, and where its last frame starts. */
  committed: Point;
  last?: number;
}

/** What a slot stores. Its tail is durable, and recovery reads from its `end` on. */
export interface Checkpoint extends Tail {
  /** All frames before this point are settled. */
  head: Point;
}

/** Two files of a fixed size. One is rewritten while the other is durable, and they swap at each sync. */
export class Slots {
  /** The newest stored checkpoint. Undefined if neither slot is intact. */
  readonly found?: Checkpoint;
  private readonly paths: string[];
  private files?: DiskFile[];
  private generation = 0;
  private spare = 0;
  private isNew = true;

  constructor(
    private readonly disk: Disk,
    stem: string,
  ) {
    this.paths = [`${stem}.0`, `${stem}.1`];
    const stored = this.paths.map((path) => this.read(path));
    const generations = stored.map((checkpoint) => checkpoint?.generation ?? 0);
    this.generation = Math.max(...generations);
    const newest = generations.indexOf(this.generation);
    this.found = stored[newest];
    // Only the newer of two can be waiting for a sync.
    this.spare = stored.includes(undefined) ? stored.indexOf(undefined) : newest;
  }

  /** Stores a checkpoint so that it survives a kill, though not a loss of power. Never call this while `save` runs. */
  write({ head, end, committed, last }: Checkpoint): void {
    const line = seal({ generation: ++this.generation, head, end, committed, last });
    this.open()[this.spare].write([Buffer.from(line.padEnd(SLOT_BYTES))], 0);
  }

  async save(checkpoint: Checkpoint): Promise<void> {
    this.write(checkpoint);
    await this.open()[this.spare].sync();
    this.spare = 1 - this.spare;
    if (this.isNew) await this.disk.syncFolder(dirname(this.paths[0]));
    this.isNew = false;
  }

  /** Saves to both slots, so that no older checkpoint can come back. */
  async pin(checkpoint: Checkpoint): Promise<void> {
    await this.save(checkpoint);
    await this.save(checkpoint);
  }

  close(): void {
    for (const file of this.files ?? []) file.close();
    this.files = undefined;
  }

  async remove(): Promise<void> {
    this.close();
    for (const path of this.paths) await this.disk.remove(path);
    await this.disk.syncFolder(dirname(this.paths[0]));
  }

  private open(): DiskFile[] {
    return (this.files ??= this.paths.map((path) => this.disk.open(path)));
  }

  private read(path: string): (Checkpoint & { generation: number }) | undefined {
    if (!this.disk.exists(path)) return undefined;
    const file = this.disk.open(path);
    const bytes = Buffer.alloc(SLOT_BYTES);
    file.read(bytes, 0);
    file.close();
    return unseal<Checkpoint & { generation: number }>(bytes.toString(), path).at(0);
  }
}
