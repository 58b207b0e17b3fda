// The HTTP side of a cluster: Stream Load, the state of a label, and a table's schema.

import { setTimeout as sleep } from 'node:timers/promises';
import { withRetries } from 'datax-ts/files';
import { basicLogin, HttpClient, HttpError, NetworkFault, type Exchange } from 'datax-ts/http';
import { DataxError, type Logger } from 'datax-ts/plugin';
import type { Body } from './body.js';

export interface ClusterSettings {
  /** Of the front ends, in the order to try them. */
  origins: string[];
  username: string;
  password: string;
  caFile?: string;
  /** How long the server lets a load take. */
  timeoutSec: number;
  /** How long the server is sure to remember a label. */
  labelKeepSec: number;
  log: Logger;
}

/** A table, by its names as they are. */
export interface Place {
  database: string;
  table: string;
}

/** What became of a label's load. `UNKNOWN` may also mean that the server has forgotten it. */
type Outcome = 'COMMITTED' | 'VISIBLE' | 'ABORTED' | 'UNKNOWN';

/** The members of the servers' answers. Doris puts its result in `data`, and StarRocks at the top. */
interface Reply {
  Status?: string;
  Message?: string;
  NumberLoadedRows?: number;
  NumberFilteredRows?: number;
  NumberUnselectedRows?: number;
  ErrorURL?: string;
  state?: string;
  msg?: string;
  exception?: string;
  data?: unknown;
}

/** One load. */
export interface Upload {
  place: Place;
  label: string;
  headers: Record<string, string>;
  body: Body;
  /** Awaited before the rows are sent. A back end has begun the label's transaction by then. */
  onBegun?: () => Promise<void>;
}

// A follower sends a request to the leader, and that to a back end.
const MOST_REDIRECTS = 3;
const TEMPORARY_REDIRECT = 307;
const NOT_FOUND = 404;
const POLL_MS = 250;
const PUBLISH_WAIT_MS = 60_000;
const SPARE_SEC = 30;
const MAY_PASS =
  /time ?out|timed out|too many (versions|running)|-235|running txns|mem(ory|_limit)|rpc|alive|no (available )?backend|try (again )?later/i;
const NOT_ASCII = /[^ -~]/;

export class Cluster {
  private readonly http: HttpClient;
  private readonly stopper = new AbortController();
  private readonly signal = this.stopper.signal;
  /** Each in the order to try them. A back end takes loads, but answers no questions. */
  private readonly origins: { loads: string[]; questions: string[] };

  constructor(private readonly settings: ClusterSettings) {
    const { log, caFile, timeoutSec, origins } = settings;
    this.http = new HttpClient({ log, signal: this.signal }, { caFile, timeoutSec: timeoutSec + SPARE_SEC });
    this.origins = { loads: [...origins], questions: [...origins] };
  }

  /** Stores all the rows or none. Each attempt has the same label, which the server takes only once. */
  load(upload: Upload): Promise<void> {
    const { place, label, body } = upload;
    let unansweredSince: number | undefined;
    const onBegun = async (): Promise<void> => {
      await upload.onBegun?.();
      unansweredSince = Date.now();
    };
    return this.retried(async () => {
      if (unansweredSince !== undefined && (await this.hasArrived(place, label, unansweredSince)))
        return this.awaitPublishing(place, label);
      unansweredSince = undefined;
      const reply = await this.ask(`${pathOf(place)}/_stream_load`, { ...upload, onBegun });
      unansweredSince = undefined;
      const { Status: status } = reply;
      if (status === 'Label Already Exists') {
        if (hasCommitted(await this.outcomeOf(place, label))) return this.awaitPublishing(place, label);
        throw new DataxError('IO', `an earlier attempt at the load ${label} has failed`, { transient: true });
      }
      if (status !== 'Success' && status !== 'Publish Timeout') throw this.failureOf(place, reply);
      // StarRocks counts the loaded rows only for a success.
      const filtered = Number(reply.NumberFilteredRows ?? 0) + Number(reply.NumberUnselectedRows ?? 0);
      const stored = status === 'Success' ? reply.NumberLoadedRows : body.rows - filtered;
      if (!Number.isInteger(stored) || !Number.isInteger(filtered))
        throw new DataxError(
          'SQL',
          `the server does not say how many rows of the load ${label} it has stored. Count them, or clear ${place.table} and run with --restart`,
          { partial: true },
        );
      if (stored !== body.rows || filtered > 0)
        throw new DataxError(
          'SQL',
          `the server stored ${stored} of the ${body.rows} rows of the load ${label}, and filtered ${filtered}. Those are lost, so clear ${place.table} and run with --restart`,
          { partial: true },
        );
      if (status !== 'Success') await this.awaitPublishing(place, label);
    });
  }

