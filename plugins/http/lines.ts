import type { Chunks } from 'datax-ts/plugin';
import { GrowingBuffer, TemporaryFile } from 'datax-ts/files';

const MEMORY_BYTES = 4 << 20;
const CHUNK_BYTES = 1 << 18;

/** The lines of some pages. What memory does not hold goes to a temporary file. */
export class Lines {
  private readonly memory = new GrowingBuffer();
  private readonly file = new TemporaryFile("the server's answer");
  /** The parts of the file that count. They come before `memory`. */
  private parts: { start: number; length: number }[] = [];
  private spilled = 0;

  get length(): number {
    return this.spilled + this.memory.length;
  }

  get isInMemory(): boolean {
    return this.spilled === 0;
  }

  append(bytes: Buffer): void {
    const { memory } = this;
    memory.append(bytes);
    if (memory.length < MEMORY_BYTES) return;
    this.parts.push({ start: this.file.append(memory.content), length: memory.length });
    this.spilled += memory.length;
    memory.length = 0;
  }

  /** Drops all after so many bytes. */
  truncate(length: number): void {
    this.memory.length = Math.max(0, length - this.spilled);
    let left = (this.spilled = Math.min(this.spilled, length));
    for (const part of this.parts) {
      part.length = Math.min(part.length, left);
      left -= part.length;
    }
    this.parts = this.parts.filter((part) => part.length > 0);
    if (this.parts.length === 0) this.file.close();
  }

  /** The bytes from `start` up to `end`. */
  // oxlint-disable-next-line typescript/require-await -- the bytes are at hand
  async *read(start = 0, end = Infinity): Chunks {
    let at = 0;
    for (const chunk of this.chunks()) {
      if (at >= end) return;
      if (at + chunk.length > start) yield chunk.subarray(Math.max(0, start - at), end - at);
      at += chunk.length;
    }
  }

  private *chunks(): Iterable<Buffer> {
    const room = this.isInMemory ? undefined : Buffer.allocUnsafe(CHUNK_BYTES);
    for (const { start, length } of this.parts)
      for (let at = 0; at < length; at += CHUNK_BYTES)
        yield this.file.read(start + at, Math.min(CHUNK_BYTES, length - at), room);
    const { content } = this.memory;
    for (let at = 0; at < content.length; at += CHUNK_BYTES) yield content.subarray(at, at + CHUNK_BYTES);
  }
}
