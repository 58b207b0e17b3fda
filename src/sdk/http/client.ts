import { isUtf8 } from 'node:buffer';
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { unescape } from 'node:querystring';
import { setTimeout as sleep } from 'node:timers/promises';
import { isSecretName } from '../../log/secrets.js';
import { withRetries, type Retrying } from '../../retry.js';
import { DataxError, type Chunks } from '../plugin/index.js';
import { basicLogin, Connections, loginIn, type RequestHead } from './connections.js';
import { Exchange, NetworkFault } from './exchange.js';

const USUAL_TIMEOUT_SEC = 120;
const LONGEST_RETRY_AFTER_SEC = 600;
const MOST_REDIRECTS = 20;
const LONG_VALUE = 8;
const REDIRECTS = [301, 302, 303, 307, 308];
const TRANSIENT_STATUSES = [408, 429, 500, 502, 503, 504];
/** The server says that it has not acted on the request. */
const BUSY_STATUSES = [429, 503];
const REPEATABLE_METHODS = ['GET', 'HEAD', 'PUT', 'DELETE'];

/** What an `HttpClient` is made with, beside the plugin's context. */
export interface HttpOptions {
  /** What relative URLs start from. Its origin is the only one that gets `login`, `token` and `headers`. */
  baseUrl?: string;
  /** For Basic authentication. A login in `baseUrl` does the same. */
  login?: { username: string; password: string };
  /** A bearer token. */
  token?: string;
  /** Sent with each request, such as an API key. */
  headers?: Record<string, string>;
  /** A PEM file with the certificates to trust, in place of Node's own. */
  caFile?: string;
  /** The URL of a proxy, which may hold a login. It replaces those that the environment names. */
  proxy?: string;
  /** A request's query may hold secrets, so a redirect that would take one to another origin is refused. */
  hasSecretQuery?: boolean;
  /** How long a server may be silent. It is 120 unless set. */
  timeoutSec?: number;
}

/** The parts of a request beside its URL. */
export interface HttpRequest {
  /** In upper case. It is `GET` unless set. */
  method?: string;
  /** These headers do not follow a redirect to another origin. */
  headers?: Record<string, string>;
  body?: string | Buffer;
  /** Whether it may be sent again when its effect is unknown. Unless set, that holds for GET, HEAD, PUT and DELETE. */
  repeatable?: boolean;
  /** Stops it in place of the client's signal, as a task's own should. */
  signal?: AbortSignal;
}

/** A successful response. */
export interface HttpResponse<Body> {
  status: number;
  headers: IncomingHttpHeaders;
  body: Body;
  /** Where it came from, after any redirects. */
  url: string;
}

/** A response whose status is not a success. */
export class HttpError extends DataxError {
  constructor(
    action: string,
    readonly status: number,
    /** The server's own words. They may quote the request, so the message leaves them out. */
    readonly body: string,
  ) {
    const code = [401, 403, 407].includes(status) ? 'CONNECT' : 'IO';
    super(code, `${action} failed: HTTP ${status}`, { transient: TRANSIENT_STATUSES.includes(status) });
  }
}

/** The HTTP client of one plugin. Its messages never show a URL's login or query. Close it in `destroy`. */
export class HttpClient {
  private readonly connections: Connections;
  private readonly base?: URL;
  private readonly credentials: Record<string, string>;
  /** By origin, the time before which its server wants no request. */
  private readonly notBefore = new Map<string, number>();

  constructor(
    private readonly context: Retrying,
    private readonly options: HttpOptions = {},
  ) {
    const { baseUrl, login, token, headers, caFile, proxy } = options;
    this.connections = new Connections(caFile, proxy === undefined ? undefined : httpUrl(proxy));
    this.base = baseUrl === undefined ? undefined : httpUrl(baseUrl);
    const authorization =
      (token && `Bearer ${token}`) ||
      (login ? basicLogin(login.username, login.password) : this.base && loginIn(this.base));
    this.credentials = { ...(authorization && { authorization }), ...headers };
    if (!this.base && Object.keys(this.credentials).length > 0)
      throw new DataxError(
        'PLUGIN',
        'an HttpClient needs a baseUrl to know where its login, token and headers go',
      );
  }

  /** A whole response of up to 32 MiB of UTF-8. It follows redirects, retries, and throws an `HttpError` for a bad status. */
  text(url: string, request: HttpRequest = {}): Promise<HttpResponse<string>> {
    return this.retried(url, request, async (exchange) => {
      const bytes = await exchange.bytes();
      if (isUtf8(bytes)) return bytes.toString();
      throw new DataxError('IO', `${exchange.action} got an answer that is not UTF-8`);
    });
  }

  /** Like `text`, for a body of any size. An error while that arrives is not retried. Read it or close the client. */
  stream(url: string, request: HttpRequest = {}): Promise<HttpResponse<Chunks>> {
    return this.retried(url, request, (exchange) => exchange.chunks());
  }

  /**
   * One attempt, with no login, redirect or retry, for a protocol that has its own or for a streamed upload. It waits
   * first if the server has sent a `Retry-After`. `action` names it in messages.
   */
  async start(action: string, origin: string, head: RequestHead): Promise<Exchange> {
    await this.holdBack(action, origin, head.signal ?? this.context.signal);
    const route = this.connections.routeTo(origin);
    const request = route.send(head).on('response', (response) => this.noteRetryAfter(origin, response));
    return new Exchange(action, route.name, request, this.options.timeoutSec ?? USUAL_TIMEOUT_SEC);
  }

