import type { IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { DataxError, type Chunks } from 'datax-ts/plugin';
import { gathered, readResuming, withRetries } from 'datax-ts/files';
import type { Client, Request } from './client.js';
import { versionOf } from './listing.js';
import { hasStatus, unlessMissing } from './refusal.js';

// A socket gives 64 KiB at a time, which would make for small batches.
const CHUNK_BYTES = 1 << 20;
const SHORTER = 'was replaced by a shorter object while the job ran';

/** A range of one version of an object, however often the transfer is cut. */
export function download(client: Client, key: string, start: number, end: number, version?: string): Chunks {
  const path = client.nameOf(key);

  function problemWith({ headers }: IncomingMessage, from: number): string | undefined {
    const sent = versionOf(headers.etag);
    if (sent && sent !== (version ??= sent)) return 'was replaced while the job ran';
    // Some servers send a range with the status 200.
    const range = headers['content-range'] ?? `bytes 0-0/${headers['content-length'] ?? '*'}`;
    const [first, size] = /^bytes (\d+)-\d+\/(\d+|\*)$/.exec(range)?.slice(1).map(Number) ?? [];
    if (first !== from) return `was not sent from byte ${from}, as was asked`;
    return size < end ? SHORTER : undefined;
  }

  return readResuming(client.context, { path, start, end }, async function* (from) {
    const request: Request = { method: 'GET', key, headers: { Range: `bytes=${from}-${end - 1}` } };
    const { response, exchange } = await client.open(request).catch((error: unknown) => {
      throw hasStatus(error, 416) ? new DataxError('IO', `${path} ${SHORTER}`) : error;
    });
    const problem = problemWith(response, from);
    if (problem) {
      exchange.abort();
      throw new DataxError('IO', `${path} ${problem}`);
    }
    yield* gathered(exchange.chunks(), Math.min(CHUNK_BYTES, end - from));
  });
}

/** A small object in one request, or undefined if it is missing. */
export function downloadWhole(client: Client, key: string): Promise<Buffer | undefined> {
  const attempt = async (): Promise<Buffer> =>
    buffer((await client.open({ method: 'GET', key })).exchange.chunks());
  return unlessMissing(withRetries(client.context, attempt));
}
