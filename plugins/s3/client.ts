import type { IncomingMessage } from 'node:http';
import aws4 from 'aws4';
import { DataxError } from 'datax-ts/plugin';
import { withRetries, type Retrying } from 'datax-ts/files';
import { HttpClient, NetworkFault, type Exchange } from 'datax-ts/http';
import { bucketUrl, type S3Options } from './endpoint.js';
import { encodeKey, encodeText } from './keys.js';
import { Refusal, type Answer } from './refusal.js';
import { parseXml, type Element } from './xml.js';

// The time limit applies to each piece of a body, so that a slow line does not pass for a dead one.
const PIECE_BYTES = 1 << 20;

export interface Request {
  method: 'GET' | 'HEAD' | 'PUT' | 'POST' | 'DELETE';
  key: string;
  query?: Record<string, string>;
  headers?: Record<string, string>;
  body?: Buffer;
}

interface Reply {
  response: IncomingMessage;
  exchange: Exchange;
}

/** Signed requests to one bucket. It follows no redirect, so it reaches only the job's endpoint. */
export class Client {
  private readonly url: URL;
  private readonly http: HttpClient;

  constructor(
    readonly bucket: string,
    readonly options: S3Options,
    readonly context: Retrying,
  ) {
    for (const key of ['accessId', 'sessionToken', 'region'] as const) {
      if (/[^!-~]/.test(options[key] ?? ''))
        throw new DataxError('CONFIG', `${key} has a space, a line break or a character that is not ASCII`);
    }
    this.url = bucketUrl(options, bucket);
    this.http = new HttpClient(context, { timeoutSec: options.timeoutSec, caFile: options.caFile });
  }

  nameOf(key: string): string {
    return `s3://${this.bucket}/${key}`;
  }

  /** Only for a request that may be repeated. */
  send(request: Request): Promise<Answer> {
    return withRetries(this.context, () => this.sendOnce(request));
  }

  async sendOnce(request: Request): Promise<Answer> {
    return answerOf(await this.open(request));
  }

  /** Like `send`, for an answer that must be a document with this root. */
  ask(request: Request, root: string): Promise<Element> {
    return withRetries(this.context, () => this.askOnce(request, root));
  }

  async askOnce(request: Request, root: string): Promise<Element> {
    const answer = await this.sendOnce(request);
    if (answer.document?.name === root) return answer.document;
    // A copy or a join of parts can fail after its status has been sent.
    if (answer.document?.name === 'Error') throw this.refusal(request, answer);
    throw new DataxError('IO', `${this.actionOf(request)} got no ${root}. Check that endpoint is an S3 API`);
  }

  /** A successful response, whose body the caller must take. */
  async open(request: Request): Promise<Reply> {
    const reply = await this.transmit(request);
    if ((reply.response.statusCode ?? 0) < 300) return reply;
    throw this.refusal(request, await answerOf(reply));
  }

  close(): void {
    this.http.close();
  }

  private async transmit(request: Request): Promise<Reply> {
    const { method, body = Buffer.alloc(0) } = request;
    const { path, headers } = this.sign(request);
    const exchange = await this.http.start(this.actionOf(request), this.url.origin, {
      method,
      path,
      headers,
    });
    try {
      let at = 0;
      while (at + PIECE_BYTES < body.length && (await exchange.write(body.subarray(at, at + PIECE_BYTES))))
        at += PIECE_BYTES;
      return { exchange, response: await exchange.end(body.subarray(at)) };
    } catch (error) {
      if (!(error instanceof NetworkFault) || error.transient) throw error;
      const advice = 'Check endpoint and pathStyleAccessEnabled';
      throw new DataxError('CONNECT', `${error.message}. ${advice}`, { outage: error.wasNeverSent });
    }
  }

  /** The signature covers the body's SHA-256, so the server refuses bytes that changed on the way. */
  private sign({ method, key, query = {}, headers, body }: Request): aws4.Request {
    const { region, accessId, accessKey, sessionToken } = this.options;
    const search = Object.entries(query).map(([name, value]) => `${name}=${encodeText(value)}`);
    const path = this.url.pathname + encodeKey(key) + (search.length > 0 ? `?${search.join('&')}` : '');
    const type = body && { 'Content-Type': 'application/octet-stream' };
    return aws4.sign(
      { service: 's3', region, method, host: this.url.host, path, body, headers: { ...type, ...headers } },
      { accessKeyId: accessId, secretAccessKey: accessKey, sessionToken },
    );
  }

  private refusal(request: Request, answer: Answer): Refusal {
    return new Refusal(this.actionOf(request), answer, this.options.region);
  }

  private actionOf({ method, key, query }: Request): string {
    return query?.prefix === undefined
      ? `${method} ${this.nameOf(key)}`
      : `listing ${this.nameOf(query.prefix)}`;
  }
}

async function answerOf({ response, exchange }: Reply): Promise<Answer> {
  const text = await exchange.text();
  return {
    status: response.statusCode ?? 0,
    headers: response.headers,
    document: text ? parseXml(text) : undefined,
  };
}
