import { unescape } from 'node:querystring';
import { DataxError } from 'datax-ts/plugin';
import type { Client } from './client.js';

export interface Listed {
  /** It ends in a slash for a folder. */
  key: string;
  size: number;
  modifiedMs: number;
  version?: string;
}

/** Listings may have milliseconds, and headers never do. */
export function wholeSeconds(date: string): number {
  return Math.floor(Date.parse(date) / 1000) * 1000;
}

/** An ETag, which not every listing has in quotes. */
export function versionOf(etag = ''): string | undefined {
  return etag.replace(/^W\/|"/g, '') || undefined;
}

/** The keys with a prefix, a page at a time. With a `delimiter` in the query, deeper keys come as their folder. */
export async function* listKeys(
  client: Client,
  prefix: string,
  query: Record<string, string> = {},
): AsyncIterable<Listed> {
  for (let token = ''; ;) {
    const from = token ? { 'continuation-token': token } : undefined;
    // XML cannot hold every character that a key can.
    const asked = { 'list-type': '2', 'encoding-type': 'url', prefix, ...query, ...from };
    const page = await client.ask({ method: 'GET', key: '', query: asked }, 'ListBucketResult');
    const isEncoded = page.textOf('EncodingType') === 'url';
    const decode = (text: string): string => (isEncoded ? unescape(text.replaceAll('+', ' ')) : text);
    for (const item of page.all('Contents')) {
      if (item.all('Key').length === 0)
        throw new DataxError('IO', `the listing of ${client.nameOf(prefix)} has an object without a key`);
      const key = decode(item.textOf('Key'));
      const size = item.textOf('Size');
      if (!/^\d{1,15}$/.test(size))
        throw new DataxError('IO', `the listing gives no size for ${client.nameOf(key)}`);
      const modifiedMs = wholeSeconds(item.textOf('LastModified'));
      yield { key, size: Number(size), modifiedMs, version: versionOf(item.textOf('ETag')) };
    }
    for (const item of page.all('CommonPrefixes'))
      yield { key: decode(item.textOf('Prefix')), size: 0, modifiedMs: 0 };
    const isTruncated = page.textOf('IsTruncated').trim();
    const next = page.textOf('NextContinuationToken');
    if (isTruncated ? /^(false|0)$/i.test(isTruncated) : next === '') return;
    if (next === '' || next === token)
      throw new DataxError('IO', `the listing of ${client.nameOf(prefix)} stops short, with no next page`);
    token = next;
  }
}
