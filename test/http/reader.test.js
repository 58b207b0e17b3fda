import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { parse } from 'csv-parse/sync';
import { readerChecks } from 'datax-ts/testing';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { examples, parsed } from '../examples/manual.js';
import { fileWriter, folderWith, textsIn } from '../files/helpers.js';
import { job, runCommand, runDatax, startDatax, tempDir } from '../support/datax.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { startApi } from './server.js';

const ITEMS = Array.from({ length: 45 }, (_, id) => ({ id, name: `n${id}` }));
const ROWS = ITEMS.map(({ id, name }) => [String(id), name]);
const CSV = { fileFormat: 'csv', nullFormat: '\\N' };
const SECRET = 'hush-9f3a77c1e5';

async function serve(...args) {
  const api = await startApi(...args);
  onTestFinished(api.close);
  return api;
}

const readerOf = (url, parameter) => ({
  name: 'httpreader',
  parameter: { connection: { url }, resultKey: 'data', column: ['id', 'name'], ...parameter },
});

function rowsIn(folder) {
  const cast = (value, { quoting }) => (value === '\\N' && !quoting ? null : value);
  return parse(textsIn(folder).join(''), { cast });
}

async function load(url, parameter, options) {
  const to = tempDir();
  const result = await runDatax(
    job({ reader: readerOf(url, parameter), writer: fileWriter(to, CSV) }),
    options,
  );
  return { ...result, rows: result.code === 0 ? rowsIn(to) : undefined };
}

async function loaded(...args) {
  const { code, output, rows } = await load(...args);
  expect(code, output).toBe(0);
  return rows;
}

async function refusal(...args) {
  const { code, output } = await load(...args);
  expect(code, output).not.toBe(0);
  return output;
}

const pageOf = ({ pageIndex, pageSize }, items = ITEMS) =>
  items.slice((pageIndex - 1) * pageSize, pageIndex * pageSize);
const numbered = ({ query }) => ({ data: pageOf(query) });
const status = (response, code, headers) => response.writeHead(code, headers).end();

