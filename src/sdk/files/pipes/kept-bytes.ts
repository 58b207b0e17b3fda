import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../../../errors.js';
import { DataxError } from '../../plugin/index.js';

export const MEMORY_BYTES = 8 << 20;
const FIRST_CHUNK_BYTES = 1 << 16;
const CHUNK_BYTES = 1 << 20;

/** The start of a pipe, which can be read again. What memory does not hold goes to a temporary file without a name. */
export class KeptBytes {
  length = 0;
  /** Its pages take memory only once they are written. */
  private readonly memory = Buffer.allocUnsafeSlow(MEMORY_BYTES);
  private file?: number;

  append(bytes: Buffer): void {
    const copied = this.length < MEMORY_BYTES ? bytes.copy(this.memory, this.length) : 0;
    if (copied < bytes.length) this.spill(bytes.subarray(copied));
    this.length += bytes.length;
  }

  /** Some of the bytes from `start` up to `end`. */
  chunkAt(start: number, end: number): Buffer {
    const stop = Math.min(end, this.length, start + (start === 0 ? FIRST_CHUNK_BYTES : CHUNK_BYTES));
    if (start < MEMORY_BYTES) return this.memory.subarray(start, stop);
    const chunk = Buffer.allocUnsafe(stop - start);
    return chunk.subarray(0, readSync(this.file as number, chunk, 0, chunk.length, start - MEMORY_BYTES));
  }

  close(): void {
    if (this.file !== undefined) closeSync(this.file);
    this.file = undefined;
  }

  private spill(bytes: Buffer): void {
    try {
      if (this.file === undefined) {
        const path = join(tmpdir(), `datax-${randomUUID()}`);
        this.file = openSync(path, 'wx+', 0o600);
        unlinkSync(path);
      }
      writeFileSync(this.file, bytes);
    } catch (error) {
      const problem = `a copy of the pipe cannot be kept in ${tmpdir()}: ${messageOf(error)}`;
      throw new DataxError('IO', `${problem}. Set TMPDIR to a folder with room`);
    }
  }
}
