// Rows without a key arrive once, although the server has no transactions. Before a task sends rows, the ledger gets the
// range of their ids. A commit takes them out of that range together with its checkpoint, and what is left in the range
// of a task that has failed or died is deleted.

import { hasDied, isDistributed, isReplaced, newOwner } from 'datax-ts/files';
import { DataxError, messageOf, type Ledger, type LedgerChange, type LedgerEntry } from 'datax-ts/plugin';
import { describeOutcome, type Bulk } from './bulk.js';
import type { Cluster } from './cluster.js';
import { IdSeries } from './documents.js';
import { Items } from './items.js';

/** The ids of a series that may be in the index, and are not committed. It is part of the stored format. */
type Uncommitted = {
  index: string;
  from: number;
  to: number;
  /** Absent once the rows have been given up. */
  owner?: string;
  /** Absent for a reader with a source, which has no runs. */
  run?: string;
  /** When its owner last changed it, in milliseconds. */
  at?: number;
};

type Hit = { _index: string; _id: string; _routing?: string };

const PREFIX = 'uncommitted/';
/** Each change of the ledger waits for the disk, so ids are entered ahead. */
const MOST_SPARE_IDS = 20_000;
const DELETIONS_AT_ONCE = 5000;
/** Rows are stored with the first version and deleted with the second, so a request that arrives late cannot bring them back. */
export const STORED_VERSION = '1';
const DELETED_VERSION = '2';

const machineOf = (owner: string): string => owner.split('-')[0];

/** What tells that the owner of some rows is gone, where its process cannot be seen. */
export interface Signs {
  endedRuns?: (string | undefined)[];
  /** Set if other machines use the ledger at the same time. An owner that was silent for so long counts as gone. */
  silentMs?: number;
}

function isLeft({ owner, run, at = 0 }: Uncommitted, { endedRuns = [], silentMs }: Signs): boolean {
  if (owner === undefined || hasDied(owner) || isReplaced(owner)) return true;
  if (run !== undefined) return endedRuns.includes(run);
  if (isDistributed() || machineOf(owner) === machineOf(newOwner())) return false;
  // A ledger that is not shared has come from that machine, as when a container takes over a state folder.
  return silentMs === undefined || Date.now() - at > silentMs;
}

/** Deletes documents of a series from an index, or from all that are behind an alias. */
export class Eraser {
  constructor(
    private readonly cluster: Cluster,
    private readonly bulkFor: (index: string) => Bulk,
    private readonly signal: AbortSignal,
  ) {}

  async erase(index: string, series: IdSeries, from: number, to: number): Promise<void> {
    const { cluster, signal } = this;
    const { length: indexCount } = await cluster.indexesOf(index, signal);
    if (indexCount > 1) await cluster.call('POST', [index, '_refresh'], { signal });
    for (let first = from; indexCount > 0 && first < to; first += DELETIONS_AT_ONCE) {
      const length = Math.min(DELETIONS_AT_ONCE, to - first);
      const ids = Array.from({ length }, (_, at) => series.idAt(first + at));
      await this.delete(
        index,
        ids.map((_id) => ({ _id })),
      );
      // A deletion reaches only an alias's write index, which may have rolled over since the rows were sent.
      const hits = indexCount > 1 ? await this.search(index, ids) : [];
      for (const holder of new Set(hits.map(({ _index }) => _index)))
        await this.delete(
          holder,
          hits.filter(({ _index }) => _index === holder),
        );
    }
  }

  private async search(index: string, ids: string[]): Promise<Hit[]> {
    const { hits } = await this.cluster.call<{ hits: { hits: Hit[] } }>('POST', [index, '_search'], {
      query: { allow_partial_search_results: 'false' },
      json: { query: { ids: { values: ids } }, size: 2 * ids.length, _source: false },
      signal: this.signal,
    });
    return hits.hits;
  }

