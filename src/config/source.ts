import { closeSync, openSync, readSync } from 'node:fs';
import { DataxError, messageOf } from '../errors.js';
import { MAX_JOB_BYTES } from '../limits.js';

const JOB_ID_IN_URL = /\/instance\/(\d+)\/config\.xml|\/inner\/job\/(\d+)\/(?:config|taskGroup\/)/;

export function isUrl(location: string): boolean {
  return /^https?:\/\//i.test(location);
}

/** The id that was given, or for -1 the one in the URL, or 0. */
export function jobIdOf({ jobId, location }: { jobId: number; location: string }): number {
  if (jobId !== -1) return jobId;
  const match = JOB_ID_IN_URL.exec(location);
  return Number(match?.[1] ?? match?.[2] ?? 0);
}

/** Collects a job's bytes up to the size limit. */
class JobText {
  private readonly chunks: Uint8Array[] = [];
  private size = 0;

  add(chunk: Uint8Array): void {
    this.size += chunk.length;
    if (this.size > MAX_JOB_BYTES)
      throw new Error(`it is larger than the limit of ${MAX_JOB_BYTES >> 20} MiB`);
    this.chunks.push(chunk);
  }

  decode(): string {
    try {
      return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(this.chunks));
    } catch {
      throw new Error('it is not UTF-8 text. Save it as UTF-8');
    }
  }
}

/** Reads in pieces rather than by size, since the path may be a pipe or a device. */
export function readTextFile(path: string, what: string): string {
  let file: number | undefined;
  try {
    file = openSync(path, 'r');
    const text = new JobText();
    for (;;) {
      const chunk = Buffer.allocUnsafe(1 << 16);
      const count = readSync(file, chunk);
      if (count === 0) return text.decode();
      text.add(chunk.subarray(0, count));
    }
  } catch (error) {
    const cause =
      (error as NodeJS.ErrnoException).code === 'ENOENT' ? 'there is no such file' : messageOf(error);
    throw new DataxError('JOB_SOURCE', `cannot read ${what}, ${path}: ${cause}`);
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

export async function fetchJob(location: string, timeoutMs: number, signal: AbortSignal): Promise<string> {
  const timeout = AbortSignal.timeout(timeoutMs);
  try {
    const url = new URL(location);
    const login = decodeURIComponent(`${url.username}:${url.password}`);
    const headers = url.username
      ? { authorization: `Basic ${Buffer.from(login).toString('base64')}` }
      : undefined;
    url.username = url.password = '';
    const response = await fetch(url, { headers, signal: AbortSignal.any([signal, timeout]) });
    if (response.status !== 200)
      throw new Error(`the server answered ${response.status} ${response.statusText}`);
    const text = new JobText();
    for await (const chunk of response.body ?? []) text.add(chunk as Uint8Array);
    return text.decode();
  } catch (error) {
    signal.throwIfAborted();
    const cause = timeout.aborted
      ? `no complete answer within ${timeoutMs} ms (core.dataXServer.timeout)`
      : messageOf((error as Error).cause ?? error);
    throw new DataxError('JOB_SOURCE', `cannot read the job at ${location}: ${cause}`);
  }
}
