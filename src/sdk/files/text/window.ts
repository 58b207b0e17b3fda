import { isUtf8 } from 'node:buffer';
import { Readable } from 'node:stream';
import { settlesWithin } from '../../../stopping.js';
import type { TextWindow } from '../../plugin/format.js';
import { DataxError, type Chunks } from '../../plugin/index.js';
import { asReadError } from '../file-bytes.js';
import type { Checksum } from './checksum.js';
import { CR, isUtf8SoFar, LF } from './dialect.js';

const FIRST_FILL_BYTES = 1 << 16;
const FILL_BYTES = 900_000;
// How long the rows in hand wait for a pipe to fill the window.
const PIPE_FILL_MS = 100;
// A head has the larger size if the smaller holds too few lines to compare.
const HEAD_BYTES = [1 << 15, 1 << 20];
const HEAD_LINES = 3;
const SLACK = 8;
// What a squeezed record keeps as it is: enough to show, and to finish a delimiter.
export const KEPT_BYTES = 256;

/** The start of a record: its offset in the file's UTF-8 text, and its line. */
interface TextPosition {
  offset: number;
  line: number;
}

interface WindowOptions {
  from?: TextPosition;
  /** The file's path, if its name in messages has an archive's entry too. */
  path?: string;
  /** It is given the text as the scanners pass it. */
  checksum?: Checksum;
  /** Its bytes may be slow to come. */
  isPipe?: boolean;
  isFollowed?: boolean;
}

/** The window over one file or entry of an archive. It also sums the text that has been passed, for positions. */
export class FileWindow implements TextWindow {
  bytes = Buffer.alloc(SLACK);
  fills = 0;
  at = 0;
  end = 0;
  line: number;
  ended = false;
  isQuiet = false;
  squeezedOut = 0;
  readonly path: string;
  readonly isFollowed: boolean;
  allUtf8 = true;
  private offsetOfBytes: number;
  private readonly source: AsyncIterator<Buffer>;
  private readonly checksum?: Checksum;
  /** The checksum has been given the bytes before this place. */
  private summed = 0;
  private readonly isPipe: boolean;
  /** The chunk that a quiet pipe still owes. */
  private awaited?: Promise<IteratorResult<Buffer>>;

  constructor(
    readonly file: string,
    chunks: Chunks,
    {
      from = { offset: 0, line: 1 },
      path = file,
      checksum,
      isPipe = false,
      isFollowed = false,
    }: WindowOptions = {},
  ) {
    this.source = chunks[Symbol.asyncIterator]();
    this.offsetOfBytes = from.offset;
    this.line = from.line;
    this.path = path;
    this.isFollowed = isFollowed;
    this.checksum = checksum;
    this.isPipe = isPipe;
  }

  get offset(): number {
    return this.offsetOf(this.at);
  }

  /** The last record ended with the text, not with a line break. More text might have made it longer. */
  get isMidLine(): boolean {
    return this.ended && this.at === this.end && this.at > 0 && ![CR, LF].includes(this.bytes[this.at - 1]);
  }

  offsetOf(place: number): number {
    return this.offsetOfBytes + place + (place > 0 ? this.squeezedOut : 0);
  }

  /** Brings the checksum up to a place. */
  sum(place = this.at): void {
    if (!this.checksum || place <= this.summed) return;
    this.checksum.add(this.bytes.subarray(this.summed, place));
    this.summed = place;
  }

  /** Moves on, without scanning, until the checksum covers `length` bytes. False if the text ends first. */
  async skipTo(length: number): Promise<boolean> {
    do {
      this.sum();
      const left = length - (this.checksum?.length ?? 0);
      this.at = Math.min(this.end, this.summed + Math.max(0, left));
      this.sum();
      if (this.at < this.end) return true;
    } while (await this.more());
    return (this.checksum?.length ?? 0) >= length;
  }

  squeeze(isSpecial: Uint8Array): void {
    const { bytes } = this;
    const last = this.end - KEPT_BYTES;
    this.sum(this.end);
    let to = KEPT_BYTES;
    for (let at = to; at < last; at++)
      if (isSpecial[bytes[at]] || isSpecial[bytes[to - 1]]) bytes[to++] = bytes[at];
    bytes.copyWithin(to, last, this.end + 1);
    this.squeezedOut += last - to;
    this.summed = this.end -= last - to;
    this.fills++;
  }

