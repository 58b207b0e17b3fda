import { isUtf8 } from 'node:buffer';
import { DataxError, messageOf } from 'datax-ts/plugin';
import { viewOf } from '../../bytes/words.js';
import type { Chunks } from '../../storage/storage.js';
import { isUtf8SoFar, LF } from './bytes.js';

const FIRST_FILL_BYTES = 1 << 16;
const FILL_BYTES = 900_000;
const SLACK = 8;

/** The start of a record: its offset in the file's UTF-8 text, and its line. */
export interface TextPosition {
  offset: number;
  line: number;
}

/** The part of a file's text that is in memory. Scanners move `at` and `line` forward over whole records. */
export class TextWindow {
  /** A line feed follows `end`, so that a scanner's inner loop needs no bound. */
  bytes = Buffer.alloc(SLACK);
  view = viewOf(this.bytes);
  at = 0;
  end = 0;
  line: number;
  /** Whether `end` is the end of the text. */
  ended = false;
  private allUtf8 = true;
  private offsetOfBytes: number;
  private readonly source: AsyncIterator<Buffer>;

  constructor(
    readonly file: string,
    chunks: Chunks,
    from: TextPosition = { offset: 0, line: 1 },
  ) {
    this.source = chunks[Symbol.asyncIterator]();
    this.offsetOfBytes = from.offset;
    this.line = from.line;
  }

  get offset(): number {
    return this.offsetOfBytes + this.at;
  }

  /** Drops what lies before `at` and reads on. False if there was nothing left to read. */
  async more(): Promise<boolean> {
    if (this.ended) return false;
    // Doubling keeps the cost of scanning a long record again and again linear.
    const wanted = this.end === 0 ? FIRST_FILL_BYTES : Math.max(FILL_BYTES, (this.end - this.at) * 2);
    this.bytes.copyWithin(0, this.at, this.end);
    this.offsetOfBytes += this.at;
    this.end -= this.at;
    this.at = 0;
    while (this.end < wanted && !this.ended) {
      const next = await this.source.next().catch((error: unknown) => this.failToRead(error));
      if (next.done) this.ended = true;
      else this.append(next.value);
    }
    this.bytes[this.end] = LF;
    this.allUtf8 = (this.ended ? isUtf8 : isUtf8SoFar)(this.bytes.subarray(0, this.end));
    return true;
  }

  isUtf8(start: number, end: number): boolean {
    return this.allUtf8 || isUtf8(this.bytes.subarray(start, end));
  }

  /** An error that stops the job, for a file that cannot be read as the job describes it. */
  problem(line: number, message: string, code: DataxError['code'] = 'SCHEMA'): DataxError {
    return new DataxError(code, `${this.file}, line ${line}: ${message}`);
  }

  async close(): Promise<void> {
    await this.source.return?.();
  }

  private append(chunk: Buffer): void {
    const needed = this.end + chunk.length + SLACK;
    if (needed > this.bytes.length) {
      const larger = Buffer.allocUnsafeSlow(Math.ceil(needed * 1.5));
      this.bytes.copy(larger, 0, 0, this.end);
      this.bytes = larger;
      this.view = viewOf(larger);
    }
    this.end += chunk.copy(this.bytes, this.end);
  }

  private failToRead(error: unknown): never {
    let { line } = this;
    for (let at = this.at; at < this.end; at++) if (this.bytes[at] === LF) line++;
    throw this.problem(line, messageOf(error), error instanceof DataxError ? error.code : 'IO');
  }
}
