// What an answer says of the pages, in its headers and around its rows.

import type { IncomingHttpHeaders } from 'node:http';
import { isSamePath, type JsonPath } from 'datax-ts/files';

// These match a path in lower case, without `_` and `-`. So `nextcursor` stands for next_cursor and nextCursor.
const SIGN_OF_MORE =
  /(^|\.)(next(page|records)?\.?(cursor|ur[li]|link|token|offset|href|after)?|has(more|next)(page)?|more|continuationtoken|(is)?truncated|exceededtransferlimit)$/;
const SIGN_OF_LAST = /(^|\.)(is)?last(page)?$/;
const ROW_TOTAL =
  /^(total(count|items|elements|results|records|rows|entries|size|hits|\.value)?|(@odata\.)?count|numfound|nbhits)$/;
const PAGE_TOTAL = /^(totalpages|pagecount|lastpage|(nb|num)pages)$/;
/** Objects whose counts are about the rows, unlike those of a quota or a facet. */
const ABOUT_PAGES = /^((meta|metadata|pagination|paging|page|pageinfo|info|resultinfo)\.)+/;
const HEADER_PREFIX = /^x-(wp-|pagination-)?/;
const NOTHING = ['', 'false', '0', '-1'];

/** A number in an answer, and the path or header that has it. */
export interface Count {
  key: string;
  value: number;
}

/** What the job says about the keys of an answer. */
export interface KnownKeys {
  /** The paths in `pageParams`, by their options. */
  wanted: Map<string, JsonPath>;
  ignored: string[];
  rows: JsonPath;
}

/** Beside the values that the job names, it notes those whose usual names show that rows are missing. */
export class PageFacts {
  readonly values = new Map<string, string | null>();
  /** The key that says that more follows. */
  sign?: string;
  /** The key that says that the request has failed, whatever its status. */
  failure?: string;
  /** The largest of each kind, since a page may also count its own rows. */
  rowTotal?: Count;
  pageTotal?: Count;
  /** The next page in the Link header. */
  readonly link?: string;
  /** The length of the longest list around the rows. */
  listed = 0;

  constructor(
    private readonly keys: KnownKeys,
    headers: IncomingHttpHeaders,
  ) {
    this.link = nextLinkIn(headers.link);
    for (const [name, text] of Object.entries(headers))
      if (HEADER_PREFIX.test(name)) this.guess(name, [name.replace(HEADER_PREFIX, '')], String(text));
    const [, total] = /^(?!bytes).*\/(\d+)$/.exec(headers['content-range'] ?? '') ?? [];
    if (total) this.guess('content-range', ['total'], total);
  }

  note(path: JsonPath, text: string | null): void {
    for (const [name, own] of this.keys.wanted) if (isSamePath(path, own)) this.values.set(name, text);
    const top = String(path[0]);
    if (meansFailure(top, text ?? '') && !this.keys.ignored.includes(top)) this.failure ??= top;
    const index = path.find((step) => typeof step === 'number');
    if (index === undefined) return this.guess(path.join('.'), this.besideRows(path), text ?? '');
    this.listed = Math.max(this.listed, index + 1);
    if (text === 'next' && path.at(-1) === 'rel') this.guess(top, ['next'], text);
  }

  /** A path without the objects that also hold the rows. */
  private besideRows(path: JsonPath): JsonPath {
    const parting = path.findIndex((step, at) => step !== this.keys.rows[at]);
    return path.slice(parting);
  }

  private guess(key: string, path: JsonPath, text: string): void {
    if (this.keys.ignored.includes(key)) return;
    const name = path.join('.').toLowerCase().replace(/[_-]/g, '');
    const isNumber = /^\d+$/.test(text);
    // Airtable calls its cursor `offset`.
    const isCursor = name === 'offset' && !isNumber;
    if (!NOTHING.includes(text) && (isCursor || SIGN_OF_MORE.test(name))) this.sign ??= key;
    if (text === 'false' && SIGN_OF_LAST.test(name)) this.sign ??= key;
    if (!isNumber) return;
    const count = { key, value: Number(text) };
    const own = name.replace(ABOUT_PAGES, '');
    if (ROW_TOTAL.test(own) && count.value > (this.rowTotal?.value ?? 0)) this.rowTotal = count;
    if (PAGE_TOTAL.test(own) && count.value > (this.pageTotal?.value ?? 0)) this.pageTotal = count;
  }
}

function meansFailure(key: string, text: string): boolean {
  if (/^errors?$/i.test(key)) return !['', 'false', '0'].includes(text);
  return /^(success|ok)$/i.test(key) && text === 'false';
}

/** The target of `rel="next"` in a Link header. */
function nextLinkIn(header: string | string[] = []): string | undefined {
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
