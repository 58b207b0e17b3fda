import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import {
  eventually,
  expectExit,
  folderTarget,
  kill,
  paced,
  range,
  rows,
  spoolJob,
  visibleIn,
} from '../checkpoint/helpers.js';
import { examples, filesAmong, localized } from '../examples/manual.js';
import { terminal } from '../examples/running.js';
import { fileReader, fileWriter, folderWith, textsIn } from '../files/helpers.js';
import { job, runCommand, runDatax, startDatax, tempDir } from '../support/datax.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { pluginFiles, shell, typeCheck } from './helpers.js';

function copyFromGuide(folder, blocks) {
  for (const [name, text] of Object.entries(filesAmong(blocks))) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
}

test.each([
  ['reader', '3\thello 3\n'],
  ['writer', '["1","hello"]\n'],
  ['transformer', '1\tHELLO\n'],
])('a new %s runs, on threads too, is typed, and passes its test', async (kind, line) => {
  const parent = tempDir();
  const folder = join(parent, 'mine');
  expectExit(await runCommand(['new', kind, 'mine', '--dir', parent]));
  expect((await runCommand([join(folder, 'job.json'), '-q'])).stdout).toContain(line);
  const threaded = JSON.parse(readFileSync(join(folder, 'job.json'), 'utf8'));
  threaded.core = { container: { taskGroup: { channel: 1 } } };
  threaded.job.setting = { speed: { channel: 2 } };
  const result = await runDatax(threaded, { args: ['--plugin-dir', parent] });
  expect(result.stdout).toContain(line);
  expect(result.stdout.includes('worker threads')).toBe(kind !== 'reader');
  await typeCheck(folder);
  expect(await shell('npm test', folder)).toMatch(/pass [46]\n.*fail 0/);
  expect((await runCommand(['new', kind, 'mine', '--dir', parent])).stderr).toContain('exists already');
});

test.each([[['reader', '../x']], [['format', 'x']], [['reader']]])(
  'datax new %j is a usage error',
  async (words) => {
    expectExit(await runCommand(['new', ...words], { cwd: tempDir() }), 2);
  },
);

