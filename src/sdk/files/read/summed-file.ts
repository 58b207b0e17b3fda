import type { SeekableFile } from '../../plugin/format.js';
import type { Chunks } from '../../plugin/index.js';
import type { Checksum } from '../text/checksum.js';

const MOST_HELD_BYTES = 8 << 20;

/** A file whose bytes are summed in order. The latest that its format has read need not be fetched again for that. */
export class SummedFile implements SeekableFile {
  readonly name: string;
  readonly size: number;
  private held: { start: number; bytes: Buffer }[] = [];

  /** The checksum starts at `first`. */
  constructor(
    private readonly file: SeekableFile,
    private readonly checksum: Checksum,
    private readonly first: number,
  ) {
    this.name = file.name;
    this.size = file.size;
  }

  /** Where the summed bytes end. */
  get end(): number {
    return this.first + this.checksum.length;
  }

  async *read(start: number, end: number): Chunks {
    for await (const chunk of this.file.read(start, end)) {
      if (start + chunk.length > this.end) this.hold(start, chunk);
      start += chunk.length;
      yield chunk;
    }
  }

  async sumUpTo(goal: number): Promise<void> {
    while (this.end < goal) {
      const { end } = this;
      this.held = this.held.filter(({ start, bytes }) => start + bytes.length > end);
      const piece = this.held.find(({ start }) => start <= end);
      if (piece) this.checksum.add(piece.bytes.subarray(end - piece.start, goal - piece.start));
      else {
        const gapEnd = Math.min(goal, ...this.held.map(({ start }) => start));
        for await (const chunk of this.file.read(end, gapEnd)) this.checksum.add(chunk);
      }
    }
  }

  private hold(start: number, chunk: Buffer): void {
    const { held } = this;
    held.push({ start, bytes: Buffer.from(chunk) });
    while (held.reduce((sum, { bytes }) => sum + bytes.length, 0) > MOST_HELD_BYTES) held.shift();
  }
}