  async more(): Promise<boolean> {
    if (this.ended) return false;
    // Doubling keeps the cost of scanning a long record again and again linear.
    const wanted = this.end === 0 ? FIRST_FILL_BYTES : Math.max(FILL_BYTES, (this.end - this.at) * 2);
    this.sum();
    this.bytes.copyWithin(0, this.at, this.end);
    this.offsetOfBytes = this.offset;
    if (this.at > 0) this.squeezedOut = 0;
    this.summed -= this.at;
    this.end -= this.at;
    this.at = 0;
    const deadline = performance.now() + PIPE_FILL_MS;
    while (this.end < wanted && !this.ended) {
      this.awaited ??= this.source.next();
      // A later fill reports its failure.
      this.awaited.catch(() => {});
      const leftMs = this.isPipe && this.offsetOf(this.end) > 0 ? deadline - performance.now() : Infinity;
      this.isQuiet = leftMs < Infinity && (leftMs <= 0 || !(await settlesWithin(this.awaited, leftMs)));
      if (this.isQuiet) break;
      const next = await this.awaited.catch((error: unknown) => this.failToRead(error));
      this.awaited = undefined;
      if (next.done) this.ended = true;
      else this.append(next.value);
    }
    this.bytes[this.end] = LF;
    this.fills++;
    this.allUtf8 = (this.ended ? isUtf8 : isUtf8SoFar)(this.bytes.subarray(0, this.end));
    return true;
  }

  isUtf8(start: number, end: number): boolean {
    return this.allUtf8 || isUtf8(this.bytes.subarray(start, end));
  }

  problem(line: number, message: string, code: DataxError['code'] = 'SCHEMA'): DataxError {
    return new DataxError(code, `${this.file}, line ${line}: ${message}`);
  }

  async close(): Promise<void> {
    this.sum();
    const closing = this.source.return?.();
    // A generator closes only after the chunk that it owes, which may never come.
    if (this.awaited) closing?.catch(() => {});
    else await closing;
  }

  private append(chunk: Buffer): void {
    const needed = this.end + chunk.length + SLACK;
    if (needed > this.bytes.length) {
      const larger = Buffer.allocUnsafe(Math.ceil(needed * 1.5));
      this.bytes.copy(larger, 0, 0, this.end);
      this.bytes = larger;
    }
    this.end += chunk.copy(this.bytes, this.end);
  }

  private failToRead(error: unknown): never {
    let { line } = this;
    for (let at = this.at; at < this.end; at++) if (this.bytes[at] === LF) line++;
    const { code, message, transient } = asReadError(error);
    throw new DataxError(code, this.problem(line, message).message, { transient });
  }
}

/**
 * The bytes of the next lines, in which a reading can be tried. How a file's bytes arrive makes no difference, but a
 * quiet pipe is waited for only until it has given `fewestLines`.
 */
export async function headOf(text: TextWindow, fewestLines: number): Promise<Buffer> {
  const start = (size: number): Buffer => text.bytes.subarray(text.at, Math.min(text.end, text.at + size));
  const hasLines = (size: number, count: number): boolean =>
    start(size)
      .toString('latin1')
      .split('\n', count + 1).length > count;
  const isStalled = (size: number): boolean => text.isQuiet && hasLines(size, fewestLines);
  let bytes = start(0);
  for (const size of HEAD_BYTES) {
    while (text.end - text.at <= size && !isStalled(size) && (await text.more()));
    bytes = start(size);
    if (text.ended && text.end - text.at <= size) break;
    bytes = bytes.subarray(0, bytes.lastIndexOf(LF) + 1 || size);
    if (hasLines(size, HEAD_LINES)) break;
  }
  return bytes;
}

/** A window of its own over a copy of some bytes. */
export async function windowOver(bytes: Buffer, file: string): Promise<TextWindow> {
  const text = new FileWindow(file, Readable.from([bytes]));
  while (await text.more());
  return text;
}
