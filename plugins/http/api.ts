// The requests of a job: their parameters, their login, and the text of their answers.

import { pipeline, Readable } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { DataxError, messageOf, type Chunks, type Json, type PluginContext } from 'datax-ts/plugin';
import { findCharset, isSamePath, JsonItems, parseJsonPath, toUtf8, type ItemOptions } from 'datax-ts/files';
import { HttpClient, HttpError, type HttpRequest, type HttpResponse } from 'datax-ts/http';
import type { Options, Params, RequestOptions } from './options.js';

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_VALUE = /^[\t\x20-\x7e\x80-\xff]*$/;
const USUAL_HEADERS = { accept: 'application/json, */*;q=0.5', 'accept-encoding': 'gzip' };
const UNPACKED_CHUNK_BYTES = 1 << 16;

/** A URL as it may be stored. Each parameter that the job itself gives is only named, since it may be a secret. */
export type StoredUrl = { address: string; query: (string | { own: string })[] };

type Request = HttpRequest & { url: URL };

export class Api {
  readonly url: URL;
  private readonly client: HttpClient;
  private readonly login?: (signal: AbortSignal) => Promise<string>;
  private readonly clients: HttpClient[] = [];
  /** The parameters of the job's URL and of its reqParams. */
  private readonly own: URLSearchParams;
  private token?: string;

  constructor(private readonly context: PluginContext<Options>) {
    const {
      connection,
      username,
      password = '',
      token,
      headers,
      authConfig,
      reqParams = {},
    } = context.options;
    findCharset(context.options.encoding);
    this.url = urlOf(connection[0].url, 'connection.url');
    const login = username === undefined ? undefined : { username, password };
    const own = headersOf(headers);
    if (token) headersOf({ token });
    // As in Addax, the job's login wins over a header.
    if (token ?? login) delete own.authorization;
    this.client = this.clientFor(this.url, { login, token, headers: own });
    this.own = withQuery(this.url, reqParams).searchParams;
    this.login = authConfig && this.loginBy(authConfig);
  }

  /** The answer for a page, which either the parameters or a link ask for. */
  async ask(
    page: { params: Params } | { link: StoredUrl },
    signal: AbortSignal,
  ): Promise<HttpResponse<Chunks>> {
    const { options } = this.context;
    const request = requestOf(this.url, options, 'params' in page ? page.params : {});
    const url = 'link' in page ? this.restored(page.link) : request.url;
    if (url.origin !== this.url.origin)
      return this.client.stream(url.href, { headers: USUAL_HEADERS, signal });
    if (!this.login || !options.authConfig) return this.client.stream(url.href, { ...request, signal });
    const { tokenHeader, tokenPrefix } = options.authConfig;
    for (let isAgain = false; ; isAgain = true) {
      this.token ??= await this.login(signal);
      const headers = { ...request.headers, ...headersOf({ [tokenHeader]: tokenPrefix + this.token }) };
      try {
        return await this.client.stream(url.href, { ...request, headers, signal });
      } catch (error) {
        if (isAgain || !(error instanceof HttpError && [401, 403].includes(error.status))) throw error;
        this.context.log.info('The token is no longer accepted, so the job logs in again.');
        this.token = undefined;
      }
    }
  }

  /** A link in an answer. It must stay on the job's origin or on that of the answer, since it may repeat a secret. */
  linkIn({ url }: HttpResponse<unknown>, link: string): StoredUrl {
    const next = URL.parse(link, url);
    if (!next) throw new DataxError('IO', 'the address of the next page is not valid');
    if (![this.url.origin, new URL(url).origin].includes(next.origin)) {
      const advice = 'Use that address, or ask for the pages by their parameters';
      throw new DataxError('IO', `the next page is at ${next.origin}, which is another origin. ${advice}`);
    }
    const query = partsOf(next).map((part) => {
      const [[name, value]] = new URLSearchParams(part);
      return this.own.get(name) === value ? { own: name } : part;
    });
    return { address: next.origin + next.pathname, query };
  }

  /** The body as UTF-8. */
  textOf(response: HttpResponse<Chunks>): Chunks {
    const { body } = response;
    const packing = packingOf(response);
    return toUtf8(packing ? unpacked(body, packing) : body, findCharset(this.context.options.encoding));
  }

  close(): void {
    for (const client of this.clients) client.close();
  }

  private restored({ address, query }: StoredUrl): URL {
    const parts = query.map((part) =>
      typeof part === 'string' ? part : pairOf(part.own, this.own.get(part.own) ?? ''),
    );
    return new URL(parts.length > 0 ? `${address}?${parts.join('&')}` : address);
  }

  private clientFor(url: URL, own: ConstructorParameters<typeof HttpClient>[1]): HttpClient {
    const { connection, caFile, timeout } = this.context.options;
    const { host, auth } = connection[0].proxy ?? {};
    const proxy = host === undefined ? undefined : urlOf(host, 'connection.proxy.host');
    if (proxy && auth) {
      const [username, password = ''] = auth.split(/:(.*)/s, 2).map(encodeURIComponent);
      Object.assign(proxy, { username, password });
    }
    const settings = { caFile, timeoutSec: timeout, proxy: proxy?.href, hasSecretQuery: true };
    const client = new HttpClient(this.context, { ...own, ...settings, baseUrl: url.href });
    this.clients.push(client);
    return client;
  }

