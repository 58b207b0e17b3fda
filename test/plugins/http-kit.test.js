import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { HttpClient } from 'datax-ts/http';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { examples, filesAmong } from '../examples/manual.js';
import { fileReader, folderWith } from '../files/helpers.js';
import { job, runDatax, tempDir } from '../support/datax.js';

const PRINT = { name: 'streamwriter' };
const ok = (_, response) => response.end('ok');
const redirectTo =
  (location, status = 302) =>
  (_, response) =>
    response.writeHead(status, { location }).end();
/** Each handler serves one request, and the last all others. */
const inTurn =
  (...handlers) =>
  (...args) =>
    (handlers.length > 1 ? handlers.shift() : handlers[0])(...args);
const answer = (status, headers) => (_, response) => response.writeHead(status, headers).end('no');
const cut = (request) => request.socket.destroy();

beforeEach(() => {
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, undefined);
});

function certificateFor(name) {
  const cwd = tempDir();
  const command =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test';
  execFileSync('openssl', [...command.split(' '), '-addext', `subjectAltName=${name}`], {
    cwd,
    stdio: 'pipe',
  });
  return {
    key: readFileSync(join(cwd, 'key')),
    cert: readFileSync(join(cwd, 'cert')),
    caFile: join(cwd, 'cert'),
  };
}

/** Serves on loopback until the test ends, and notes the requests. */
async function serve(handler, tls) {
  const seen = [];
  const server = (tls ? https : http).createServer({ ...tls }, async (request, response) => {
    const { method, url, headers } = request;
    seen.push({ method, url, headers, at: Date.now(), body: await text(request) });
    handler(request, response);
  });
  onTestFinished(() => server.close().closeAllConnections());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  return { server, seen, port, url: `http${tls ? 's' : ''}://127.0.0.1:${port}` };
}

/** A proxy that answers plain requests itself, and tunnels only to this port of loopback. */
async function proxyTo(port) {
  const proxy = await serve((_, response) => response.end('from the proxy'));
  proxy.server.on('connect', ({ method, url, headers }, socket) => {
    proxy.seen.push({ method, url, headers });
    const onward = connect(port, '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
    for (const end of [socket, onward]) end.on('error', () => {});
    socket.pipe(onward).pipe(socket);
    onTestFinished(() => void onward.destroy());
  });
  return { ...proxy, withLogin: proxy.url.replace('//', '//ann:p%40ss@') };
}

function clientWith(options, signal = new AbortController().signal) {
  const client = new HttpClient({ log: { info() {}, warn() {} }, signal, waitsMs: [1, 1] }, options);
  onTestFinished(() => client.close());
  return client;
}

test("the guide's reader pages through a busy server over TLS", async () => {
  const tls = certificateFor('IP:127.0.0.1');
  const page = ({ url }, response) => response.end({ 1: '["a","b"]', 2: '["c"]' }[url.at(-1)] ?? '[]');
  const { url, seen } = await serve(inTurn(page, answer(429, { 'retry-after': '0.3' }), page), tls);
  const plugins = folderWith(filesAmong(examples('docs/http-kit.md#a-reader-that-uses-it', 'json ts')));
  const reader = {
    name: 'pagesreader',
    parameter: { url: `${url}/names`, token: 'Plum-4471', caFile: tls.caFile },
  };
  const result = await runDatax(job({ reader, writer: PRINT }), { args: ['-q', '--plugin-dir', plugins] });
  expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining('Trying again') });
  expect(result.stdout.match(/^\w$/gm)).toEqual(['a', 'b', 'c']);
  expect(seen.map((each) => `${each.url} ${each.headers.authorization}`)).toEqual(
    [1, 2, 2, 3].map((number) => `/names?page=${number} Bearer Plum-4471`),
  );
});

test('a certificate is verified', async () => {
  const tls = certificateFor('IP:127.0.0.1');
  const { url, seen } = await serve(ok, tls);
  await expect(clientWith().text(url)).rejects.toMatchObject({
    message: expect.stringMatching(/self.signed/),
    transient: false,
  });
  expect(seen).toEqual([]);
  expect(() => clientWith({ caFile: join(tempDir(), 'none') })).toThrow('caFile cannot be read');
  expect(() => clientWith({ caFile: import.meta.filename })).toThrow('as PEM');
});

test('HTTPS goes through a tunnel, and the proxy sees only its own login', async () => {
  const tls = certificateFor('IP:127.0.0.1');
  const { url, port, seen } = await serve(ok, tls);
  const proxy = await proxyTo(port);
  vi.stubEnv('HTTPS_PROXY', proxy.withLogin);
  const client = clientWith({ baseUrl: url, token: 'Plum', caFile: tls.caFile });
  for (const body of ['a', 'b']) expect((await client.text('/', { method: 'PUT', body })).body).toBe('ok');
  expect(proxy.seen[0]).toMatchObject({
    method: 'CONNECT',
    headers: { 'proxy-authorization': `Basic ${btoa('ann:p@ss')}` },
  });
  expect(JSON.stringify(proxy.seen)).not.toContain('Plum');
  expect(seen.map(({ body, headers }) => [body, headers['proxy-authorization']])).toEqual([
    ['a', undefined],
    ['b', undefined],
  ]);
});

test("a tunnel's certificate must be the server's own, and errors do not show the proxy's login", async () => {
  const tls = certificateFor('DNS:localhost');
  const { url, port } = await serve(ok, tls);
  const proxy = await proxyTo(port);
  vi.stubEnv('https_proxy', proxy.withLogin);
  const { message } = await clientWith({ caFile: tls.caFile })
    .text(url)
    .catch((error) => error);
  expect(message).toContain(`(through the proxy ${proxy.url}): Hostname/IP does not match`);
  expect(message).not.toContain('ann');
});

