import { BatchBuilder, DataxError, type Batch, type Schema } from '../../plugin/index.js';
import { notAQuery } from '../session.js';
import type { RowReceiver } from './protocol.js';

// A slow source still shows progress: rows wait no longer than this for their batch to fill.
const LONGEST_WAIT_MS = 1000;

/** Turns the rows on a socket into batches. */
export abstract class RowDecoder {
  protected builder: BatchBuilder;

  constructor(protected readonly schema: Schema) {
    this.builder = new BatchBuilder(schema);
  }

  get rowCount(): number {
    return this.builder.rowCount;
  }

  get full(): boolean {
    return this.builder.full;
  }

  /** Adds one row, which has no header. */
  add(bytes: Buffer, start: number, end: number): void {
    if (this.scan(bytes.subarray(start, end), true) === 0) malformed();
  }

  /** Adds some of the whole rows that follow, each with its header, and returns where it has stopped. */
  addMessages(bytes: Buffer, start: number): number {
    return start + this.scan(bytes.subarray(start), false);
  }

  /** The rows so far. */
  take(): Batch {
    const batch = this.takeLast();
    this.builder = new BatchBuilder(this.schema);
    return batch;
  }

  /** A builder that is never finished keeps its blocks from the pool, which costs a small task more than its rows do. */
  takeLast(): Batch {
    return this.builder.finish();
  }

  /** Adds rows up to the first that is cut short or malformed, and returns their bytes. `isBare` is set for `add`. */
  protected abstract scan(bytes: Buffer, isBare: boolean): number;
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
    const { decoder = malformed() } = this;
    decoder.add(bytes, start, end);
    this.offer(decoder);
  }

  onMessages(bytes: Buffer, start: number): number {
    const { decoder = malformed() } = this;
    const end = decoder.addMessages(bytes, start);
    this.offer(decoder);
    return end;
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

  private offer(decoder: RowDecoder): void {
    if (!decoder.full) return;
    this.ready.push(decoder.take());
    this.session.pause();
    this.wake();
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
