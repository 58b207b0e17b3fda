// Which page to ask for next, and when there is none.

import type { IncomingHttpHeaders } from 'node:http';
import { DataxError } from 'datax-ts/plugin';
import { isSamePath, parseJsonPath, type ItemSelection, type JsonPath } from 'datax-ts/files';
import type { StoredUrl } from './api.js';
import { PageFacts, type Count, type KnownKeys } from './facts.js';
import type { Options, Params } from './options.js';

const USUAL_PAGE_SIZE = 20;
const MOST_EMPTY_PAGES = 1000;
/** What some servers answer for a page past the last. */
const PAST_THE_END = [400, 404, 416, 422];
/** A parameter in a link, or a cursor, that only counts pages or rows. */
const COUNTER =
  /^(\$|%24)?(page(_|-|\[|%5B)?)?(page|no|num|number|index|offset|skip|start(_?at)?)(]|%5D)?=\d+$/i;

/** What a request for a page is made from. */
type Address = {
  /** The pages and rows before it. */
  pages: number;
  rows: number;
  /** The page size to ask for, if any. */
  size?: number;
  cursor?: string;
  link?: StoredUrl;
};

/** A page to ask for, and what is known of those before it. It is part of the stored format. */
export type PagePlace = Address & {
  /** The page before it, if a row that the source gains or loses can move others between the two. */
  before?: Address;
  /** The rows of the longest page and of the last, and how many empty ones have just followed each other. */
  longest: number;
  last: number;
  empty: number;
  /** Whether the first page had a list. */
  isList?: boolean;
  /** The number of all rows as the server last gave it, and the least that it has given. */
  total?: number;
  least?: { key: string; value: number };
  /** The hashes of the first page and of the last, by which a resumed run knows a cycle or a changed page. */
  hashes: string[];
};

/** A page that has arrived whole. */
export interface Page {
  count: number;
  isList: boolean;
  hash: string;
  facts: PageFacts;
  resolve(link: string): StoredUrl;
}

export class Paging {
  readonly kind: 'pageIndex' | 'offset' | 'cursor' | 'nextUrlKey' | 'link';
  /** Where the line of a page's last item has the cursor, if it comes from there. */
  readonly cursorInLine?: JsonPath;
  private readonly params: NonNullable<Options['pageParams']>;
  private readonly keys: KnownKeys;
  private readonly maxPages: number;

  constructor(
    { pageParams, isPage = pageParams !== undefined, maxPages = Infinity, ignoreKeys = [] }: Options,
    selection: ItemSelection,
  ) {
    const params = (this.params = (isPage && pageParams) || {});
    const kinds = (['pageIndex', 'offset', 'cursor', 'nextUrlKey'] as const).filter((kind) => params[kind]);
    if (kinds.length > 1) throw new DataxError('CONFIG', `pageParams has ${kinds.join(' and ')}. Keep one`);
    this.kind = isPage ? (kinds.at(0) ?? 'pageIndex') : 'link';
    this.maxPages = maxPages;
    this.keys = { wanted: new Map(), ignored: ignoreKeys, rows: selection.path };
    const { cursor, nextUrlKey, totalKey, hasMoreKey } = params;
    if (cursor && (cursor.path === undefined) === (cursor.itemPath === undefined))
      throw new DataxError('CONFIG', 'pageParams.cursor needs either a path or an itemPath');
    if (cursor?.itemPath !== undefined) this.cursorInLine = pathInLine(cursor.itemPath, selection);
    for (const [name, path] of Object.entries({ cursor: cursor?.path, nextUrlKey, totalKey, hasMoreKey })) {
      if (path === undefined) continue;
      if (selection.path.length === 0)
        throw new DataxError('CONFIG', `pageParams.${name} needs a resultKey that tells the rows apart`);
      this.keys.wanted.set(name, parseJsonPath(path, `pageParams.${name}`));
    }
  }

  first(): PagePlace {
    const { pageSize, cursor } = this.params;
    const size = pageSize || this.kind === 'pageIndex' ? (pageSize?.value ?? USUAL_PAGE_SIZE) : undefined;
    return { pages: 0, rows: 0, size, cursor: cursor?.value, longest: 0, last: 0, empty: 0, hashes: [] };
  }