  private async delete(index: string, documents: Omit<Hit, '_index'>[]): Promise<void> {
    const items = new Items();
    for (const [at, { _id: id, _routing: routing }] of documents.entries())
      items.add(at, { action: 'delete', id, routing, version: DELETED_VERSION });
    // A conflict is a document that someone else has changed twice since.
    const [, failure] =
      (await this.bulkFor(index).send(items)).find(([, { status }]) => status !== 409) ?? [];
    if (failure) throw new DataxError('IO', describeOutcome(failure));
  }
}

function explain(error: unknown): never {
  if (!(error instanceof DataxError) || error.transient) throw error;
  throw new DataxError(
    error.code,
    `the uncommitted rows of an earlier try cannot be deleted: ${messageOf(error)}. To leave them, run with --restart and job.setting.delivery "at-least-once"`,
  );
}

/** Deletes the uncommitted rows of tasks that are over. */
export async function rollBack(ledger: Ledger, eraser: Eraser, signs: Signs): Promise<void> {
  for (const { key, revision, value } of await ledger.list(PREFIX)) {
    const { index, from, to } = value as Uncommitted;
    if (!isLeft(value as Uncommitted, signs)) continue;
    // From here on its task, should it be alive, can commit nothing more.
    if (!(await ledger.change([{ key, revision, value: { index, from, to } }])))
      return rollBack(ledger, eraser, signs);
    await eraser.erase(index, new IdSeries(key.slice(PREFIX.length)), from, to).catch(explain);
    await ledger.change([{ key, revision: revision + 1 }]);
  }
}

/** One task's entry in the ledger. */
export class Transaction {
  private readonly key: string;
  private readonly entry: Uncommitted;
  private revision = 0;
  /** The ids below it are committed, or may be. */
  private settled = 0;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly ledger: Ledger,
    private readonly series: IdSeries,
    index: string,
    run: string | undefined,
  ) {
    this.key = PREFIX + series.name;
    this.entry = { index, from: 0, to: 0, owner: newOwner(), ...(run && { run }) };
  }

  /** Enters the ids that the series has given out. Call it before they are sent. */
  async reserve(): Promise<void> {
    const { next } = this.series;
    if (next <= this.entry.to || (await this.change({ to: next + Math.min(next, MOST_SPARE_IDS) }))) return;
    throw new DataxError('STATE', 'another process has deleted the uncommitted rows of this task', {
      transient: true,
    });
  }

  async commit(changes: LedgerChange[]): Promise<boolean> {
    if (this.series.next === 0) return this.ledger.change(changes);
    this.settled = this.series.next;
    const isStored = await this.change({ from: this.settled }, changes);
    if (!isStored) this.settled = this.entry.from;
    return isStored;
  }

  /** Runs after the last commit. */
  async close(): Promise<void> {
    if (this.revision > 0) await this.ledger.change([{ key: this.key, revision: this.revision }]);
  }

  /** Leaves the uncommitted rows to `rollBack`. It enters them anew if that has run while this task was still sending. */
  async giveUp(): Promise<void> {
    await this.queue;
    const { key, entry } = this;
    const found: LedgerEntry | undefined = (await this.ledger.get([key])).at(0);
    const from = found ? (found.value as Uncommitted).from : this.settled;
    const value = { index: entry.index, from, to: Math.min(this.series.next, entry.to) };
    if (!found && from >= value.to) return;
    if (!(await this.ledger.change([{ key, revision: found?.revision ?? 0, value }]))) await this.giveUp();
  }

  /** Rows are written while a commit is under way, so the changes take turns. */
  private change(range: Partial<Uncommitted>, others: LedgerChange[] = []): Promise<boolean> {
    const result = this.queue.then(async () => {
      const own = {
        key: this.key,
        revision: this.revision,
        value: { ...this.entry, ...range, at: Date.now() },
      };
      if (!(await this.ledger.change([...others, own]))) return false;
      Object.assign(this.entry, range);
      this.revision++;
      return true;
    });
    this.queue = result.catch(() => {});
    return result;
  }
}
