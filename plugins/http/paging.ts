// Which page to ask for next, and when there is none.

import { DataxError } from 'datax-ts/plugin';
import { isSamePath, parseJsonPath, type JsonPath } from 'datax-ts/files';
import type { StoredUrl } from './api.js';
import type { Options, Params } from './options.js';

const USUAL_PAGE_SIZE = 20;
const MOST_EMPTY_PAGES = 1000;
// How APIs say that more follows: next, next_cursor, nextPageToken, @odata.nextLink, _links.next.href, has_more.
const SIGN_OF_MORE =
  /(^|\.)(next[_-]?(page)?[_-]?(cursor|ur[li]|link|token|offset)?(\.href|\.after)?|has[_-]?(more|next)[_-]?(page)?)$/i;
const NOTHING = ['', 'false', '0', '-1'];
/** What some servers answer for a page past the last. */
const PAST_THE_END = [400, 404, 416, 422];

/** A page to ask for, and what is known of those before it. It is part of the stored format. */
export type PagePlace = {
  /** The pages and rows before it. */
  pages: number;
  rows: number;
  /** The page size to ask for, if any. */
  size?: number;
  cursor?: string;
  link?: StoredUrl;
  /** The rows of the longest page and of the last, and how many empty ones have just followed each other. */
  longest: number;
  last: number;
  empty: number;
  /** Whether the first page had a list. */
  isList?: boolean;
  total?: number;
  /** The hashes of the first page and of the last, by which a resumed run knows a cycle. */
  hashes: string[];
};

/** What an answer says of the pages, outside its rows. */
export class PageFacts {
  readonly values = new Map<string, string | null>();
  /** The path of a value that says that more follows. */
  sign?: string;

  constructor(private readonly wanted: Map<string, JsonPath>) {}

  note(path: JsonPath, text: string | null): void {
    for (const [name, own] of this.wanted) if (isSamePath(path, own)) this.values.set(name, text);
    if (text === null || NOTHING.includes(text) || path.some((step) => typeof step === 'number')) return;
    if (SIGN_OF_MORE.test(path.join('.'))) this.sign ??= path.join('.');
  }
}

/** A page that has arrived whole. */
export interface Page {
  count: number;
  isList: boolean;
  hash: string;
  facts: PageFacts;
  /** The next page in its Link header. */
  link?: string;
  resolve(link: string): StoredUrl;
}

export class Paging {
  readonly kind: 'pageIndex' | 'offset' | 'cursor' | 'nextUrlKey' | 'link';
  private readonly params: NonNullable<Options['pageParams']>;
  private readonly paths = new Map<string, JsonPath>();
  private readonly maxPages: number;

  constructor(
    { pageParams, isPage = pageParams !== undefined, maxPages = Infinity }: Options,
    hasEnvelope: boolean,
  ) {
    const params = (this.params = (isPage && pageParams) || {});
    const kinds = (['pageIndex', 'offset', 'cursor', 'nextUrlKey'] as const).filter((kind) => params[kind]);
    if (kinds.length > 1) throw new DataxError('CONFIG', `pageParams has ${kinds.join(' and ')}. Keep one`);
    this.kind = isPage ? (kinds.at(0) ?? 'pageIndex') : 'link';
    this.maxPages = maxPages;
    const { cursor, nextUrlKey, totalKey, hasMoreKey } = params;
    for (const [name, path] of Object.entries({ cursor: cursor?.path, nextUrlKey, totalKey, hasMoreKey })) {
      if (path === undefined) continue;
      if (!hasEnvelope)
        throw new DataxError('CONFIG', `pageParams.${name} needs a resultKey that tells the rows apart`);
      this.paths.set(name, parseJsonPath(path, `pageParams.${name}`));
    }
  }

  first(): PagePlace {
    const { pageSize, cursor } = this.params;
    const size = pageSize || this.kind === 'pageIndex' ? (pageSize?.value ?? USUAL_PAGE_SIZE) : undefined;
    return { pages: 0, rows: 0, size, cursor: cursor?.value, longest: 0, last: 0, empty: 0, hashes: [] };
  }

  newFacts(): PageFacts {
    return new PageFacts(this.paths);
  }