  newFacts(headers: IncomingHttpHeaders): PageFacts {
    return new PageFacts(this.keys, headers);
  }

  requestFor({ pages, rows, size, cursor, link }: Address): { params: Params } | { link: StoredUrl } {
    if (link) return { link };
    const { pageIndex, pageSize, offset, cursor: byCursor } = this.params;
    const params: Params = {};
    if (this.kind === 'pageIndex')
      params[pageIndex?.key ?? 'pageIndex'] = String((pageIndex?.value ?? 1) + pages);
    if (offset) params[offset.key ?? 'offset'] = String((offset.value ?? 0) + rows);
    if (byCursor && cursor !== undefined) params[byCursor.key] = cursor;
    if (size !== undefined) params[pageSize?.key ?? 'pageSize'] = String(size);
    return { params };
  }

  /** Whether the pages before this one have reached a total, or got shorter, which a cap on the size cannot explain. */
  followsLastPage({ rows, last, longest, total }: PagePlace): boolean {
    return this.isCounted && (last < longest || (rows === total && rows > last));
  }

  /** Whether this status only says that the page lies past the end. */
  isPastTheEnd(place: PagePlace, status: number): boolean {
    const { pages, rows, last, size = 0, total } = place;
    if (this.followsLastPage(place)) return PAST_THE_END.includes(status);
    return this.isCounted && status === 404 && pages > 0 && (last < size || rows === total);
  }

  /** The number of all rows, as a page gives it. */
  totalIn(place: PagePlace, page: Page): Count | undefined {
    const { facts, count } = page;
    // The total in one object may be a sum of money. It is doubted only if it may count a list there.
    const mayCountRows = page.isList || (facts.listed > 0 && (facts.rowTotal?.value ?? 0) > facts.listed);
    const total = this.namedTotalIn(page) ?? (mayCountRows ? facts.rowTotal : undefined);
    const isOwnCount = place.pages > 0 && total?.value === count;
    return isOwnCount ? undefined : total;
  }

  /** The page after one, or undefined at the end. It throws if the answer says that rows are missing. */
  after(place: PagePlace, page: Page): PagePlace | undefined {
    const { count, facts } = page;
    if (facts.failure)
      throw problem(`"${facts.failure}" says that the request has failed. ${howToIgnore(facts.failure)}`);
    const total = this.totalIn(place, page);
    const next: PagePlace = {
      pages: place.pages + 1,
      rows: place.rows + count,
      size: place.size,
      longest: Math.max(place.longest, count),
      last: count,
      empty: count > 0 ? 0 : place.empty + 1,
      isList: place.isList ?? page.isList,
      total: total?.value ?? place.total,
      least: total && total.value < (place.least?.value ?? Infinity) ? total : place.least,
      hashes: count > 0 ? [place.hashes.at(0) ?? page.hash, page.hash] : place.hashes,
    };
    if (next.pages >= this.maxPages) return undefined;
    if (next.empty > MOST_EMPTY_PAGES) throw problem(`over ${MOST_EMPTY_PAGES} pages in a row are empty`);
    const hasMore = this.hasMoreIn(facts);
    const isComplete = hasMore === undefined ? this.reachesTotal(next, facts) : !hasMore;
    const way = isComplete ? undefined : this.wayAfter(place, page, hasMore);
    if (way) {
      const { pages, rows, size, cursor, link } = place;
      const canShift = count > 0 && this.countsRows(way);
      return { ...next, ...way, before: canShift ? { pages, rows, size, cursor, link } : undefined };
    }
    this.assertComplete(next);
    if (this.kind === 'link' && facts.pageTotal && facts.pageTotal.value > next.pages)
      throw this.unfinished(facts.pageTotal.key, `says that there are ${facts.pageTotal.value} pages`);
    return undefined;
  }

  /** Call it with the place that follows the last page. */
  assertComplete({ rows, least }: PagePlace): void {
    const { pageIndex, offset, cursor } = this.params;
    // A job that starts at a later page or cursor cannot tell how many rows it has passed over.
    if ((pageIndex?.value ?? 1) > 1 || cursor?.value !== undefined) return;
    if (least && least.value > rows + (offset?.value ?? 0))
      throw this.unfinished(least.key, `says ${least.value}, but the pages end after ${rows} rows`);
  }

