import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DataxError, messageOf } from '../errors.js';

/** A file that is made when it is first written. It has no name, so it goes with its process however that ends. */
export class TemporaryFile {
  private file?: number;
  private size = 0;

  /** `content` says what it holds, for an error. */
  constructor(private readonly content: string) {}

  /** Gives the place where the bytes start. */
  append(bytes: Buffer): number {
    try {
      if (this.file === undefined) {
        const path = join(tmpdir(), `datax-${randomUUID()}`);
        this.file = openSync(path, 'wx+', 0o600);
        unlinkSync(path);
      }
      writeFileSync(this.file, bytes);
    } catch (error) {
      const problem = `${this.content} cannot be kept in ${tmpdir()}: ${messageOf(error)}`;
      throw new DataxError('IO', `${problem}. Set TMPDIR to a folder with room`);
    }
    this.size += bytes.length;
    return this.size - bytes.length;
  }

  /** The result lies in `room`, if that is large enough. */
  read(start: number, length: number, room?: Buffer): Buffer {
    const bytes = room && room.length >= length ? room : Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(this.file as number, bytes, 0, length, start));
  }

  close(): void {
    if (this.file !== undefined) closeSync(this.file);
    this.file = undefined;
    this.size = 0;
  }
}
