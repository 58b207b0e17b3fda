import { HttpClient, HttpError, type HttpRequest } from 'datax-ts/http';
import { DataxError, type Json, type PluginContext } from 'datax-ts/plugin';
import { refuse, type Options } from './layout.js';
import { quoteNumbers, type Mapping } from './mappings.js';

export type Settings = Record<string, Json | undefined>;

export interface Index {
  name: string;
  aliases: Record<string, { is_write_index?: boolean }>;
  mappings: Mapping;
  /** By their whole names, such as `index.number_of_shards`. */
  settings: Settings;
  data_stream?: string;
}

/** An error as the server words it. */
export interface Cause {
  type?: string;
  reason?: string;
  caused_by?: Cause;
}

type Request = HttpRequest & { query?: Record<string, string>; json?: object };

const DEFAULT_PORT = '9200';
const MOST_NAME_BYTES = 255;

export function describeCause({ type, reason, caused_by: cause }: Cause): string {
  return `${type}: ${reason}${cause ? ` (${describeCause(cause)})` : ''}`;
}

/** A request that the server has turned down as a whole. */
export class Refusal extends DataxError {
  readonly status: number;
  readonly type?: string;

  constructor({ code, message, status, body, transient }: HttpError) {
    const { error } = parsed<{ error?: Cause | string }>(body) ?? {};
    const cause = typeof error === 'object' ? describeCause(error) : error;
    super(status === 400 ? 'SCHEMA' : code, cause ? `${message}: ${cause}` : message, { transient });
    this.status = status;
    this.type = typeof error === 'object' ? error.type : undefined;
  }
}

/** For `catch`: passes over a refusal with one of these statuses or types. */
export const unless =
  (...expected: (number | string)[]) =>
  (error: unknown): undefined => {
    if (error instanceof Refusal && expected.some((one) => one === error.status || one === error.type))
      return undefined;
    throw error;
  };

function parsed<Answer>(text: string): Answer | undefined {
  try {
    return JSON.parse(text) as Answer;
  } catch {
    return undefined;
  }
}

/** The server would take some names for a wildcard, a list, a path, a date or another cluster. */
export function checkName(name: string, option: string): string {
  if (name.includes('@table'))
    refuse('a job writes one index, so its name cannot have @table. For a copy, give --to-table');
  if (/[\\/*?"<>|,#:\s\p{Cc}]|^[-_+]|^\.\.?$/u.test(name) || Buffer.byteLength(name) > MOST_NAME_BYTES)
    refuse(
      `the ${option} "${name}" is not a name. A name has at most ${MOST_NAME_BYTES} bytes, no space and none of \\ / * ? " < > | , # :, and does not start with - _ or +`,
    );
  return name;
}

function baseOf(endpoint: string): URL {
  const [, own, secure] = /^((?:elastic|open)search(\+https)?:)\/\//i.exec(endpoint) ?? [];
  const text = own ? endpoint.replace(own, secure ? 'https:' : 'http:') : endpoint;
  const url = URL.parse(text.includes('://') ? text : `http://${text}`);
  if (!url || !/^https?:$/.test(url.protocol) || url.search || url.hash || url.host.includes(','))
    refuse('endpoint must be one URL like https://host:9200, with no query');
  if (own && !/^[^/]*\/\/[^/]*:\d+(\/|$)/.test(endpoint)) url.port = DEFAULT_PORT;
  if (!url.pathname.endsWith('/')) url.pathname += '/';
  return url;
}

/** The requests of one writer. All of them are safe to repeat. */
export class Cluster {
  /** The endpoint without its login. */
  readonly address: string;
  private readonly http: HttpClient;

  constructor(context: PluginContext<Options>) {
    const { options } = context;
    const {
      username = options.accessId,
      password = options.accessKey ?? '',
      apiKey,
      caFile,
      timeout,
    } = options;
    if (apiKey && username) refuse('give either apiKey or a username, not both');
    if (apiKey && /[^!-~]/.test(apiKey)) refuse('apiKey must be in its encoded form, which is base64');
    const base = baseOf(options.endpoint);
    this.address = base.origin + base.pathname;
    this.http = new HttpClient(context, {
      baseUrl: base.href,
      login: username ? { username, password } : undefined,
      headers: apiKey ? { authorization: `ApiKey ${apiKey}` } : undefined,
      caFile,
      timeoutSec: timeout / 1000,
    });
  }

  /** Each part of `path` is taken as it stands. */
  async text(method: string, path: string[], { query, json, ...request }: Request = {}): Promise<string> {
    const url = `./${path.map(encodeURIComponent).join('/')}${query ? `?${new URLSearchParams(query).toString()}` : ''}`;
    const own = json && { body: JSON.stringify(json), headers: { 'content-type': 'application/json' } };
    const { body } = await this.http
      .text(url, { method, repeatable: true, ...own, ...request })
      .catch((error: unknown) => {
        throw error instanceof HttpError ? new Refusal(error) : error;
      });
    return body;
  }

  parse<Answer>(body: string): Answer {
    const answer = parsed<Answer>(body);
    if (answer instanceof Object) return answer;
    throw new DataxError('IO', `${this.address} does not answer as Elasticsearch or OpenSearch does`);
  }

  async call<Answer>(method: string, path: string[], request?: Request): Promise<Answer> {
    // What is read may go into a new index, such as an alias's filter on a long id.
    const isLong = (number: string): boolean => /^-?\d{16,}$/.test(number);
    return this.parse(quoteNumbers(await this.text(method, path, request), isLong));
  }

  /** The index of this name, or those behind an alias. */
  async indexesOf(name: string, signal?: AbortSignal): Promise<Index[]> {
    const query = { flat_settings: 'true' };
    const found = await this.call<Record<string, Index>>('GET', [name], { query, signal }).catch(
      unless('index_not_found_exception'),
    );
    const indexes = Object.entries(found ?? {}).map(([own, index]) => ({ ...index, name: own }));
    if (!indexes.every(({ mappings, settings }) => mappings instanceof Object && settings instanceof Object))
      throw new DataxError('IO', `${this.address} does not answer as Elasticsearch or OpenSearch does`);
    return indexes;
  }

  /** The index that takes the documents which are sent to this name, if there is one. */
  async find(name: string, signal?: AbortSignal): Promise<Index | undefined> {
    const indexes = await this.indexesOf(name, signal);
    if (indexes.some((index) => index.data_stream === name))
      refuse(`${name} is a data stream, which is not supported`);
    if (indexes.length < 2) return indexes.at(0);
    return (
      indexes.find(({ aliases }) => aliases[name].is_write_index) ??
      refuse(`${name} is an alias of several indexes, and none is its write index`)
    );
  }

  close(): void {
    this.http.close();
  }
}