  requestFor({ pages, rows, size, cursor, link }: PagePlace): { params: Params } | { link: StoredUrl } {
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

  /** Whether the page before this one was shorter than an earlier one, which a cap on the size cannot explain. */
  followsLastPage({ last, longest, total }: PagePlace): boolean {
    return this.isCounted && total === undefined && last < longest;
  }

  /** Whether this status only says that the page lies past the end. */
  isPastTheEnd(place: PagePlace, status: number): boolean {
    const { pages, last, size = 0, total } = place;
    if (this.followsLastPage(place)) return PAST_THE_END.includes(status);
    return this.isCounted && total === undefined && status === 404 && pages > 0 && last < size;
  }

  /** The page after one, or undefined at the end. It throws if the pages end while the answer says that more follows. */
  after(place: PagePlace, page: Page): PagePlace | undefined {
    const { count, facts } = page;
    const next: PagePlace = {
      pages: place.pages + 1,
      rows: place.rows + count,
      size: place.size,
      longest: Math.max(place.longest, count),
      last: count,
      empty: count > 0 ? 0 : place.empty + 1,
      isList: place.isList ?? page.isList,
      total: this.totalIn(page) ?? place.total,
      hashes: count > 0 ? [place.hashes.at(0) ?? page.hash, page.hash] : place.hashes,
    };
    if (next.pages >= this.maxPages) return undefined;
    const hasMore = this.hasMoreIn(facts);
    const lacking = (next.total ?? 0) - next.rows - (this.params.offset?.value ?? 0);
    // A total that a full first page reaches, or that the rows pass, may only be the count of each page.
    const mayGoOn =
      hasMore ?? (Boolean(page.link ?? facts.sign) || (place.pages === 0 && count === place.size));
    const isComplete =
      hasMore === false || (this.isCounted && !mayGoOn && next.total !== undefined && lacking === 0);
    const way = isComplete ? undefined : this.wayAfter(place, page, hasMore);
    if (next.empty > MOST_EMPTY_PAGES) throw problem(`over ${MOST_EMPTY_PAGES} pages in a row are empty`);
    if (way) return { ...next, ...way };
    // A job that starts at a later page or cursor cannot tell how many rows it has passed over.
    const startsLater = (this.params.pageIndex?.value ?? 1) > 1 || this.params.cursor?.value !== undefined;
    if (lacking > 0 && !startsLater)
      throw problem(`the pages end after ${next.rows} rows, but totalKey says ${next.total}`);
    return undefined;
  }

  private get isCounted(): boolean {
    return this.kind === 'pageIndex' || this.kind === 'offset';
  }

  private wayAfter(place: PagePlace, page: Page, hasMore?: boolean): Partial<PagePlace> | undefined {
    const { count, facts } = page;
    // A short page is no end, since the server may cap the size.
    if (this.isCounted) return count > 0 || (hasMore ?? page.link) ? {} : undefined;
    const value = this.kind === 'link' ? page.link : facts.values.get(this.kind);
    if (value) {
      const way = this.kind === 'cursor' ? { cursor: value } : { link: page.resolve(value) };
      const isSame = JSON.stringify(way.cursor ?? way.link) === JSON.stringify(place.cursor ?? place.link);
      if (!isSame) return way;
      if (count === 0 && !hasMore) return undefined;
      throw problem('it names itself as the next page. If it is the last, set pageParams.hasMoreKey');
    }
    const sign = page.link ? 'Link header' : hasMore ? 'hasMoreKey' : facts.sign && `"${facts.sign}"`;
    if (!sign) return undefined;
    const advice =
      this.kind === 'link'
        ? 'Say in resultKey and pageParams how to read them, or set "maxPages" to leave them out'
        : `It has nothing at the path in pageParams.${this.kind}, so check that`;
    throw problem(`its ${sign} says that more pages follow. ${advice}`);
  }

  private totalIn({ facts, count }: Page): number | undefined {
    const text = facts.values.get('totalKey') ?? '';
    if (/^\d+$/.test(text)) return Number(text);
    if (!this.paths.has('totalKey') || count === 0) return undefined;
    throw problem(`it has no whole number at "${this.params.totalKey}" (totalKey)`);
  }

  private hasMoreIn({ values }: PageFacts): boolean | undefined {
    if (!this.paths.has('hasMoreKey')) return undefined;
    const text = values.get('hasMoreKey') ?? '';
    if (/^(true|false|1|0)$/.test(text)) return text === 'true' || text === '1';
    throw problem(`it has neither true nor false at "${this.params.hasMoreKey}" (hasMoreKey)`);
  }
}

function problem(message: string): DataxError {
  return new DataxError('IO', message);
}

/** The target of `rel="next"` in a Link header. */
export function nextLinkIn(header: string | string[] = []): string | undefined {
  const links = [header]
    .flat()
    .join(',')
    .matchAll(/<([^<>]*)>((?:[^"<]|"(?:[^"\\]|\\.)*")*)/g);
  for (const [, target, parameters] of links)
    for (const [, name, quoted, bare] of parameters.matchAll(
      /;\s*([^\s=;,]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s;,]*))/g,
    ))
      if (name.toLowerCase() === 'rel' && /(^|[\s'])next([\s']|$)/i.test(quoted ?? bare)) return target;
  return undefined;
}
