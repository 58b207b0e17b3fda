import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { GrowingBuffer, withRetries, type Retrying } from 'datax-ts/files';
import { DataxError, type PluginContext } from 'datax-ts/plugin';
import { describeCause, Refusal, type Cause, type Cluster } from './cluster.js';
import type { Options } from './layout.js';

export interface Item {
  row: number;
  /** A probe has the server map a document's new fields. It names a revision that no document has, so nothing is stored. */
  action: 'index' | 'update' | 'delete' | 'probe';
  id: string;
  routing?: string;
  version?: string;
  /** The document lies between `start` and `end` of these. */
  lines: Buffer;
  start: number;
  end: number;
}

export interface Outcome {
  status: number;
  result?: string;
  error?: Cause;
}

const ANSWER = 'items.*.status,items.*.result,items.*.error';
const NO_REVISION = ',"if_seq_no":9007199254740991,"if_primary_term":9007199254740991';
const BUSY_STATUSES = [429, 502, 503, 504];
const FIRST_WAIT_MS = 200;
const PAUSE_MS = 50;
const MOST_BYTES_OF_CHARACTER = 3;

function isBusy({ action }: Item, { status }: Outcome): boolean {
  // Another writer has changed the document during the update.
  return BUSY_STATUSES.includes(status) || (status === 409 && action === 'update');
}

export const describeOutcome = ({ status, error }: Outcome): string =>
  `the server answered ${status}${error ? `, ${describeCause(error)}` : ''}`;

/** Reads the outcomes of so many items, in their order. */
export function outcomesIn(answer: { items?: unknown }, count: number): Outcome[] {
  const items = Array.isArray(answer.items)
    ? (answer.items as (Record<string, Outcome | undefined> | null)[])
    : [];
  const outcomes = items.map((item) => item?.index ?? item?.update ?? item?.delete);
  if (outcomes.length === count && outcomes.every((one) => typeof one?.status === 'number'))
    return outcomes as Outcome[];
  throw new DataxError(
    'IO',
    `the answer to a bulk request does not tell what became of each of its ${count} item(s)`,
  );
}

/** Sends items to one index, a request at a time. */
export class Bulk {
  private readonly body = new GrowingBuffer();
  private readonly retrying: Retrying;
  private readonly query: Record<string, string>;

  constructor(
    private readonly cluster: Cluster,
    private readonly index: string,
    private readonly context: PluginContext<Options>,
    private readonly signal: AbortSignal,
  ) {
    const { log, retrySec, options } = context;
    const { trySize, tryInterval, urlParams = {} } = options;
    const waitOf = (_: unknown, failures: number): number =>
      Math.min(FIRST_WAIT_MS * 2 ** failures, tryInterval);
    this.retrying = trySize
      ? { log, signal, waitsMs: Array.from({ length: trySize - 1 }, waitOf) }
      : { log, signal, retrySec };
    const given = Object.entries(urlParams).map(([name, value]): [string, string] => [name, String(value)]);
    this.query = { ...Object.fromEntries(given), filter_path: ANSWER };
  }

  /**
   * Gives the last outcome of each item that was not simply stored or removed. Items for which the server is too busy are
   * sent again, for as long as the job allows without any getting through.
   */
  async send(items: Item[]): Promise<Map<Item, Outcome>> {
    const unusual = new Map<Item, Outcome>();
    let pending = items;
    let stuck: DataxError | undefined;
    const attempt = async (): Promise<void> => {
      const outcomes = await this.post(pending);
      const { length } = pending;
      const waiting = new Set<string>();
      let busy: Outcome | undefined;
      pending = pending.filter((item, at) => {
        const outcome = outcomes[at];
        if (
          outcome.error ||
          outcome.result === 'noop' ||
          (outcome.status >= 300 && outcome.result !== 'not_found')
        )
          unusual.set(item, outcome);
        else if (unusual.size > 0) unusual.delete(item);
        if (isBusy(item, outcome)) {
          busy = outcome;
          waiting.add(item.id);
        }
        // A later row of the same id follows again, or the earlier one would have the last word.
        return waiting.size > 0 && waiting.has(item.id);
      });
      if (!busy || pending.length < length) return;
      stuck = new DataxError('IO', `${length} row(s) were not taken: ${describeOutcome(busy)}`, {
        transient: true,
        throttled: true,
      });
      throw stuck;
    };
    while (pending.length > 0) {
      try {
        await withRetries(this.retrying, attempt);
      } catch (error) {
        if (error === stuck && this.context.options.ignoreWriteError && !this.signal.aborted) break;
        throw error;
      }
      if (pending.length > 0) await sleep(PAUSE_MS, undefined, { signal: this.signal });
    }
    return unusual;
  }

  private async post(items: Item[]): Promise<Outcome[]> {
    const { compression, compress = compression } = this.context.options;
    const lines = this.linesOf(items);
    try {
      const answer = await this.cluster.call<object>('POST', [this.index, '_bulk'], {
        query: this.query,
        headers: { 'content-type': 'application/x-ndjson', ...(compress && { 'content-encoding': 'gzip' }) },
        body: compress ? gzipSync(lines, { level: 1 }) : lines,
        signal: this.signal,
      });
      return outcomesIn(answer, items.length);
    } catch (error) {
      if (error instanceof Refusal && error.status === 413) return this.postHalves(items);
      if (!(error instanceof DataxError && error.transient)) throw error;
      throw new DataxError(error.code, error.message, { transient: true, throttled: true });
    }
  }

  private async postHalves(items: Item[]): Promise<Outcome[]> {
    if (items.length === 1)
      return [
        { status: 400, error: { type: 'too_large', reason: 'the server takes no request of this size' } },
      ];
    const half = items.length >> 1;
    return [...(await this.post(items.slice(0, half))), ...(await this.post(items.slice(half)))];
  }

  private linesOf(items: Item[]): Buffer {
    const { body } = this;
    const put = (text: string): void => {
      body.reserve(text.length * MOST_BYTES_OF_CHARACTER);
      body.length += body.bytes.write(text, body.length);
    };
    body.length = 0;
    let ending = '';
    for (const { action, id, routing, version, lines, start, end } of items) {
      let members = `"_id":${JSON.stringify(id)}`;
      if (routing !== undefined) members += `,"routing":${JSON.stringify(routing)}`;
      if (action === 'probe') members += NO_REVISION;
      // Under `external`, a row that is sent again would conflict with itself.
      else if (version !== undefined) members += `,"version":${version},"version_type":"external_gte"`;
      put(
        `${ending}{"${action === 'probe' ? 'index' : action}":{${members}}}\n${action === 'update' ? '{"doc":' : ''}`,
      );
      ending = action === 'update' ? ',"doc_as_upsert":true}\n' : action === 'delete' ? '' : '\n';
      if (action === 'delete') continue;
      body.reserve(end - start);
      body.length += lines.copy(body.bytes, body.length, start, end);
    }
    put(ending);
    return body.content;
  }
}
