import { BatchBuilder, DataxError, type Batch, type Schema } from '../../plugin/index.js';
import { notAQuery } from '../session.js';
import type { RowReceiver } from './protocol.js';

// A slow source still shows progress: rows wait no longer than this for their batch to fill.
const LONGEST_WAIT_MS = 1000;

/** Turns the rows on a socket into batches. */
export abstract class RowDecoder {
  protected builder: BatchBuilder;
  private chunk?: Buffer;
  private spanStart = 0;
  private spanEnd = 0;

  constructor(protected readonly schema: Schema) {
    this.builder = new BatchBuilder(schema);
  }

  get rowCount(): number {
    return this.builder.rowCount;
  }

  get full(): boolean {
    return this.builder.full;
  }

  abstract add(bytes: Buffer, start: number, end: number): void;

  /** The rows so far. */
  take(): Batch {
    const batch = this.takeLast();
    this.builder = new BatchBuilder(this.schema);
    return batch;
  }

  /** A builder that is never finished keeps its blocks from the pool, which costs a small task more than its rows do. */
  takeLast(): Batch {
    this.copySpan();
    return this.builder.finish();
  }

  /**
   * Has a row copied into the batch later, in one piece with the chunk's other rows and the headers between
   * them. Returns what to add to a place in `bytes` to get its place in the batch.
   */
  protected keep(bytes: Buffer, start: number, end: number): number {
    if (bytes !== this.chunk) {
      this.copySpan();
      this.chunk = bytes;
      this.spanStart = start;
    }
    this.spanEnd = end;
    return this.builder.byteLength - this.spanStart;
  }

  /** Call this before the memory of a chunk is used again. */
  copySpan(): void {
    if (this.chunk) this.builder.append(this.chunk, this.spanStart, this.spanEnd);
    this.chunk = undefined;
  }
}

/** Throws for a row on the wire that cannot be decoded. */
export function malformed(): never {
  throw new DataxError('CONNECTION_LOST', 'the server sent a row that does not match its columns');
}

/** The rows of one running query. It takes bytes from the socket only while its consumer is waiting for a batch. */
export class RowStream implements RowReceiver {
  private decoder?: RowDecoder;
  private readonly ready: Batch[] = [];
  private wake = (): void => {};

  constructor(private readonly session: { pause(): void; resume(): void }) {}

  decodeWith(decoder: RowDecoder): this {
    if (this.decoder) throw new DataxError('SQL', 'the query returns more than one result set');
    this.decoder = decoder;
    return this;
  }

  onRow(bytes: Buffer, start: number, end: number): void {
    const decoder = this.decoder as RowDecoder;
    decoder.add(bytes, start, end);
    if (!decoder.full) return;
    this.ready.push(decoder.take());
    this.session.pause();
    this.wake();
  }

  onChunkEnd(): void {
    this.decoder?.copySpan();
  }

  /** `query` settles when the server has sent the last row. The last batch may be empty. */
  async *batches(query: Promise<unknown>): AsyncIterable<Batch> {
    const { session, ready } = this;
    let ended = false;
    const onEnd = (): void => {
      ended = true;
      this.wake();
    };
    query.then(onEnd, onEnd);

    while (!ended) {
      if (ready.length === 0) await this.moreRows();
      if (ready.length === 0 && !ended && this.decoder?.rowCount) ready.push(this.decoder.take());
      // Pausing restarts the watchdog, so a wait that brought nothing must not.
      if (ready.length === 0) continue;
      session.pause();
      for (let batch; (batch = ready.shift());) yield batch;
      session.resume();
    }
    await query;
    if (!this.decoder) throw notAQuery();
    yield this.decoder.takeLast();
  }

  private moreRows(): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, LONGEST_WAIT_MS);
      this.wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}