  private loginBy(config: NonNullable<Options['authConfig']>): (signal: AbortSignal) => Promise<string> {
    const url = urlOf(config.url, 'authConfig.url');
    const wanted = parseJsonPath(config.resultKey, 'authConfig.resultKey');
    const client = this.clientFor(url, { headers: headersOf(config.headers) });
    return async (signal) => {
      const request = requestOf(url, config, {});
      const response = await client.stream(request.url.href, { ...request, signal });
      let token = '';
      await forEachValue(this.textOf(response), (path, text) => {
        if (isSamePath(path, wanted)) token = text?.trim() ?? '';
      }).catch((error: unknown) => {
        throw about(`the login at ${url.origin}${url.pathname}`, error);
      });
      if (token) return token;
      throw new DataxError('CONNECT', `the answer to the login has no token at "${config.resultKey}"`);
    };
  }
}

/** Reports each plain value of a text of JSON. */
export async function forEachValue(text: Chunks, onValue: ItemOptions['onValue']): Promise<void> {
  const lines = new JsonItems(undefined, { maxRecordBytes: 1 << 26, onValue }).lines(text);
  await Readable.from(lines).toArray();
}

/** Otherwise the body ends with its connection, which may also have been cut. */
export function hasKnownEnd(response: HttpResponse<unknown>): boolean {
  const { headers } = response;
  return Boolean(headers['content-length'] ?? headers['transfer-encoding'] ?? packingOf(response));
}

function packingOf({ headers, url }: HttpResponse<unknown>): string | undefined {
  const stated = headers['content-encoding']?.toLowerCase().replace('identity', '');
  return stated || (/^[^?#]*\.gz($|[?#])/.test(url) ? 'gzip' : undefined);
}

/** Says in an error what was being read. */
export function about(subject: string, error: unknown, transient?: boolean): unknown {
  if (!(error instanceof DataxError)) return error;
  const traits = { transient: transient ?? error.transient };
  return new DataxError(error.code, `${subject}: ${error.message}`, traits);
}

function requestOf(url: URL, { method, reqParams, headers }: RequestOptions, page: Params): Request {
  const { '': whole, ...given } = reqParams ?? {};
  const params = { ...given, ...page };
  const own = headersOf(headers);
  const usual = Object.fromEntries(Object.entries(USUAL_HEADERS).filter(([name]) => !(name in own)));
  if (method === 'GET' && whole !== undefined)
    throw new DataxError('CONFIG', 'the key "" in reqParams gives a body, which needs "method": "POST"');
  if (method === 'GET') return { url: withQuery(url, params), method, headers: usual };
  const type = own['content-type'] ?? 'application/json';
  const post = { method, repeatable: true, headers: { ...usual, 'content-type': type } };
  if (whole !== undefined) return { ...post, url: withQuery(url, params), body: textOf(whole) };
  const isForm = /x-www-form-urlencoded/i.test(type);
  return { ...post, url, body: isForm ? pairsOf(params).join('&') : JSON.stringify(params) };
}

/** The URL's own parameters stay as they are spelled, unless one of `params` replaces them. */
function withQuery(url: URL, params: Params): URL {
  const kept = partsOf(url).filter(
    (part) => !Object.hasOwn(params, [...new URLSearchParams(part).keys()][0]),
  );
  return Object.assign(new URL(url), { search: [...kept, ...pairsOf(params)].join('&') });
}

function partsOf({ search }: URL): string[] {
  return search
    .slice(1)
    .split('&')
    .filter((part) => part !== '' && part !== '?');
}

/** A list gives its parameter once for each item. */
function pairsOf(params: Params): string[] {
  return Object.entries(params).flatMap(([name, value]) =>
    (Array.isArray(value) ? value : [value]).map((one) => pairOf(name, textOf(one))),
  );
}

/** A space becomes %20, since not every server reads + as one. */
function pairOf(name: string, value: string): string {
  return new URLSearchParams([[name, value]]).toString().replaceAll('+', '%20');
}

function textOf(value: Json): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function urlOf(text: string, option: string): URL {
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw new DataxError('CONFIG', `${option} must start with https:// or http://, and name a host`);
}

/** With their names in lower case, so that one can replace another. */
function headersOf(given: Record<string, string> = {}): Record<string, string> {
  const entries = Object.entries(given);
  const bad = entries.find(([name, value]) => !HEADER_NAME.test(name) || !HEADER_VALUE.test(value));
  if (bad) throw new DataxError('CONFIG', `"${bad[0]}" has a character that an HTTP header cannot hold`);
  return Object.fromEntries(entries.map(([name, value]) => [name.toLowerCase(), value]));
}

async function* unpacked(body: Chunks, packing: string): Chunks {
  if (!/^((x-)?gzip|deflate|br)$/.test(packing))
    throw new DataxError('IO', `the answer has the Content-Encoding "${packing}", which is not supported`);
  const unpacker = (packing === 'br' ? createBrotliDecompress : createUnzip)({
    chunkSize: UNPACKED_CHUNK_BYTES,
  });
  try {
    yield* pipeline(Readable.from(body), unpacker, () => {}) as Chunks;
  } catch (error) {
    if (error instanceof DataxError) throw error;
    const transient = (error as NodeJS.ErrnoException).code === 'Z_BUF_ERROR';
    throw new DataxError('IO', `the answer is cut short or not ${packing} (${messageOf(error)})`, {
      transient,
    });
  }
}
