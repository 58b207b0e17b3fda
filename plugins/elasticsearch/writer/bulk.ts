import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { withRetries, type Retrying } from 'datax-ts/files';
import { DataxError, type PluginContext } from 'datax-ts/plugin';
import { describeCause, Refusal, type Cause, type Cluster } from './cluster.js';
import type { Item, Items } from './items.js';
import type { Options } from './layout.js';

export interface Outcome {
  status: number;
  result?: string;
  error?: Cause;
}

const ANSWER = 'items.*.status,items.*.result,items.*.error';
const OPENING = '{"items":[';
const CLOSING = ']}';
/** An item that was simply stored, with the comma after it. */
const STORED = /\{"index":\{"result":"(?:created|updated)","status":20[01]\}\},?/y;
const BUSY_STATUSES = [429, 502, 503, 504];
const FIRST_WAIT_MS = 200;
const PAUSE_MS = 50;

function isBusy({ action }: Item, { status }: Outcome): boolean {
  // Another writer has changed the document during the update.
  return BUSY_STATUSES.includes(status) || (status === 409 && action === 'update');
}

export const describeOutcome = ({ status, error }: Outcome): string =>
  `the server answered ${status}${error ? `, ${describeCause(error)}` : ''}`;

/** Tells that of the usual answer, without the cost of parsing it. */
function areAllStored(answer: string, count: number): boolean {
  if (!answer.startsWith(OPENING)) return false;
  STORED.lastIndex = OPENING.length;
  for (let found = 0; found < count; found++) if (!STORED.test(answer)) return false;
  return answer.slice(STORED.lastIndex) === CLOSING;
}

/** The outcomes of the items that were not simply stored or removed, by their places. */
function unusualIn(answer: { items?: unknown }, count: number): Map<number, Outcome> {
  const items = Array.isArray(answer.items)
    ? (answer.items as (Record<string, Outcome | undefined> | null)[])
    : [];
  const outcomes = items.map((item) => item?.index ?? item?.update ?? item?.delete);
  if (outcomes.length !== count || !outcomes.every((one): one is Outcome => typeof one?.status === 'number'))
    throw new DataxError(
      'IO',
      `the answer to a bulk request does not tell what became of each of its ${count} item(s)`,
    );
  const isUnusual = ({ error, result, status }: Outcome): boolean =>
    Boolean(error) || result === 'noop' || (status >= 300 && result !== 'not_found');
  return new Map([...outcomes.entries()].filter(([, outcome]) => isUnusual(outcome)));
}

/** Sends items to one index, a request at a time. */
export class Bulk {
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
  async send(items: Items): Promise<[Item, Outcome][]> {
    const byRow = new Map<number, [Item, Outcome]>();
    let pending = items;
    let stuck: DataxError | undefined;
    const attempt = async (): Promise<void> => {
      const { count } = pending;
      const outcomes = await this.post(pending);
      const waiting = new Set<string>();
      const again: number[] = [];
      let busy: Outcome | undefined;
      for (let place = 0; place < count && outcomes.size + byRow.size > 0; place++) {
        const [item, outcome] = [pending.at(place), outcomes.get(place)];
        if (outcome) byRow.set(item.row, [item, outcome]);
        else byRow.delete(item.row);
        if (outcome && isBusy(item, outcome)) {
          busy = outcome;
          waiting.add(item.id);
        }
        // A later row of the same id follows again, or the earlier one would have the last word.
        if (waiting.has(item.id)) again.push(place);
      }
      pending = pending.pick(again);
      if (!busy || pending.count < count) return;
      stuck = new DataxError('IO', `${count} row(s) were not taken: ${describeOutcome(busy)}`, {
        transient: true,
        throttled: true,
      });
      throw stuck;
    };
    while (pending.count > 0) {
      try {
        await withRetries(this.retrying, attempt);
      } catch (error) {
        if (error === stuck && this.context.options.ignoreWriteError && !this.signal.aborted) break;
        throw error;
      }
      if (pending.count > 0) await sleep(PAUSE_MS, undefined, { signal: this.signal });
    }
    return [...byRow.values()];
  }

  private async post(items: Items): Promise<Map<number, Outcome>> {
    const { compression, compress = compression } = this.context.options;
    const { bytes, count } = items;
    try {
      const answer = await this.cluster.text('POST', [this.index, '_bulk'], {
        query: this.query,
        headers: { 'content-type': 'application/x-ndjson', ...(compress && { 'content-encoding': 'gzip' }) },
        body: compress ? gzipSync(bytes, { level: 1 }) : bytes,
        signal: this.signal,
      });
      return areAllStored(answer, count) ? new Map() : unusualIn(this.cluster.parse(answer), count);
    } catch (error) {
      if (error instanceof Refusal && error.status === 413) return this.postHalves(items);
      if (!(error instanceof DataxError && error.transient)) throw error;
      throw new DataxError(error.code, error.message, { transient: true, throttled: true });
    }
  }

  private async postHalves(items: Items): Promise<Map<number, Outcome>> {
    const error = { type: 'too_large', reason: 'the server takes no request of this size' };
    if (items.count === 1) return new Map([[0, { status: 400, error }]]);
    const places = [...Array(items.count).keys()];
    const half = items.count >> 1;
    const outcomes = await this.post(items.pick(places.slice(0, half)));
    for (const [place, outcome] of await this.post(items.pick(places.slice(half))))
      outcomes.set(half + place, outcome);
    return outcomes;
  }
}