  /** Asked of a load that has begun. The servers keep only a number of labels, so a busy one may forget it at any time. */
  async hasArrived(place: Place, label: string, begunAt?: number): Promise<boolean> {
    const outcome = await this.outcomeOf(place, label);
    const ageSec = begunAt === undefined ? 0 : Math.floor(Math.abs(Date.now() - begunAt) / 1000) + 1;
    if (outcome !== 'UNKNOWN' || ageSec <= this.settings.labelKeepSec) return hasCommitted(outcome);
    throw new DataxError(
      'STATE',
      `the server does not know the load ${label}, which began ${ageSec} s ago, and may have forgotten it. If it surely keeps labels that long, raise labelKeepSec. Otherwise remove the run's rows from ${place.table}, and run with --restart`,
    );
  }

  /** Waits for a load that is under way. */
  async outcomeOf({ database }: Place, label: string): Promise<Outcome> {
    const path = `/api/${encodeURIComponent(database)}/get_load_state?label=${label}`;
    for (const deadline = Date.now() + this.settings.timeoutSec * 1000; ; await this.pause()) {
      const reply = await this.retried(() => this.ask(path));
      const state = reply.state ?? reply.data;
      if (state === 'COMMITTED' || state === 'VISIBLE' || state === 'ABORTED' || state === 'UNKNOWN')
        return state;
      if (typeof state !== 'string' || !state.startsWith('PRE'))
        throw new DataxError(
          'IO',
          `the server does not tell the state of the load ${label}: ${wordsOf(reply)}`,
        );
      if (Date.now() > deadline)
        throw new DataxError('IO', `the load ${label} is still under way. Try again once it has ended`);
    }
  }

  /** The answer of `_schema`, which has no `properties` if it is a refusal. */
  async schemaOf<Schema extends object>(place: Place): Promise<Partial<Schema> & { problem: string }> {
    const reply = await this.retried(() => this.ask(`${pathOf(place)}/_schema`));
    return { ...((typeof reply.data === 'object' ? reply.data : reply) as Schema), problem: wordsOf(reply) };
  }

  close(): void {
    this.stopper.abort(new DataxError('INTERRUPTED', 'the task is stopping'));
    this.http.close();
  }

  /** `postSql` and a verification must see the rows. */
  private async awaitPublishing(place: Place, label: string): Promise<void> {
    for (const deadline = Date.now() + PUBLISH_WAIT_MS; Date.now() < deadline; await this.pause())
      if ((await this.outcomeOf(place, label)) !== 'COMMITTED') return;
    this.settings.log.warn(`The load ${label} is committed, but queries do not see its rows yet.`);
  }

  private failureOf({ table }: Place, reply: Reply): DataxError {
    const { ErrorURL: url, NumberFilteredRows: filtered = 0 } = reply;
    const words = wordsOf(reply);
    const details = url ? `. The server lists the rows that it refused at ${url}` : '';
    const transient = !url && filtered === 0 && MAY_PASS.test(words);
    return new DataxError('SQL', `a load into ${table} failed: ${words}${details}`, { transient });
  }

  private pause(): Promise<void> {
    return sleep(POLL_MS, undefined, { signal: this.signal });
  }

  private retried<T>(work: () => Promise<T>): Promise<T> {
    return withRetries({ log: this.settings.log, signal: this.signal }, work);
  }

  /** Asks the first front end that can be reached. One that fails goes to the end of the list. */
  private async ask(path: string, upload?: Upload): Promise<Reply> {
    const origins = upload ? this.origins.loads : this.origins.questions;
    for (let left = origins.length - 1; ; left--) {
      try {
        return await this.follow(new URL(path, origins[0]), upload);
      } catch (error) {
        this.signal.throwIfAborted();
        origins.push(...origins.splice(0, 1));
        const isBackEnd = !upload && error instanceof HttpError && error.status === NOT_FOUND;
        if (left > 0 && (isBackEnd || (error instanceof NetworkFault && error.wasNeverSent))) continue;
        if (!isBackEnd) throw error;
        throw new DataxError(
          'CONNECT',
          `${error.message}. Only a front end knows labels and tables, so add the HTTP port of one to loadUrl, after any back ends`,
        );
      }
    }
  }

