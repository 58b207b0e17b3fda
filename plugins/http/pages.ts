import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { DataxError, type Chunks, type PluginContext } from 'datax-ts/plugin';
import { isSamePath, JsonItems, lackingKeys, withRetries, type ItemSelection } from 'datax-ts/files';
import { HttpError, NetworkFault, type HttpResponse } from 'datax-ts/http';
import { about, forEachValue, hasKnownEnd, type Api } from './api.js';
import { Lines } from './lines.js';
import type { Options } from './options.js';
import type { Page, PagePlace, Paging } from './paging.js';

// Small pages are read together, since each batch and each commit has a cost of its own.
const GROUP_BYTES = 3_000_000;
const GROUP_MS = 500;
const HASH_LENGTH = 12;
const LF = 10;

/** What the pages are read with. */
export interface PageSource {
  context: PluginContext<Options>;
  api: Api;
  paging: Paging;
  selection: ItemSelection;
}

interface ReceivedPage extends Page {
  lastLine?: Buffer;
  /** Whether it has the last line of the page before it. */
  overlaps: boolean;
}

/** Goes through the pages from one place on. It holds a group of whole ones, so that no row of a cut answer gets out. */
export class Pages {
  readonly lines = new Lines();
  /** The first page in `lines`, and the one to ask for next. */
  start: PagePlace;
  next?: PagePlace;
  rows = 0;
  /** The hashes of the pages' items, and the requests that led to empty ones. */
  private readonly seen: Set<string>;
  /** The last line so far. A resumed run starts without one. */
  private lastLine?: Buffer;
  private readonly unmet: Set<NonNullable<ItemSelection['columns']>[number]>;

  constructor(
    private readonly source: PageSource,
    from: PagePlace,
  ) {
    this.start = this.next = from;
    this.seen = new Set(from.hashes);
    this.unmet = new Set(source.selection.columns?.filter(({ isOptional }) => !isOptional));
  }

  /** Takes the job's first group. It goes on until each path in `column` has been met, since one may be misspelt. */
  async takeFirst(signal: AbortSignal): Promise<void> {
    await this.settlePageSize(signal);
    await this.fill(signal, Infinity, () => this.unmet.size > 0);
    const paths = [...this.unmet].map(({ given }) => given);
    if (paths.length > 0 && this.rows > 0)
      throw new DataxError(
        'SCHEMA',
        `no item has ${lackingKeys(paths)}, as in ${JSON.stringify({ index: paths[0], optional: true })}`,
      );
  }

  /** Replaces the group by the next, which has at least `leastBytes` if there are so many. */
  async takeNext(from: PagePlace, signal: AbortSignal, maxRows: number, leastBytes = 0): Promise<void> {
    this.startAt(from);
    await this.fill(signal, maxRows, () => this.lines.length < leastBytes);
  }

  private startAt(place: PagePlace): void {
    this.start = this.next = place;
    this.lines.truncate(0);
    this.rows = 0;
  }

  private async fill(signal: AbortSignal, maxRows: number, needsMore: () => boolean): Promise<void> {
    const deadline = performance.now() + GROUP_MS;
    const hasRoom = ({ last }: PagePlace): boolean =>
      this.lines.length < GROUP_BYTES && this.rows + last <= maxRows && performance.now() < deadline;
    while (this.next && (this.rows === 0 || needsMore() || hasRoom(this.next)))
      await this.take(this.next, signal);
  }

  /** A server that caps the size may still skip rows by the size that was asked for. So the job asks for the cap. */
  private async settlePageSize(signal: AbortSignal): Promise<void> {
    const { start } = this;
    if (this.source.paging.kind !== 'pageIndex') return;
    await this.take(start, signal);
    const cap = this.rows;
    if (!this.next || cap === 0 || cap >= (start.size ?? 0)) return;
    if ((this.next.total ?? 0) <= cap) {
      // A server may refuse this size. The request with the job's own size then shows any real fault.
      const second = await this.peek({ ...this.next, size: cap }, signal).catch(() => undefined);
      if (!second?.count) return;
    }
    this.source.context.log.info(`The server gives ${cap} rows a page, so the job asks for that size.`);
    this.seen.clear();
    this.startAt({ ...start, size: cap });
  }

  private async take(place: PagePlace, signal: AbortSignal): Promise<void> {
    const page = await this.fetch(place, signal);
    const isResumed = this.lastLine === undefined;
    if (isResumed || (page && this.mayHaveShifted(place, page))) await this.assertInPlace(place, signal);
    this.next = this.naming(place, () => this.accept(place, page));
  }

  /** Gives the page that follows. */
  private accept(place: PagePlace, page?: ReceivedPage): PagePlace | undefined {
    const { paging } = this.source;
    if (!page) return void paging.assertComplete(place);
    if (place.isList && !page.isList && page.count > 0)
      throw new DataxError('SCHEMA', 'it has an object where the first page had a list');
    const mark = page.count > 0 ? page.hash : JSON.stringify(paging.requestFor(place));
    if (this.seen.has(mark)) {
      const advice =
        'Check the keys in pageParams. If the server repeats its last page, set totalKey or hasMoreKey there';
      throw new DataxError('IO', `it repeats an earlier page. ${advice}`);
    }
    this.seen.add(mark);
    this.rows += page.count;
    this.lastLine = page.lastLine ?? this.lastLine;
    return paging.after(place, page);
  }