test("the guide's reader passes its test, resumes, waits out a 429 and remembers its cursor", async () => {
  const cwd = tempDir();
  const folder = join(cwd, 'eventsreader');
  await runCommand(['new', 'reader', 'eventsreader'], { cwd });
  const guide = examples('docs/plugins.md#a-reader-for-a-paginated-api', 'json ts js json sh');
  copyFromGuide(cwd, guide);
  await expect(shell('npm test', folder)).rejects.toThrow('options.ts is out of date');
  await shell('npm run types && npm test', folder);
  await typeCheck(folder);

  const api = { count: 200, asked: [], stallsAt: 100 };
  const server = createServer((request, response) => {
    const from = Number(new URL(request.url, 'http://localhost').searchParams.get('after'));
    const nth = api.asked.push(from);
    if (request.headers.authorization !== 'Bearer s3cret-token') return response.writeHead(401).end();
    if (nth === 2 || nth === 4)
      return response.writeHead(nth === 2 ? 429 : 503, { 'retry-after': '0.05' }).end();
    const events = range(from, Math.min(api.count, from + 10)).map((id) => ({ id, name: `e${id}` }));
    if (from !== api.stallsAt)
      setTimeout(() => response.end(JSON.stringify({ events, cursor: String(from + events.length) })), 40);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const start = () =>
    startDatax(readFileSync(join(folder, 'job.json'), 'utf8'), {
      args: ['--plugin-dir', cwd, '-p', `-Durl=http://127.0.0.1:${server.address().port}/events`],
      env: { API_TOKEN: 's3cret-token', DATAX_STATE_DIR: join(cwd, 'state') },
      cwd,
    });
  const first = start();
  await eventually(() => expect(api.asked).toContain(100));
  await kill(first);
  expect((await first.finished).output).toMatch(/slow down[^]*answered 503/);
  api.stallsAt = undefined;
  const resumed = await start().finished;
  expect(resumed.report.recordsRead).toBeLessThan(200);
  expect(resumed.output).not.toContain('s3cret');
  for (const count of [200, 225]) {
    [api.count, api.asked.length] = [count, 10];
    expect((await start().finished).report.recordsWritten).toBe(count - 200);
    expect(api.asked[10]).toBe(200);
  }
  expect(
    await createSqliteDatabase(join(cwd, 'events.db')).query(
      'select count(*), count(distinct id) from events',
    ),
  ).toEqual([[225n, 225n]]);

  api.count = 5;
  const ours = {
    '…': 's3cret-token',
    'https://api.example.com': `http://127.0.0.1:${server.address().port}`,
  };
  expect(await terminal(filesAmong(guide)).run(localized(guide.at(-1), ours))).toMatch(/Records written +5/);
});

test("the guide's format writes, reads and resumes in a spool", async () => {
  const [plugins, out] = [tempDir(), tempDir()];
  copyFromGuide(plugins, examples('docs/plugins.md#formats-and-storages', 'json ts'));
  const [args, fixed] = [
    ['--plugin-dir', plugins],
    { fileFormat: 'fixed', formatOptions: { widths: [4, '7'] } },
  ];
  const source = folderWith({ a: `${rows(0, 3000)}12345,too wide\n` });
  const written = await runDatax(
    job({
      reader: fileReader(source),
      writer: fileWriter(out, fixed),
      setting: { errorLimit: { record: 1 } },
    }),
    { args },
  );
  expect(written.report).toMatchObject({ recordsWritten: 3000, recordsDirty: 1 });
  expect(textsIn(out)[0]).toMatch(/^0 {3}é😀 0 {3}\n1 /);

  const [spool, target] = [folderWith({ 'a.gz': gzipSync(`${textsIn(out)[0]}short\n`) }), folderTarget()];
  const column = [{ name: 'field0', type: 'long' }, { index: 1 }];
  const load = (setting) =>
    spoolJob(
      spool,
      target.writer(),
      { ...fixed, column, commitCount: 100 },
      { ...setting, errorLimit: { record: 1 } },
    );
  const run = startDatax(load(paced(1000)), { args });
  await target.waitForRows();
  await kill(run);
  expect((await runDatax(load(), { args })).report.dirtySamples).toMatchObject([{ origin: { line: 3001 } }]);
  await target.expectAll(3000);

  const cut = await runDatax(
    job({ reader: fileReader(folderWith({ a: '1   x' }), fixed), writer: { name: 'streamwriter' } }),
    { args },
  );
  expect(cut.stderr).toContain('line 1: the file ends within a record');
  const bare = await runDatax(
    job({ reader: fileReader(source, { fileFormat: 'fixed' }), writer: { name: 'streamwriter' } }),
    { args },
  );
  expect(bare.stderr).toContain('formatOptions.widths is missing');
});

test('a storage plugin serves the reader, the writer and a spool', async () => {
  // It keeps each host's files in a folder of its own, and leaves the work to the local storage.
  const code = `({ options, address, storage }) => {
    const root = options.root + '/' + new URL(address).host;
    const shown = (entry) => entry && { ...entry, path: entry.path.slice(root.length) };
    const methods = options.readOnly ? ['read'] : ['read', 'create', 'createText', 'appendText', 'makeFolder', 'remove'];
    return {
      ...Object.fromEntries(methods.map((name) => [name, (path, ...rest) => storage[name](root + path, ...rest)])),
      ...Object.fromEntries(['rename', 'renameExclusively'].map((name) => [name, (from, to) => storage[name](root + from, root + to)])),
      stat: async (path) => shown(await storage.stat(root + path)),
      list: async (path) => (await storage.list(root + path)).map(shown),
    };
  }`;
  const options = {
    type: 'object',
    properties: {
      root: { type: 'string' },
      readOnly: { type: 'boolean' },
      pin: { type: 'string', secret: true },
    },
  };
  const args = ['--plugin-dir', folderWith(pluginFiles('vault', 'storage', code, { options }))];
  const root = folderWith({ 'one/in/a.csv': rows(0, 5), 'two/spool/.keep': '' });
  const storageOptions = { root, pin: 'hush-hush' };
  const copy = (more) =>
    job({
      reader: fileReader('vault://one/in/*.csv', { storageOptions: { root, readOnly: true } }),
      writer: fileWriter('vault://two/spool', { storageOptions: { ...storageOptions, ...more } }),
    });
  expect((await runDatax(copy({ readOnly: true }), { args })).stderr).toContain('the storage vault has no "');
  const copied = await runDatax(copy(), { args });
  expectExit(copied);
  expect(copied.output).not.toContain('hush-hush');
  const target = folderTarget();
  expectExit(
    await runDatax(
      spoolJob('vault://two/spool', target.writer(), { storageOptions, archiveDir: '../done' }),
      { args },
    ),
  );
  await target.expectAll(5);
  expect(visibleIn(join(root, 'two/done'))).toHaveLength(1);
  expect((await runDatax(copy())).stderr).toContain('there is no storage named "vault"');
});

test('runJob returns reports, and neither prints nor exits', async () => {
  const cwd = tempDir();
  await runCommand(['new', 'reader', 'app'], { cwd });
  const app = join(cwd, 'app');
  copyFromGuide(app, examples('docs/plugins.md#running-jobs-from-a-program', 'js'));
  expect(await shell('node run.mjs', app)).toMatch(/1000\nsucceeded\n$/);
  writeFileSync(
    join(app, 'more.mjs'),
    `import { runJob } from 'datax-ts';
    const reader = { name: 'streamreader', parameter: { sliceRecordCount: '\${rows}', column: [{ type: 'long', value: 1n }] } };
    const job = { job: { setting: { speed: { channel: 2 } }, content: [{ reader, writer: { name: 'streamwriter', parameter: { print: false } } }] } };
    const stopper = new AbortController();
    const reports = await Promise.all([
      runJob('missing.json'),
      runJob(job, { variables: { rows: '300000' } }),
      runJob(job, { variables: { rows: '9000000000000' }, signal: stopper.signal, onProgress: () => stopper.abort() }),
    ]);
    console.log(reports.map(({ error, recordsWritten }) => error?.code ?? recordsWritten).join(), process.listenerCount('SIGINT'));`,
  );
  expect(await shell('node --input-type=module < more.mjs 2>&1', app)).toBe(
    'JOB_SOURCE,600000,INTERRUPTED 0\n',
  );
});

test('a program ends by itself though its stopped job asks for threads afterwards', async () => {
  const reader = `() => ({ columns: [{ name: 'id', type: 'long' }], *read() {}, async check({ expectBytes }) {
    globalThis.stopper.abort();
    await new Promise((resolve) => (globalThis.goOn = resolve));
    expectBytes(1e9);
  } })`;
  const plugins = folderWith(pluginFiles('p', 'reader', reader));
  const setting = { speed: { channel: 2 } };
  const content = job({ reader: { name: 'p' }, writer: { name: 'streamwriter' }, setting });
  const cwd = tempDir();
  await runCommand(['new', 'reader', 'app'], { cwd });
  writeFileSync(
    join(cwd, 'app', 'stop.mjs'),
    `import { runJob } from 'datax-ts';
    const { signal } = (globalThis.stopper = new AbortController());
    const { error } = await runJob(${JSON.stringify(content)}, { signal, pluginDirs: [${JSON.stringify(plugins)}] });
    process.on('worker', () => process.exit(console.log('a thread is left')));
    globalThis.goOn();
    console.log(error.code);`,
  );
  expect(await shell('node stop.mjs', join(cwd, 'app'))).toBe('INTERRUPTED\n');
});