  private get isCounted(): boolean {
    return this.kind === 'pageIndex' || this.kind === 'offset';
  }

  private countsRows({ cursor, link }: Partial<Address>): boolean {
    const parts = link?.query ?? [`${this.params.cursor?.key}=${cursor}`];
    return this.isCounted || parts.some((part) => typeof part === 'string' && COUNTER.test(part));
  }

  private reachesTotal({ pages, rows, size = 0, total }: PagePlace, facts: PageFacts): boolean {
    const { totalKey, offset } = this.params;
    // A total that a full first page reaches may only be the count of each page.
    const mayGoOn = Boolean(facts.link ?? facts.sign) || (pages === 1 && rows > 0 && rows >= size);
    return this.isCounted && totalKey !== undefined && !mayGoOn && total === rows + (offset?.value ?? 0);
  }

  private wayAfter(place: PagePlace, page: Page, hasMore?: boolean): Partial<Address> | undefined {
    const { count, facts } = page;
    // A short page is no end, since the server may cap the size.
    if (this.isCounted && (count > 0 || (hasMore ?? facts.link))) return {};
    if (this.isCounted && place.rows >= (place.total ?? Infinity)) return undefined;
    const value = this.kind === 'link' ? facts.link : facts.values.get(this.kind);
    if (value) {
      const way = this.kind === 'cursor' ? { cursor: value } : { link: page.resolve(value) };
      const isSame = JSON.stringify(way.cursor ?? way.link) === JSON.stringify(place.cursor ?? place.link);
      if (!isSame) return way;
      if (count === 0 && !hasMore) return undefined;
      throw problem('it names itself as the next page. If it is the last, set pageParams.hasMoreKey');
    }
    if (this.cursorInLine && count > 0)
      throw problem(`its last item has no cursor at "${this.params.cursor?.itemPath}" (itemPath)`);
    if (facts.link ?? hasMore) {
      const sign = facts.link ? 'Link header' : 'hasMoreKey';
      throw problem(`its ${sign} says that more pages follow, but it has nothing at pageParams.${this.kind}`);
    }
    if (facts.sign) throw this.unfinished(facts.sign, 'says that more pages follow');
    return undefined;
  }

  private unfinished(key: string, claim: string): DataxError {
    const advice =
      this.kind === 'link'
        ? 'Say in resultKey and pageParams how to read the pages, or set "maxPages" to leave them out'
        : `Check pageParams.${this.kind}${this.kind === 'pageIndex' ? ', and whether the first page is 0' : ''}`;
    const otherwise = key === this.params.totalKey ? '' : `. ${howToIgnore(key)}`;
    return problem(`"${key}" ${claim}. ${advice}${otherwise}`);
  }

  private namedTotalIn({ facts, count }: Page): Count | undefined {
    const key = this.params.totalKey;
    if (key === undefined) return undefined;
    const text = facts.values.get('totalKey') ?? '';
    if (/^\d+$/.test(text)) return { key, value: Number(text) };
    if (count === 0) return undefined;
    throw problem(`it has no whole number at "${key}" (totalKey)`);
  }

  private hasMoreIn({ values }: PageFacts): boolean | undefined {
    if (this.params.hasMoreKey === undefined) return undefined;
    const text = values.get('hasMoreKey') ?? '';
    if (/^(true|false|1|0)$/.test(text)) return text === 'true' || text === '1';
    throw problem(`it has neither true nor false at "${this.params.hasMoreKey}" (hasMoreKey)`);
  }
}

function problem(message: string): DataxError {
  return new DataxError('IO', message);
}

function howToIgnore(key: string): string {
  return `If that key means something else, set "ignoreKeys": ${JSON.stringify([key])}`;
}

/** The line of an item has only the job's columns, under their names. */
function pathInLine(given: string, { columns }: ItemSelection): JsonPath {
  const path = parseJsonPath(given, 'pageParams.cursor.itemPath');
  if (!columns) return path;
  const column = columns.find((one) => isSamePath(one.path, path));
  if (column) return [column.name];
  throw new DataxError('CONFIG', `pageParams.cursor.itemPath is "${given}", so "column" must have that too`);
}