  /** A row that the source gains or loses on an earlier page moves all later ones to other pages. */
  private mayHaveShifted(place: PagePlace, page: ReceivedPage): boolean {
    const total = this.naming(place, () => this.source.paging.totalIn(place, page));
    return page.overlaps || (total !== undefined && total.value !== place.total);
  }

  /** If the page before this one is still the same, no row has moved between them. */
  private async assertInPlace(place: PagePlace, signal: AbortSignal): Promise<void> {
    const { before, hashes } = place;
    if (!before) return;
    const again = await this.peek({ ...this.source.paging.first(), ...before }, signal);
    if (again?.hash === hashes.at(-1)) return;
    const advice =
      'Ask for rows that do not change, in a fixed order, or page by a cursor. A job with checkpoints needs --restart';
    const problem = 'it has changed since it was read, so rows may be lost or repeated';
    throw new DataxError('STATE', `${this.nameOf(before)}: ${problem}. ${advice}`);
  }

  private nameOf({ pages }: { pages: number }): string {
    const { url } = this.source.api;
    return `${url.origin}${url.pathname}, page ${pages + 1}`;
  }

  /** Names the page in any error. */
  private naming<Result>(place: PagePlace, work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      throw about(this.nameOf(place), error);
    }
  }

  /** Asks for a page without keeping its rows. */
  private async peek(place: PagePlace, signal: AbortSignal): Promise<Page | undefined> {
    const { length } = this.lines;
    const page = await this.fetch(place, signal);
    this.lines.truncate(length);
    return page;
  }

  /** Undefined for a page past the end. The client repeats a failed request, and this a failed body. */
  private async fetch(place: PagePlace, signal: AbortSignal): Promise<ReceivedPage | undefined> {
    const { api, paging, context } = this.source;
    const { length } = this.lines;
    let isNetworkFault = false;
    const outcome = await withRetries({ ...context, signal }, async () => {
      let response;
      try {
        response = await api.ask(paging.requestFor(place), signal);
      } catch (refusal) {
        return { refusal };
      }
      try {
        return { page: await this.receive(response, place) };
      } catch (error) {
        this.lines.truncate(length);
        isNetworkFault = error instanceof NetworkFault;
        throw about(this.nameOf(place), error);
      }
    }).catch((error: unknown) => {
      signal.throwIfAborted();
      // An answer that arrives whole and is cut each time is the server's own fault, which waiting will not mend.
      if (isNetworkFault || !(error instanceof DataxError)) throw error;
      throw new DataxError(error.code, error.message);
    });
    const { page, refusal } = outcome;
    if (page || (refusal instanceof HttpError && paging.isPastTheEnd(place, refusal.status))) return page;
    throw refusal;
  }

  private async receive(response: HttpResponse<Chunks>, place: PagePlace): Promise<ReceivedPage> {
    const { api, paging, selection, context } = this.source;
    const facts = paging.newFacts(response.headers);
    const hash = createHash('sha1');
    const items = new JsonItems(selection, {
      maxRecordBytes: context.options.maxRecordBytes,
      allowsNull: paging.followsLastPage(place),
      onValue: (path, text) => facts.note(path, text),
      onItemText: (bytes) => hash.update(bytes),
    });
    const { lastLine, overlaps } = await this.keepLines(items, response);
    const hasBareObjects = selection.path.length === 0 && !items.isList && items.count > 0;
    if (hasBareObjects && !hasKnownEnd(response) && !context.options.allowUnknownLength) {
      const problem =
        'the answer has no length, chunks or compression, so a cut between two rows would not show';
      throw new DataxError('IO', `${problem}. To read it all the same, set "allowUnknownLength": true`);
    }
    // One object may be the wrapping of rows that the job has not named.
    if (lastLine && !items.isList && items.count === 1 && !selection.columns && place.pages === 0)
      await forEachValue(Readable.from([lastLine]), (path, text) => facts.note(path, text));
    const { cursorInLine } = paging;
    if (lastLine && cursorInLine)
      await forEachValue(Readable.from([lastLine]), (path, text) => {
        if (isSamePath(path, cursorInLine)) facts.values.set('cursor', text);
      });
    for (const column of this.unmet) if (!items.unmet.has(column)) this.unmet.delete(column);
    return {
      count: items.count,
      isList: items.isList,
      hash: hash.digest('base64').slice(0, HASH_LENGTH),
      facts,
      lastLine,
      overlaps,
      resolve: (link) => api.linkIn(response, link),
    };
  }

  private async keepLines(
    items: JsonItems,
    response: HttpResponse<Chunks>,
  ): Promise<Pick<ReceivedPage, 'lastLine' | 'overlaps'>> {
    let lastLine;
    let overlaps = false;
    try {
      for await (const lines of items.lines(this.source.api.textOf(response))) {
        this.lines.append(lines);
        overlaps ||= this.lastLine !== undefined && lines.includes(this.lastLine);
        lastLine = Buffer.from(lines.subarray(lines.lastIndexOf(LF, -2) + 1));
      }
    } catch (error) {
      throw items.isCut ? new DataxError('IO', (error as Error).message, { transient: true }) : error;
    }
    if (!items.hasDocument && response.status !== 204)
      throw new DataxError('IO', 'the answer is empty', { transient: true });
    return { lastLine, overlaps };
  }
}