test('a plain request goes to the proxy with its path as it is, unless NO_PROXY has its host', async () => {
  const { url, port } = await serve(ok);
  const proxy = await proxyTo(port);
  vi.stubEnv('HTTP_PROXY', proxy.withLogin);
  const exchange = await clientWith().start('GET', url, { path: '//a/../b' });
  await exchange.end();
  expect(await exchange.text()).toBe('from the proxy');
  expect(proxy.seen).toMatchObject([
    {
      url: `${url}//a/../b`,
      headers: { host: `127.0.0.1:${port}`, 'proxy-authorization': `Basic ${btoa('ann:p@ss')}` },
    },
  ]);
  vi.stubEnv('NO_PROXY', '127.0.0.1');
  expect((await clientWith().text(url)).body).toBe('ok');
  vi.stubEnv('NO_PROXY', '');
  vi.stubEnv('HTTP_PROXY', proxy.url.replace('http', 'socks5'));
  await expect(clientWith().text(url)).rejects.toThrow('must be like http://host:port');
});

test('S3 takes caFile and a proxy, and waits for as long as it is asked to', async () => {
  const tls = certificateFor('IP:127.0.0.1');
  const { url, port, seen } = await serve(inTurn(answer(503, { 'retry-after': '1' }), answer(403)), tls);
  const proxy = await proxyTo(port);
  const reader = fileReader('s3://bucket/a.csv', {
    endpoint: url,
    accessId: 'test-id',
    accessKey: 'test-key',
    caFile: tls.caFile,
  });
  const { stderr } = await runDatax(job({ reader, writer: PRINT }), { env: { HTTPS_PROXY: proxy.url } });
  expect(stderr).toContain('HTTP 403');
  expect(seen[1].at - seen[0].at).toBeGreaterThanOrEqual(990);
  expect(proxy.seen[0].method).toBe('CONNECT');
});

test('secrets follow a redirect within their origin, and go nowhere else', async () => {
  const other = await serve(ok);
  const home = await serve(inTurn(redirectTo('/moved'), redirectTo(`${other.url}/file`)));
  const client = clientWith({
    baseUrl: home.url,
    login: { username: 'ann', password: 'Plum' },
    headers: { 'x-key': 'Pear' },
  });
  expect((await client.text('/', { headers: { cookie: 'Fig' } })).body).toBe('ok');
  await client.text(`${other.url}/next-page`);
  const secrets = { authorization: `Basic ${btoa('ann:Plum')}`, 'x-key': 'Pear', cookie: 'Fig' };
  expect(home.seen).toMatchObject([{ headers: secrets }, { url: '/moved', headers: secrets }]);
  expect(other.seen.map(({ headers }) => Object.keys(secrets).filter((name) => name in headers))).toEqual([
    [],
    [],
  ]);
});

test('a redirect is refused if it leaves TLS, takes a body elsewhere or never ends', async () => {
  const [other, tls] = [await serve(ok), certificateFor('IP:127.0.0.1')];
  const secure = await serve(redirectTo(other.url), tls);
  await expect(clientWith({ caFile: tls.caFile }).text(secure.url)).rejects.toThrow('from https: to http:');
  const { url } = await serve(redirectTo(other.url, 307));
  await expect(clientWith().text(url, { method: 'POST', body: 'x' })).rejects.toThrow('is not sent its body');
  expect(other.seen).toEqual([]);
  await expect(clientWith().text((await serve(redirectTo('/'))).url)).rejects.toThrow('more than 20 times');
});

test.each([
  ['GET', 'a cut connection', cut, 2],
  ['GET', 'a cut body', (_, response) => response.write('o', () => response.destroy()), 2],
  ['GET', '500', answer(500), 2],
  ['GET', '404', answer(404), 1],
  ['POST', '429', answer(429), 2],
  ['POST', '500', answer(500), 1],
  ['POST', 'a cut connection', cut, 1],
])('a %s that meets %s', async (method, _, fault, requests) => {
  const { url, seen } = await serve(inTurn(fault, ok));
  const outcome = await clientWith()
    .text(`${url}/?key=Plum`, { method })
    .catch((error) => error);
  expect(seen).toHaveLength(requests);
  expect(outcome).toMatchObject(
    requests > 1 ? { body: 'ok' } : { transient: false, message: expect.not.stringContaining('Plum') },
  );
});

test('retries end with a transient error, and a long Retry-After with an outage', async () => {
  const failing = await serve(answer(502));
  await expect(clientWith().text(failing.url)).rejects.toMatchObject({
    status: 502,
    body: 'no',
    transient: true,
  });
  expect(failing.seen).toHaveLength(3);
  const away = await serve(answer(503, { 'retry-after': new Date(Date.now() + 3_600_000).toUTCString() }));
  await expect(clientWith().text(away.url)).rejects.toMatchObject({ outage: true });
  expect(away.seen).toHaveLength(1);
});

test('a body streams, and the signal stops it', async () => {
  const { url } = await serve((_, response) => response.write('first'));
  const stop = new AbortController();
  const chunks = (await clientWith({}, stop.signal).stream(url)).body[Symbol.asyncIterator]();
  expect(String((await chunks.next()).value)).toBe('first');
  stop.abort();
  await expect(chunks.next()).rejects.toThrow(/abort/);
});

test('text that is not UTF-8 is refused, and not altered', async () => {
  const { url } = await serve((_, response) => response.end(Buffer.from('café', 'latin1')));
  await expect(clientWith().text(url)).rejects.toThrow('got an answer that is not UTF-8');
});