  /** Ends all connections. */
  close(): void {
    this.connections.close();
  }

  private async retried<Body>(
    url: string,
    request: HttpRequest,
    take: (exchange: Exchange) => Body | Promise<Body>,
  ): Promise<HttpResponse<Body>> {
    const {
      method = 'GET',
      repeatable = REPEATABLE_METHODS.includes(method),
      signal = this.context.signal,
    } = request;
    const target = httpUrl(url, this.base);
    // Once a server has redirected a request, it may have acted on it.
    let wasRedirected = false;
    const attempt = async (): Promise<HttpResponse<Body>> => {
      try {
        const { exchange, response, source } = await this.follow(
          target,
          { ...request, method, signal },
          () => (wasRedirected = true),
        );
        const { statusCode: status = 0, headers } = response;
        if (status < 300) return { status, headers, body: await take(exchange), url: source.href };
        throw new HttpError(exchange.action, status, await exchange.text());
      } catch (error) {
        signal.throwIfAborted();
        if (repeatable || !(error instanceof DataxError && error.transient)) throw error;
        if (!wasRedirected && hadNoEffect(error)) throw error;
        throw new DataxError('IO', `${error.message}. It may have had its effect, so it is not sent again`, {
          cause: error,
        });
      }
    };
    return withRetries({ ...this.context, signal }, attempt);
  }

  private async follow(
    url: URL,
    request: HttpRequest,
    onRedirect: () => void,
  ): Promise<{ exchange: Exchange; response: IncomingMessage; source: URL }> {
    const first = url;
    let { method, body } = request;
    let headers = { ...(url.origin === this.base?.origin && this.credentials), ...request.headers };
    for (let redirects = 0; ; redirects++) {
      const action = `${method} ${url.origin}${url.pathname}`;
      const exchange = await this.start(action, url.origin, {
        method,
        path: url.pathname + url.search,
        headers: { 'user-agent': 'datax-ts', ...headers },
        signal: request.signal,
      });
      const response = await exchange.end(typeof body === 'string' ? Buffer.from(body) : body);
      const { statusCode = 0 } = response;
      const { location } = response.headers;
      if (!REDIRECTS.includes(statusCode) || location === undefined)
        return { exchange, response, source: url };
      exchange.abort();
      onRedirect();

      const refuse = (problem: string): never => {
        throw new DataxError('IO', `${action} was redirected ${problem}`);
      };
      const next = URL.parse(location, url.href) ?? refuse('to an address that is not valid');
      if (redirects === MOST_REDIRECTS) refuse(`more than ${MOST_REDIRECTS} times`);
      if (![url.protocol, 'https:'].includes(next.protocol))
        refuse(`from ${url.protocol} to ${next.protocol}`);
      if (statusCode === 303 && method !== 'HEAD') {
        method = 'GET';
        body = undefined;
      }
      if (next.origin !== url.origin) {
        if (body !== undefined) refuse(`to ${next.origin}, which is not sent its body. Use that address`);
        if (this.options.hasSecretQuery && next.origin !== first.origin && repeatsQuery(next, first))
          refuse(`to ${next.origin} together with its query, which may hold a secret. Use that address`);
        headers = {};
      }
      url = next;
    }
  }

  private noteRetryAfter(origin: string, { statusCode = 0, headers }: IncomingMessage): void {
    const value = headers['retry-after'];
    if (!value || !TRANSIENT_STATUSES.includes(statusCode)) return;
    const time = /^[\d.]+$/.test(value) ? Date.now() + Number(value) * 1000 : Date.parse(value);
    if (time > (this.notBefore.get(origin) ?? 0)) this.notBefore.set(origin, time);
  }

  /** A job that is stopping does not wait, so that it can still clean up. */
  private async holdBack(action: string, origin: string, signal: AbortSignal): Promise<void> {
    const waitMs = (this.notBefore.get(origin) ?? 0) - Date.now();
    if (waitMs <= 0 || signal.aborted) return;
    const asked = `${origin} asks for a pause of ${Math.ceil(waitMs / 1000)} s`;
    if (waitMs > LONGEST_RETRY_AFTER_SEC * 1000)
      throw new DataxError('IO', `${action} failed: ${asked}`, { outage: true });
    this.context.log.info(`${asked}.`);
    await sleep(waitMs, undefined, { signal });
  }
}

function httpUrl(text: string, base?: URL): URL {
  const url = URL.parse(text, base?.href);
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw new DataxError('CONFIG', 'a URL must be like https://host/path or http://host:port/path');
}

/** Whether an address has a value from a request's query that is long, or that has the name of a secret. */
function repeatsQuery(next: URL, request: URL): boolean {
  const address = unescape(unescape(next.href));
  return [...request.searchParams].some(([name, value]) =>
    value.length >= LONG_VALUE
      ? address.includes(value) || [...next.searchParams.values()].includes(value)
      : (isSecretName(name) || /key|auth|sig|app/i.test(name)) && next.searchParams.get(name) === value,
  );
}

function hadNoEffect(error: DataxError): boolean {
  if (error instanceof NetworkFault) return error.wasNeverSent;
  return error instanceof HttpError && BUSY_STATUSES.includes(error.status);
}
