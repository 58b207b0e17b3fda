import type { IncomingHttpHeaders } from 'node:http';
import { DataxError } from 'datax-ts/plugin';
import type { Element } from './xml.js';

const LARGEST_SKEW_MINUTES = 15;
const TRANSIENT_STATUSES = [408, 429, 500, 502, 503, 504];
const TRANSIENT_CODES = ['InternalError', 'SlowDown', 'RequestTimeout', 'ConditionalRequestConflict'];
const LOGIN_ADVICE: Record<string, string | undefined> = {
  InvalidAccessKeyId: 'Check accessId',
  SignatureDoesNotMatch: 'Check accessKey',
  InvalidToken: 'Check sessionToken',
  ExpiredToken: 'Get a new sessionToken',
  AccessDenied: 'Check what accessId is allowed to do',
  NoSuchBucket: 'Check the name of the bucket, and pathStyleAccessEnabled',
  AuthorizationHeaderMalformed: 'Check region',
  PermanentRedirect: 'Check endpoint and region',
};

export interface Answer {
  status: number;
  headers: IncomingHttpHeaders;
  document?: Element;
}

/** A server's "no", with what to do about it. */
export class Refusal extends DataxError {
  readonly status: number;
  readonly reason: string;

  constructor(action: string, answer: Answer, region: string) {
    const { status, document } = answer;
    const reason = document?.textOf('Code') ?? '';
    // The rest of the document may quote the request, with its token.
    const detail = document?.textOf('Message').replace(/\s+/g, ' ').slice(0, 300).replace(/\.$/, '');
    const advice = adviceFor(answer, reason, region);
    const said = [`HTTP ${status}`, reason, detail && `(${detail})`].filter(Boolean).join(' ');
    super(advice ? 'CONNECT' : 'IO', `${action} failed: ${said}${advice ? `. ${advice}` : ''}`, {
      transient: TRANSIENT_STATUSES.includes(status) || TRANSIENT_CODES.includes(reason),
    });
    this.status = status;
    this.reason = reason;
  }
}

export function hasStatus(error: unknown, status: number): boolean {
  return error instanceof Refusal && error.status === status;
}

export function isMissing(error: unknown): boolean {
  return error instanceof Refusal && error.status === 404 && ['', 'NoSuchKey'].includes(error.reason);
}

export async function unlessMissing<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

function adviceFor(
  { status, headers, document }: Answer,
  reason: string,
  region: string,
): string | undefined {
  const minutes = Math.round(Math.abs(Date.now() - Date.parse(headers.date ?? '')) / 60_000);
  if (reason === 'RequestTimeTooSkewed' || (status === 403 && minutes > LARGEST_SKEW_MINUTES))
    return `Set this machine's clock: it says ${new Date().toUTCString()}, and the server's ${headers.date}`;
  const actual = document?.textOf('Region') || String(headers['x-amz-bucket-region'] ?? '');
  if (status <= 400 && actual && actual !== region)
    return `The bucket is in ${actual}, not ${region}. Check region and endpoint`;
  if (status >= 300 && status < 400) return LOGIN_ADVICE.PermanentRedirect;
  return Object.hasOwn(LOGIN_ADVICE, reason) ? LOGIN_ADVICE[reason] : undefined;
}
