import { readFileSync } from 'node:fs';
import http, { type ClientRequest, type OutgoingHttpHeaders } from 'node:http';
import https from 'node:https';
import { createRequire } from 'node:module';
import { unescape } from 'node:querystring';
import { checkServerIdentity } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { DataxError, messageOf } from '../../errors.js';

// Idle connections are closed before a server would do it under a new request.
const AGENT_OPTIONS = { keepAlive: true, timeout: 4000 };

// Only a job that has a proxy pays for loading its libraries.
const require = createRequire(import.meta.url);

/** The head of one request. */
export interface RequestHead {
  method?: string;
  /** With its query. It is sent as it is, where a URL would tidy it. */
  path?: string | null;
  headers?: OutgoingHttpHeaders;
  /** Ends the request when it is aborted. */
  signal?: AbortSignal;
}

/** Sends a request to one origin. */
interface Route {
  agent: http.Agent;
  /** Names the way in messages, without any login. */
  name: string;
  send(head: RequestHead): ClientRequest;
}

/** Kept-alive connections to each origin, straight or through the proxy that the environment names for it. */
export class Connections {
  private readonly routes = new Map<string, Route>();
  private readonly ca?: Buffer;

  constructor(
    caFile?: string,
    private readonly proxy?: URL,
  ) {
    try {
      this.ca = caFile === undefined ? undefined : readFileSync(caFile);
    } catch (error) {
      throw new DataxError('CONFIG', `caFile cannot be read: ${messageOf(error)}`);
    }
    if (this.ca?.includes('CERTIFICATE-----') === false)
      throw new DataxError('CONFIG', `caFile must hold certificates as PEM, but ${caFile} has none`);
  }

  routeTo(origin: string): Route {
    const route = this.routes.get(origin) ?? this.newRoute(new URL(origin));
    this.routes.set(origin, route);
    return route;
  }

  close(): void {
    for (const { agent } of this.routes.values()) agent.destroy();
  }

  private newRoute(url: URL): Route {
    const proxy = this.proxy ?? proxyFor(url);
    const options = { ...AGENT_OPTIONS, ca: this.ca };
    const name = proxy ? `${url.origin} (through the proxy ${proxy.origin})` : url.origin;
    if (proxy && url.protocol === 'https:') {
      const { HttpsProxyAgent } = require('https-proxy-agent') as {
        HttpsProxyAgent: new (proxy: URL, options: https.AgentOptions) => http.Agent;
      };
      const agent = new HttpsProxyAgent(proxy, options);
      const host = urlToHttpOptions(url).hostname ?? '';
      const tunnel: https.RequestOptions = {
        ca: this.ca,
        agent,
        // For a server that is named by its IP address, the agent would check the certificate against another name.
        checkServerIdentity: (_, certificate) => checkServerIdentity(host, certificate),
      };
      return { agent, name, send: (head) => https.request(url, { ...head, ...tunnel }) };
    }
    const server = new URL((proxy ?? url).origin);
    const { Agent, request } = server.protocol === 'https:' ? https : http;
    const agent = new Agent(options);
    const send = (head: RequestHead): ClientRequest =>
      request(server, { ...(proxy ? forProxy(head, url, proxy) : head), agent });
    return { agent, name, send };
  }
}

/** The value of an `Authorization` header for a user's name and password. */
export function basicLogin(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

/** The value of an Authorization header for the login in a URL, if it has one. */
export function loginIn({ username, password }: URL): string | undefined {
  return username ? basicLogin(unescape(username), unescape(password)) : undefined;
}

function proxyFor(url: URL): URL | undefined {
  if (!Object.keys(process.env).some((name) => /^(https?|all)_proxy$/i.test(name))) return undefined;
  const { getProxyForUrl } = require('proxy-from-env') as { getProxyForUrl: (url: string) => string };
  const given = getProxyForUrl(url.href);
  if (!given) return undefined;
  const proxy = URL.parse(given);
  if (proxy && /^https?:$/.test(proxy.protocol)) return proxy;
  // The variable may hold a password, so it is not shown.
  const problem = `the proxy for ${url.origin} must be like http://host:port`;
  throw new DataxError(
    'CONFIG',
    `${problem}. Correct HTTP_PROXY, HTTPS_PROXY or ALL_PROXY, or add the host to NO_PROXY`,
  );
}

/** A plain request names its whole URL to a proxy. The agents for this would tidy the path, which S3 signs. */
function forProxy(head: RequestHead, url: URL, proxy: URL): RequestHead {
  const login = loginIn(proxy);
  const headers = { host: url.host, ...head.headers, ...(login && { 'proxy-authorization': login }) };
  return { ...head, path: url.origin + (head.path ?? '/'), headers };
}
