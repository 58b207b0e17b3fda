import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { messageOf } from '../../errors.js';
import { DataxError, type Chunks } from '../plugin/index.js';

const PASSING_FAULTS = /^(ECONN|EPIPE|ETIMEDOUT|EAI_AGAIN|EHOSTUNREACH|ENET|ERR_STREAM)/;
const NEVER_SENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH)/;
// Idle connections are closed before a server would do it under a new request.
const AGENT_OPTIONS = { keepAlive: true, timeout: 4000 };
const LARGEST_DOCUMENT_BYTES = 32 << 20;

/** A request that got no answer, or only part of one. */
export class NetworkFault extends DataxError {
  /** The server cannot have acted on the request. */
  readonly wasNeverSent: boolean;

  constructor(
    action: string,
    readonly origin: string,
    cause: unknown,
  ) {
    const { code = '' } = cause as NodeJS.ErrnoException;
    const reason = `${origin}: ${messageOf(cause).trim() || code}`;
    super('IO', `${action} failed at ${reason}`, { transient: PASSING_FAULTS.test(code) });
    this.wasNeverSent = NEVER_SENT.test(code);
  }
}

/** The connections of one storage. */
export class HttpPool {
  private readonly agents = { http: new http.Agent(AGENT_OPTIONS), https: new https.Agent(AGENT_OPTIONS) };

  constructor(private readonly timeoutSec: number) {}

  /** `action` is for messages, which never show the URL's query. `path` is sent as it is, where a URL would tidy it. */
  start(
    action: string,
    origin: string,
    options: Pick<http.RequestOptions, 'method' | 'path' | 'headers'>,
  ): Exchange {
    const request = origin.startsWith('https:')
      ? https.request(origin, { ...options, agent: this.agents.https })
      : http.request(origin, { ...options, agent: this.agents.http });
    return new Exchange(action, origin, request, this.timeoutSec);
  }

  close(): void {
    for (const agent of Object.values(this.agents)) agent.destroy();
  }
}

/** A request and its response. The time limit runs only while the caller waits for the server. */
export class Exchange {
  private readonly answered: Promise<IncomingMessage>;
  /** Ends the write that is under way. */
  private interrupt?: () => void;
  private isOver = false;

  constructor(
    readonly action: string,
    private readonly origin: string,
    private readonly request: ClientRequest,
    private readonly timeoutSec: number,
  ) {
    this.answered = new Promise((resolve, reject) => request.on('response', resolve).on('error', reject));
    const stopWriting = (): void => {
      this.isOver = true;
      this.interrupt?.();
    };
    this.answered.then(stopWriting, stopWriting);
  }

  /** Resolves once `bytes` may be reused. False if the server wants no more, and `end` tells why. */
  async write(bytes: Buffer): Promise<boolean> {
    if (this.isOver) return false;
    const written = new Promise<boolean>((resolve) => {
      this.interrupt = (): void => resolve(false);
      this.request.write(bytes, (error) => resolve(!error));
    });
    return this.awaiting(written);
  }

  end(body?: Buffer): Promise<IncomingMessage> {
    this.request.end(body);
    return this.awaiting(this.answered);
  }

  async *chunks(): Chunks {
    const response = await this.answered;
    const received = response[Symbol.asyncIterator]() as AsyncIterator<Buffer, undefined>;
    try {
      for (let next; !(next = await this.awaiting(received.next())).done;) yield next.value;
    } finally {
      await received.return?.();
    }
  }

  async text(): Promise<string> {
    const chunks = [];
    let size = 0;
    for await (const chunk of this.chunks()) {
      if ((size += chunk.length) > LARGEST_DOCUMENT_BYTES)
        throw new DataxError('IO', `${this.action} got an answer of over ${LARGEST_DOCUMENT_BYTES >> 20} MB`);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks).toString();
  }

  abort(): void {
    this.request.destroy();
  }

  private async awaiting<T>(work: Promise<T>): Promise<T> {
    let timer;
    const silence = new Promise<never>((_, reject) => {
      const giveUp = (): void =>
        reject(Object.assign(new Error(`no answer for ${this.timeoutSec} s`), { code: 'ETIMEDOUT' }));
      timer = setTimeout(giveUp, this.timeoutSec * 1000);
    });
    try {
      return await Promise.race([work, silence]);
    } catch (error) {
      this.abort();
      throw new NetworkFault(this.action, this.origin, error);
    } finally {
      clearTimeout(timer);
    }
  }
}
