import { closeSync, openSync, readSync } from 'node:fs';
import { DataxError, messageOf } from '../errors.js';
import { MAX_JOB_BYTES } from '../limits.js';

const JOB_ID_IN_URL = /\/instance\/(\d+)\/config\.xml|\/inner\/job\/(\d+)\/(?:config|taskGroup\/)/;

export function isUrl(location: string): boolean {
  return /^https?:\/\//i.test(location);
}

/** The job's id: the one that was given, or for -1 the one in the URL, or 0. */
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
    throw new DataxError('JOB_SOURCE', `cannot read ${what}, ${path}: ${readFailureOf(error)}`);
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

export function readFailureOf(error: unknown): string {
  const { code } = error as NodeJS.ErrnoException;
  if (code === 'EISDIR') return 'it is a folder, and one file is needed';
  return code === 'ENOENT' ? 'there is no such file' : messageOf(error);
}

export async function fetchJob(location: string, timeoutMs: number, signal: AbortSignal): Promise<string> {
  const { HttpClient, HttpError } = await import('../sdk/http/index.js');
  const { STATUS_CODES } = await import('node:http');
  const timeout = AbortSignal.timeout(timeoutMs);
  const log = { debug() {}, info() {}, warn() {} };
  let client: InstanceType<typeof HttpClient> | undefined;
  try {
    const context = { log, signal: AbortSignal.any([signal, timeout]), waitsMs: [] };
    client = new HttpClient(context, { baseUrl: location, timeoutSec: timeoutMs / 1000 });
    const { status, body } = await client.stream(location);
    if (status !== 200) throw new HttpError('GET', status, '');
    const text = new JobText();
    for await (const chunk of body) text.add(chunk);
    return text.decode();
  } catch (error) {
    signal.throwIfAborted();
    let cause = messageOf((error as Error).cause ?? error) || messageOf(error);
    if (error instanceof HttpError)
      cause = `the server answered ${error.status} ${STATUS_CODES[error.status] ?? ''}`.trim();
    if (timeout.aborted) cause = `no complete answer within ${timeoutMs} ms (core.dataXServer.timeout)`;
    throw new DataxError('JOB_SOURCE', `cannot read the job at ${location}: ${cause}`);
  } finally {
    client?.close();
  }
}
