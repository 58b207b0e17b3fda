import { constants, createReadStream, fstatSync, openSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { isatty } from 'node:tty';
import { crc32 } from 'node:zlib';
import { messageOf } from '../../../errors.js';
import { settlesWithin, untilStopped } from '../../../stopping.js';
import { DataxError, type Chunks, type Entry } from '../../plugin/index.js';
import { UNKNOWN_SIZE } from '../read/row-files.js';
import { KeptBytes, MEMORY_BYTES } from './kept-bytes.js';
import { readAhead, type ChunkSource } from './read-ahead.js';

const START_BYTES = 1 << 20;
const START_MS = 1000;
// Ctrl-C ends the pipe's writer too, and the end of the pipe may be seen just before the signal.
const SIGNAL_DELAY_MS = 5;

/** A pipe that is read as a file. Its start can be read again and again, and the rest once. */
export class InputPipe {
  private readonly kept = new KeptBytes();
  private stream?: ChunkSource;
  private chunks?: AsyncIterator<Buffer>;
  /** Set while the next chunk is awaited. All readers share it, since one that is abandoned must not take that chunk. */
  private arrival?: Promise<void>;
  private arrived?: Buffer;
  private taken = 0;
  private hasEnded = false;
  private keptSum = 0;
  private isStreaming = false;

  /** Without a descriptor, `path` is a named pipe. */
  constructor(
    readonly path: string,
    readonly descriptor: number | undefined,
    private signal: AbortSignal,
  ) {}

  /** Whether some of its bytes have passed and are gone. */
  get isSpent(): boolean {
    return this.taken > this.kept.length;
  }

  get isWhole(): boolean {
    return this.hasEnded && !this.isSpent;
  }

  get entry(): Entry {
    const { path, isWhole } = this;
    const size = isWhole ? this.taken : UNKNOWN_SIZE;
    return { path, kind: 'file', size, modifiedMs: 0, version: isWhole ? String(this.keptSum) : 'open' };
  }

  /** Waits for the first bytes, and then a moment for more, so that a short input is known whole. */
  async awaitStart(): Promise<void> {
    let deadline: number | undefined;
    while (!this.hasEnded && this.taken < START_BYTES) {
      const arrival = this.awaitChunk(this.signal);
      if (deadline !== undefined) {
        const leftMs = deadline - performance.now();
        if (leftMs <= 0 || !(await settlesWithin(arrival, leftMs))) return;
      }
      await arrival;
      this.take(true);
      deadline ??= performance.now() + START_MS;
    }
  }

  async awaitEnd(): Promise<void> {
    while (!this.hasEnded) {
      await this.awaitChunk(this.signal);
      this.take(true);
    }
  }

  /** Reads that begin from now on keep no more than memory holds, and end with this signal. */
  beginStreaming(signal: AbortSignal): void {
    this.isStreaming = true;
    this.signal = signal;
  }

  async *read(start: number, end: number): Chunks {
    const { kept, signal, isStreaming } = this;
    for (let at = start; at < end;) {
      let chunk: Buffer | undefined;
      if (at < kept.length) chunk = kept.chunkAt(at, end);
      else if (at !== this.taken) throw new DataxError('IO', 'a pipe cannot be read twice');
      else if (this.hasEnded) return;
      else if (!this.arrived) await this.awaitChunk(signal);
      else chunk = this.take(!this.isSpent && (!isStreaming || at + this.arrived.length <= MEMORY_BYTES));
      at += chunk?.length ?? 0;
      if (chunk) yield chunk;
    }
  }

  close(): void {
    this.stream?.destroy();
    this.kept.close();
  }

  /** Moves past the chunk that has arrived, if any. It is returned unless it is kept. */
  private take(keeps: boolean): Buffer | undefined {
    const chunk = this.arrived;
    if (!chunk) return undefined;
    this.arrived = undefined;
    this.taken += chunk.length;
    if (!keeps) return chunk;
    this.kept.append(chunk);
    this.keptSum = crc32(chunk, this.keptSum);
    return undefined;
  }

  private async awaitChunk(signal: AbortSignal): Promise<void> {
    if (!this.arrived) await untilStopped((this.arrival ??= this.receive()), signal, 0);
  }

  private async receive(): Promise<void> {
    try {
      this.stream ??= this.open();
      this.chunks ??= this.stream[Symbol.asyncIterator]();
      const next = await this.chunks.next();
      if (next.done) {
        await sleep(SIGNAL_DELAY_MS);
        this.hasEnded = true;
      } else this.arrived = next.value;
      this.arrival = undefined;
    } catch (error) {
      if (error instanceof DataxError) throw error;
      throw new DataxError('IO', `cannot read ${this.path}: ${messageOf(error)}`);
    }
  }

  /** Nothing here waits in the thread pool, where it would keep the process from exiting. */
  private open(): ChunkSource {
    const fd = this.descriptor ?? openSync(this.path, constants.O_RDONLY | constants.O_NONBLOCK);
    const stats = fstatSync(fd);
    const kind = isatty(fd) ? 'a terminal' : stats.isDirectory() && 'a folder';
    if (kind) throw new DataxError('IO', `${this.path} is ${kind}. Pipe the rows in, or name a file`);
    return stats.isFIFO() || stats.isSocket()
      ? readAhead(fd)
      : createReadStream('', { fd, autoClose: false });
  }
}