describe('requests', () => {
  test('a GET keeps its own query and escapes its parameters', async () => {
    const api = await serve(() => '{"data":{"id":12345678901234567890.120,"a":{"b c":[1,"x"]}}}');
    const reqParams = { q: 'a&b =é+#', old: 2, ids: [1, 2] };
    const parameter = { reqParams, username: 'u', password: 'p:w', column: ['id', "$.a['b c'][1]"] };
    expect(await loaded(`${api.url}/x?keep=a%2Cb&flag&old=1`, parameter)).toEqual([
      ['12345678901234567890.120', 'x'],
    ]);
    expect(api.requests.map(({ url }) => url)).toEqual([
      '/x?keep=a%2Cb&flag&q=a%26b%20%3D%C3%A9%2B%23&old=2&ids=1&ids=2',
    ]);
    expect(api.requests[0].headers.authorization).toBe(`Basic ${btoa('u:p:w')}`);
  });

  test.each([
    [{ reqParams: { a: 1, b: { c: 2 } } }, '{"a":"1","b":{"c":2}}'],
    [{ reqParams: { '': '[1, 2.50]' } }, '[1, 2.50]'],
    [
      { reqParams: { a: 'x y' }, headers: { 'Content-Type': 'application/x-www-form-urlencoded' } },
      'a=x%20y',
    ],
  ])('a POST of %j', async (parameter, body) => {
    const api = await serve(() => ({ data: ITEMS }));
    expect(await loaded(`${api.url}/?v=1`, { method: 'post', ...parameter })).toEqual(ROWS);
    expect(api.requests).toMatchObject([{ method: 'POST', url: '/?v=1', body }]);
  });

  test('reads gzip and another encoding, and refuses bytes that are not of it', async () => {
    const body = gzipSync(Buffer.from('{"data":[{"id":1,"name":"é"}]}', 'latin1'));
    const api = await serve((_, response) => response.setHeader('content-encoding', 'gzip').end(body));
    expect(await loaded(api.url, { encoding: 'ISO-8859-1' })).toEqual([['1', 'é']]);
    expect(await refusal(api.url)).toContain('not valid UTF-8');
  });

  test('logs in again when its token expires, and shows no secret', async () => {
    let logins = 0;
    let uses = 0;
    const api = await serve((request, response) => {
      if (request.url === '/login') return { data: { token: `${SECRET}${++logins}` } };
      const isValid = request.headers['x-session'] === `${SECRET}${logins}` && ++uses % 3 > 0;
      return isValid ? numbered(request) : status(response, 401);
    });
    const authConfig = {
      url: `${api.url}/login`,
      reqParams: { pin: `pin-${SECRET}` },
      resultKey: 'data.token',
      tokenHeader: 'X-Session',
      tokenPrefix: '',
    };
    const { rows, output } = await load(api.url, { isPage: true, authConfig });
    expect(rows, output).toEqual(ROWS);
    expect(logins).toBe(2);
    expect(output).not.toContain(SECRET);
    expect(await refusal(api.url, { authConfig: { ...authConfig, resultKey: 'x' } })).toContain(
      'no token at',
    );
  });

  test('goes through the proxy of the job', async () => {
    const proxy = await serve(() => ({ data: ITEMS }));
    const api = await serve(() => ({ data: [] }));
    const connection = { url: `${api.url}/x`, proxy: { host: proxy.url, auth: 'me:p@ss:1' } };
    expect(await loaded('', { connection })).toEqual(ROWS);
    expect(proxy.requests).toMatchObject([
      { url: `${api.url}/x`, headers: { 'proxy-authorization': `Basic ${btoa('me:p@ss:1')}` } },
    ]);
  });

  test('verifies certificates', async () => {
    const [key, cert] = ['key', 'cert'].map((name) => join(tempDir(), name));
    const words =
      'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
    execFileSync('openssl', [...words.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' });
    const api = await serve(() => ({ data: ITEMS }), { key: readFileSync(key), cert: readFileSync(cert) });
    expect(await refusal(api.url)).toMatch(/self.signed certificate/);
    expect(api.requests).toEqual([]);
    expect(await loaded(api.url, { caFile: cert })).toEqual(ROWS);
  });

  test('obeys Retry-After', async () => {
    const times = [];
    const api = await serve((_, response) =>
      times.push(Date.now()) === 1 ? status(response, 429, { 'retry-after': '1' }) : { data: ITEMS },
    );
    expect(await loaded(api.url, { method: 'POST' })).toEqual(ROWS);
    expect(times[1] - times[0]).toBeGreaterThan(950);
  });

  test('gives another origin no secret', async () => {
    const other = await serve(() => ({ data: ITEMS }));
    const api = await serve(({ url }, response) => {
      if (url.startsWith('/link'))
        return response.setHeader('link', `<${other.url}${url}>; rel=next`).end('{"data":[]}');
      return status(response, 307, { location: other.url + (url.startsWith('/echo') ? url : '/') });
    });
    const secrets = {
      token: SECRET,
      headers: { 'X-Own': `own-${SECRET}` },
      reqParams: { key: `key-${SECRET}` },
    };
    const plain = await load(`${api.url}/?appid=id-${SECRET}`, secrets);
    expect(plain.rows).toEqual(ROWS);
    expect(plain.output).not.toMatch(/own-|key-|id-/);
    expect(await refusal(`${api.url}/echo`, secrets)).toContain('together with its query');
    expect(await refusal(`${api.url}/link`, secrets)).toContain('another origin');
    const authConfig = { url: api.url, reqParams: { pin: SECRET } };
    expect(await refusal(api.url, { authConfig })).toContain('is not sent its body');
    expect(other.requests).toHaveLength(1);
    expect(JSON.stringify(other.requests)).not.toContain(SECRET);
  });

  test('is refused in a job from a URL', async () => {
    const api = await serve(({ url }) =>
      url === '/job' ? job({ reader: readerOf(api.url), writer: { name: 'streamwriter' } }) : { data: ITEMS },
    );
    expect((await runCommand(['-job', `${api.url}/job`])).output).toContain('may not use httpreader');
    expect(api.requests).toHaveLength(1);
    expect((await runCommand(['-job', `${api.url}/job`, '--trust-url'])).code).toBe(0);
  });
});

describe('pages', () => {
  const from = ({ query }) => Number(query.at ?? 0);
  const slice = (request) => ITEMS.slice(from(request), from(request) + 10);
  const nextAt = (request) => (from(request) + 10 < ITEMS.length ? from(request) + 10 : null);
  const size = (value) => ({ isPage: true, pageParams: { pageSize: { value } } });
  const byCursor = { pageParams: { cursor: { key: 'at', path: 'meta.next' } } };
  const cursors = (request) => ({ data: slice(request), meta: { next: nextAt(request) } });
  const afterId = ({ query: { after = -1 } }) => ({
    data: ITEMS.filter(({ id }) => id > after).slice(0, 10),
    has_more: after < 35,
  });
  const firstPage = (envelope, headers) => (_, response) =>
    response.writeHead(200, headers).end(JSON.stringify({ ...envelope, data: ITEMS.slice(0, 10) }));
  const orElse = (last) => (request, response) =>
    pageOf(request.query).length > 0 ? numbered(request) : last(response);

  test.each([
    ['by number', numbered, { isPage: true }],
    ['under a cap', ({ query }) => ({ data: pageOf({ ...query, pageSize: 7 }) }), size(20)],
    ['under a cap that skips', ({ query }) => ({ data: pageOf(query).slice(0, 7) }), size(20)],
    ['under a cap that skips all the rest', ({ query }) => ({ data: pageOf(query).slice(0, 7) }), size(50)],
    [
      'up to a 404 after a full page and a total',
      (request, response) =>
        request.query.pageIndex > 3 ? status(response, 404) : { count: 45, ...numbered(request) },
      size(15),
    ],
    ['with a total that is ignored', () => ({ total: 990, data: ITEMS }), { ignoreKeys: ['total'] }],
    [
      'with the total of something else',
      () => ({ error: 0, errors: [], quota: { total: 990 }, count: 45, data: ITEMS }),
      {},
    ],
    ['by the last id', afterId, { pageParams: { cursor: { key: 'after', itemPath: 'id' } } }],
    [
      'by the last id of whole items',
      afterId,
      { column: ['*'], pageParams: { cursor: { key: 'after', itemPath: 'id' }, hasMoreKey: 'has_more' } },
    ],
    ['up to a 404', orElse((response) => status(response, 404)), size(100)],
    ['up to a null', orElse(() => ({ data: null })), size(20)],
    [
      'up to a total',
      ({ query }) => ({ total: 45, data: pageOf({ ...query, pageIndex: Math.min(query.pageIndex, 3) }) }),
      { pageParams: { totalKey: 'total' } },
    ],
    [
      "past a total that is each page's own",
      ({ query }) => ({ count: pageOf(query).length, data: pageOf(query) }),
      { pageParams: { totalKey: 'count' } },
    ],
    ['by offset', (request) => ({ data: slice(request) }), { pageParams: { offset: { key: 'at' } } }],
    ['by cursor', cursors, byCursor],
    [
      'past an empty page',
      (request) => (request.query.at ? cursors(request) : { data: [], meta: { next: '0' } }),
      byCursor,
    ],
    [
      'by a URL in the body',
      (request) => ({ next: nextAt(request) && `?at=${nextAt(request)}`, data: slice(request) }),
      { pageParams: { nextUrlKey: 'next' } },
    ],
    [
      'by Link',
      (request, response) => {
        const next = nextAt(request) ? `, </?at=${nextAt(request)}&x=a,b>; title="a, <b>"; rel="next"` : '';
        return response.setHeader('link', `</?at=0>; rel="first"${next}`).end(JSON.stringify(slice(request)));
      },
      { resultKey: undefined },
    ],
  ])('are read %s', async (_, answer, parameter) => {
    expect(await loaded((await serve(answer)).url, parameter)).toEqual(ROWS);
  });

  test.each([
    ['an ignored number', () => ({ data: ITEMS }), size(20), 'page 2: it repeats an earlier page'],
    [
      'a cycle',
      ({ query }) => ({
        at: Math.random(),
        data: pageOf({ ...query, pageIndex: (query.pageIndex % 3) + 1 }),
      }),
      size(10),
      'page 4: it repeats',
    ],
    [
      'a cycle of empty pages',
      ({ query }) => ({ data: [], meta: { next: query.at === 'a' ? 'b' : 'a' } }),
      byCursor,
      'repeats',
    ],
    [
      'an error with status 200',
      orElse(() => ({ error: 'quota' })),
      size(15),
      'is missing. The document has the keys ["error"]',
    ],
    [
      'errors beside no rows',
      orElse(() => ({ errors: [{ message: 'quota' }], data: [] })),
      size(15),
      'page 4: "errors" says',
    ],
    [
      'an error in place of rows',
      () => ({ success: false }),
      { resultKey: undefined, column: 'auto' },
      'request has failed',
    ],
    ['a null after a full page', orElse(() => ({ data: null })), size(15), 'is null, not a list'],
    ['a 400 after a full page', orElse((response) => status(response, 400)), size(15), 'HTTP 400'],
    [
      'an object after lists',
      ({ query }) => (query.pageIndex === '1' ? ITEMS : { error: 1 }),
      { ...size(45), resultKey: undefined },
      'an object where',
    ],
    [
      'too few rows',
      (request) => ({ total: 50, ...numbered(request) }),
      { pageParams: { totalKey: 'total' } },
      '"total" says 50, but the pages end after 45 rows',
    ],
    [
      'a total without paging',
      firstPage({ count: 10, meta: { total_count: 45 } }),
      {},
      '"meta.total_count" says 45',
    ],
    [
      'a total of rows that are not named',
      firstPage({ total: 45 }),
      { resultKey: undefined, column: 'auto' },
      'says 45',
    ],
    ['a total in a header', firstPage({}, { 'X-Total-Count': 45 }), {}, '"x-total-count" says 45'],
    ['a count of pages', firstPage({ totalPages: 5 }), {}, 'there are 5 pages'],
    ['a next in a list of links', firstPage({ links: [{ rel: 'next' }] }), {}, '"links" says that more'],
    [
      'pages that count from 0',
      ({ query }) => ({
        totalElements: 45,
        data: pageOf({ ...query, pageIndex: Number(query.pageIndex) + 1 }),
      }),
      size(10),
      'whether the first page is 0',
    ],
    [
      'an empty page that is not the last',
      orElse(() => ({ data: [], has_more: true })),
      size(15),
      'more pages follow',
    ],
    [
      'an item without its cursor',
      () => ({ data: [ITEMS[0], {}] }),
      { pageParams: { cursor: { key: 'a', itemPath: 'id' } } },
      'no cursor at "id"',
    ],
    ['a cursor that is not followed', cursors, {}, '"meta.next" says that more pages follow'],
    ['rows that are not named', cursors, { resultKey: undefined, column: ['*'] }, 'more pages follow'],
    [
      'a misspelt cursor',
      cursors,
      { pageParams: { cursor: { key: 'at', path: 'nxt' } } },
      'more pages follow',
    ],
    ['a misspelt column', numbered, { isPage: true, column: ['id', 'nmae'] }, 'no item has the key "nmae"'],
    ['a page of HTML', () => '<html>', {}, 'no JSON object or list'],
  ])('fail for %s', async (_, answer, parameter, message) => {
    expect(await refusal((await serve(answer)).url, parameter)).toContain(message);
  });

  describe('of a source that changes before the third', () => {
    const added = { id: 45, name: 'n45' };
    const changing = (changed, hasTotal) => {
      let items = ITEMS;
      return serve(({ query: { pageIndex = '1' } }, response) => {
        if (pageIndex === '3') items = changed;
        if (pageIndex * 10 < items.length)
          response.setHeader('link', `<?pageIndex=${Number(pageIndex) + 1}>; rel=next`);
        return { total: hasTotal && items.length, data: pageOf({ pageIndex, pageSize: 10 }, items) };
      });
    };

    test.each([
      ['repeat a row', [added, ...ITEMS], false, size(10)],
      ['lose a row', ITEMS.slice(1), true, size(10)],
      ['lose a row between links', ITEMS.slice(1), true, {}],
    ])('fail where they would %s', async (_, changed, hasTotal, parameter) => {
      const api = await changing(changed, hasTotal);
      expect(await refusal(api.url, parameter)).toContain('page 2: it has changed since it was read');
    });

    test('are read if rows are only added at the end, even equal ones', async () => {
      const api = await changing([...ITEMS, ...Array(7).fill(added)], true);
      expect(await loaded(api.url, size(10))).toEqual([...ROWS, ...Array(7).fill(['45', 'n45'])]);
    });
  });

  test('of JSON Lines must have an end that differs from a cut', async () => {
    const api = await serve(
      (_, { socket }) => void socket.end('HTTP/1.0 200 OK\r\n\r\n{"id":0,"name":"n0"}\n'),
    );
    expect(await refusal(api.url, { resultKey: undefined })).toContain('a cut between two rows');
    expect(await loaded(api.url, { resultKey: undefined, allowUnknownLength: true })).toEqual([ROWS[0]]);
  });

  test('end at maxPages', async () => {
    expect(await loaded((await serve(cursors)).url, { maxPages: 1 })).toEqual(ROWS.slice(0, 10));
  });

  test('keep the columns of * in place, and do not drop a late key', async () => {
    const long = 'x'.repeat(3_000_000);
    const pages = [[{ a: 1, b: long }], [{ b: 2, a: 3 }, { b: 4 }]];
    const api = await serve(({ query }) => ({ data: pages[query.pageIndex - 1] ?? [] }));
    const parameter = { ...size(1), column: ['*'] };
    expect(await loaded(api.url, parameter)).toEqual([
      ['1', long],
      ['3', '2'],
      [null, '4'],
    ]);
    pages.push([{ a: 5, c: 6 }]);
    expect(await refusal(api.url, parameter)).toContain('the key "c"');
  });

  test.each(['the connection', 'the text', 'the gzip'])('are asked for again if %s is cut', async (cut) => {
    const items = Array.from({ length: 6000 }, (_, id) => ({ id, name: `${id}`.padEnd(2000, '.') }));
    let count = 0;
    const api = await serve(({ query }, response) => {
      const plain = Buffer.from(JSON.stringify({ data: pageOf(query, items) }));
      const body = cut === 'the gzip' ? gzipSync(plain, { level: 1 }) : plain;
      if (cut === 'the gzip') response.setHeader('content-encoding', 'gzip');
      if (++count !== 1 && count !== 3) return body;
      const part = body.subarray(0, body.length * 0.9);
      return cut === 'the connection' ? void response.write(part, () => response.destroy()) : part;
    });
    const rows = await loaded(api.url, size(3000));
    expect(rows.map(String).join() === items.map(({ id, name }) => [id, name]).join()).toBe(true);
    expect(count).toBe(5);
  });

  test('go on after a kill unless rows have moved, and the stored link has no secret', async () => {
    const [folder, state] = [tempDir(), tempDir()];
    const database = join(folder, 'a.db');
    const name = 'x'.repeat(3_000_000);
    let isHeld = true;
    let lost = 0;
    const offsetOf = ({ query }) => Number(query.offset ?? 0);
    const api = await serve((request, response) => {
      const at = offsetOf(request);
      if (request.query.key !== SECRET) return status(response, 403);
      if (at === 3 && isHeld) return undefined;
      if (at < 5) response.setHeader('link', `</?key=${SECRET}&offset=${at + 1}>; rel=next`);
      return { data: [{ id: at + lost, name }] };
    });
    const connection = [{ jdbcUrl: `jdbc:sqlite:${database}`, table: ['t'] }];
    const resumable = job({
      reader: readerOf(api.url, { reqParams: { key: '${key}' } }),
      writer: { name: 'sqlitewriter', parameter: { column: ['*'], createTable: true, connection } },
      setting: { speed: { channel: 1 }, resume: true },
    });
    const options = { env: { DATAX_STATE_DIR: state }, endsProcess: true, args: ['-p', `-Dkey=${SECRET}`] };
    const db = createSqliteDatabase(database);
    const ids = async () => (await db.query('select id from t')).map(([id]) => Number(id));
    const killed = startDatax(resumable, options);
    await expect.poll(ids, { timeout: 20_000 }).toHaveLength(3);
    killed.child.kill('SIGKILL');
    expect((await killed.finished).output).not.toContain(SECRET);
    const stored = [folder, state].flatMap((root) =>
      readdirSync(root, { recursive: true }).map((one) => join(root, one)),
    );
    for (const path of stored.filter((one) => statSync(one).isFile()))
      expect(readFileSync(path).includes(SECRET), path).toBe(false);
    isHeld = false;
    lost = 1;
    expect((await runDatax(resumable, options)).output).toContain('page 3: it has changed');
    lost = 0;
    api.requests.length = 0;
    const { code, output } = await runDatax(resumable, options);
    expect(code, output).toBe(0);
    expect(await ids()).toEqual([0, 1, 2, 3, 4, 5]);
    expect(api.requests.map(offsetOf)).toEqual([0, 3, 2, 4, 5]);
  });
});

test('datax copy takes a URL, with its query as it is', async () => {
  const api = await serve(() => '[{"id":9007199254740993,"tags":["a"]},{"tags":[],"id":2,"late":true}]');
  const { stdout, output } = await runCommand([
    'copy',
    `${api.url}/@me/rows?user=bob`,
    '-',
    '--format',
    'jsonl',
  ]);
  expect(stdout, output).toBe(
    '{"id":9007199254740993,"tags":["a"],"late":null}\n{"id":2,"tags":[],"late":true}\n',
  );
  expect(api.requests).toMatchObject([{ url: '/@me/rows?user=bob' }]);
});

test('a printed job has none of its secrets', async () => {
  const settings = [`reader.headers.X-Own=1${SECRET}`, `reader.reqParams.key=2${SECRET}`].flatMap((one) => [
    '--set',
    one,
  ]);
  const { code, output } = await runCommand([
    'copy',
    `http://127.0.0.1:1/?sig=3${SECRET}`,
    'a.csv',
    ...settings,
    '--print-job',
  ]);
  expect(code, output).toBe(0);
  expect(output).not.toContain(SECRET);
});

test('a named connection gives the address and the login, which the job cannot send elsewhere', async () => {
  const api = await serve(({ url }) => (url === '/login' ? { token: SECRET } : { data: ITEMS }));
  const other = await serve(() => ({ token: 'other' }));
  const shop = {
    url: `${api.url}/rows`,
    authConfig: { url: `${api.url}/login`, reqParams: { pin: '1234' } },
  };
  const options = { env: { DATAX_CONFIG: folderWith({ 'connections.json': JSON.stringify({ shop }) }) } };
  expect(await loaded('', { connection: 'shop' }, options)).toEqual(ROWS);
  expect(api.requests[1]).toMatchObject({ url: '/rows', headers: { authorization: `Bearer ${SECRET}` } });
  await refusal('', { connection: 'shop', authConfig: { url: other.url } }, options);
  expect(other.requests).toEqual([]);
});

test("the manual's job", async () => {
  const [text] = examples('docs/http.md', 'json');
  const orders = ITEMS.map(({ id, name }) => ({ id, customer: { name } }));
  const api = await serve(({ query }) => ({
    data: pageOf({ pageIndex: query.page, pageSize: query.size }, orders),
  }));
  const cwd = tempDir();
  const example = parsed(text, { 'https://api.example.com': api.url });
  const { code, output } = await runDatax(example, { cwd, env: { API_TOKEN: SECRET } });
  expect(code, output).toBe(0);
  expect(rowsIn(join(cwd, 'out'))).toEqual(ROWS);
});

describe('the test kit', async () => {
  const api = await startApi(numbered);
  afterAll(api.close);
  const options = readerOf(api.url, { isPage: true }).parameter;
  for (const { name, run } of readerChecks('httpreader', { options, rows: ROWS })) test(name, run);
});