  /** The login follows only the protocol's own redirect: a 307 for the same path, which does not leave TLS. */
  private async follow(url: URL, upload?: Upload): Promise<Reply> {
    for (let redirects = 0; ; redirects++) {
      const exchange = await this.send(url, upload, redirects > 0);
      const { statusCode: status = 0, headers } = await exchange.response();
      if (status < 300 || status >= 400) return replyOf(exchange, status);
      exchange.abort();
      // Doris puts the password into the address, so no message shows that whole.
      const next = URL.parse(headers.location ?? '', url.href);
      const refuse = (problem: string): never => {
        throw new DataxError('CONNECT', `${exchange.action} was redirected ${problem}`);
      };
      if (status !== TEMPORARY_REDIRECT || !next || !isSamePath(next, url))
        return refuse(
          `in a way that Stream Load does not use (HTTP ${status}), so the login does not follow`,
        );
      if (![url.protocol, 'https:'].includes(next.protocol))
        refuse(
          `from ${url.protocol} to ${next.origin}, which would expose the login. Put a proxy with TLS before the back ends, and name it in loadUrl`,
        );
      if (redirects === MOST_REDIRECTS) refuse(`more than ${MOST_REDIRECTS} times`);
      url = new URL(url.pathname + url.search, next.origin);
    }
  }

  /** A front end demands `Expect`, and redirects before any row is sent. */
  private async send(url: URL, upload: Upload | undefined, isRedirected: boolean): Promise<Exchange> {
    const { username, password } = this.settings;
    const method = upload ? 'PUT' : 'GET';
    const start = (own?: Record<string, string>): Promise<Exchange> =>
      this.http.start(`${method} ${url.origin}${url.pathname}`, url.origin, {
        method,
        path: url.pathname + url.search,
        headers: { ...own, authorization: basicLogin(username, password) },
        signal: this.signal,
      });
    if (!upload) return finished(await start());

    const headers = { ...upload.headers, label: upload.label };
    const length = { 'content-length': String(upload.body.length) };
    const expecting = { ...length, expect: '100-continue' };
    if (!Object.values(headers).some((value) => NOT_ASCII.test(value))) {
      const exchange = await start({ ...headers, ...expecting });
      return (await exchange.continues()) ? finished(exchange, upload) : exchange;
    }
    // Beside `Expect`, Node cannot send UTF-8 in a header. A request without a label finds the back end, which needs no `Expect`.
    if (!isRedirected) {
      const scout = await start(expecting);
      if (!(await scout.continues())) return scout;
      scout.abort();
    }
    const asBytes = Object.entries(headers).map(([name, value]): [string, string] => [
      name,
      Buffer.from(value).toString('latin1'),
    ]);
    const exchange = await start({ ...Object.fromEntries(asBytes), ...length });
    // An empty write sends the headers, at which the back end begins the transaction.
    return finished(exchange, (await exchange.write(Buffer.alloc(0))) ? upload : undefined);
  }
}

function hasCommitted(outcome: Outcome): boolean {
  return outcome === 'COMMITTED' || outcome === 'VISIBLE';
}

async function finished(exchange: Exchange, upload?: Upload): Promise<Exchange> {
  await upload?.onBegun?.();
  for (const chunk of upload?.body.chunks() ?? []) if (!(await exchange.write(chunk))) break;
  await exchange.end();
  return exchange;
}

async function replyOf(exchange: Exchange, status: number): Promise<Reply> {
  const text = await exchange.text();
  exchange.release();
  const isRefusal = status === NOT_FOUND && text.includes('"exception"');
  if (status >= 400 && !isRefusal) throw new HttpError(exchange.action, status, text);
  try {
    return { ...(JSON.parse(text) as Reply) };
  } catch {
    throw new DataxError(
      'CONNECT',
      `${exchange.action} got an answer that is not JSON. loadUrl must name an HTTP port of the cluster`,
    );
  }
}

function wordsOf({ Message, exception, msg, data }: Reply): string {
  return (
    [Message, exception, msg, data].filter((part) => part && typeof part === 'string').join(': ') ||
    'no reason'
  );
}

function pathOf({ database, table }: Place): string {
  return `/api/${encodeURIComponent(database)}/${encodeURIComponent(table)}`;
}

/** Doris encodes the path once more. */
function isSamePath(next: URL, url: URL): boolean {
  return [next.pathname, next.pathname.replaceAll('%25', '%')].includes(url.pathname);
}
