import { once } from 'node:events';
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { expectExit, visibleIn } from '../checkpoint/helpers.js';
import { fileReader, fileWriter, folderWith } from '../files/helpers.js';
import { job, runCommand, runDatax, tempDir } from '../support/datax.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { HOME, pluginFiles } from './helpers.js';

const PRINT = { name: 'streamwriter' };
const ONE_ROW = {
  name: 'streamreader',
  parameter: { sliceRecordCount: 1, column: [{ type: 'string', value: 'built-in' }] },
};
const saying = (folder, word, manifest) =>
  pluginFiles(folder, 'reader', `() => ({ *read() { yield [['${word}']]; } })`, manifest);

/** Runs a job in which the plugin `p` has this code. */
function runPlugin(type, code, { manifest, ...rest } = {}) {
  const plugins = folderWith(pluginFiles('p', type, code, manifest));
  const content = job({ reader: ONE_ROW, writer: PRINT, ...rest });
  content.job.content[0][type] = { name: 'p' };
  return runDatax(content, {
    args: ['-q', '--plugin-dir', plugins],
    env: { DATAX_STATE_DIR: folderWith({}) },
  });
}

test('plugins are found in order, and never in the working directory', async () => {
  const places = [
    'flag/streamreader',
    'env/streamreader',
    'jobs/plugins/streamreader',
    'node_modules/datax-plugin-streamreader',
  ];
  const root = folderWith({
    ...Object.assign({}, ...places.map((place) => saying(place, place))),
    ...saying('cwd/plugins/streamreader', 'cwd'),
    'jobs/job.json': JSON.stringify(job({ reader: ONE_ROW, writer: PRINT })),
  });
  const options = { cwd: join(root, 'cwd'), env: { DATAX_PLUGIN_PATH: join(root, 'env') } };
  for (const place of [...places, 'built-in']) {
    expect((await runCommand(['../jobs/job.json', '-q', '--plugin-dir', '../flag'], options)).stdout).toBe(
      `${place}\n`,
    );
    rmSync(join(root, place), { recursive: true, force: true });
  }
});

test('a broken plugin harms only the jobs that use it, and is listed', async () => {
  const plugins = folderWith({
    ...saying('good', 'fine', {
      description: 'Says fine.',
      options: { type: 'object', properties: { size: { type: 'integer', default: 3 } } },
    }),
    ...saying('future', 'x', { apiVersion: 2 }),
    ...saying('undeclared', 'x', { apiVersion: undefined }),
    ...saying('needy', 'x', { needs: { 'left-out': '^1.2' } }),
    ...saying('syntax', "'"),
    'torn/plugin.json': '{',
  });
  const args = ['--plugin-dir', plugins];
  const run = (name) => runDatax(job({ reader: { name }, writer: PRINT }), { args: [...args, '-q'] });
  expect((await run('good')).stdout).toBe('fine\n');
  expect((await run('future')).stderr).toContain('"apiVersion" is 2, and this release takes 1');
  expect((await run('undeclared')).stderr).toContain('"apiVersion" is missing');
  expect((await run('needy')).stderr).toContain(`npm install --prefix ${plugins}/needy 'left-out@^1.2'`);
  expect((await run('syntax')).stderr).toMatch(/\[PLUGIN\] syntax: cannot load .*index\.js/);
  expect((await run('torn')).stderr).toContain('torn/plugin.json');
  const { stdout } = await runCommand(['plugins', ...args]);
  expect(stdout).toMatch(/^good +reader +Says fine\.[^]*^torn +broken[^]*^dx_substr +transformer/m);
  expect((await runCommand(['plugins', 'good', ...args])).stdout).toContain('| `size` | integer | `3` |');
  expect((await runCommand(['plugins', 'mysqlreadr'])).stderr).toContain('mysqlreader');
});

test('a job from a URL runs code only if it is trusted', async () => {
  const content = job({ reader: ONE_ROW, writer: PRINT });
  content.job.content[0].transformer = [{ name: 'dx_js', parameter: { code: 'return record;' } }];
  const server = createServer((_, response) => response.end(JSON.stringify(content)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}/job.json`;
  const cwd = folderWith(saying('plugins/streamreader', 'cwd'));
  expect((await runCommand([url], { cwd })).stderr).toContain('may not run code with dx_js');
  expect((await runCommand([url, '-q', '--trust-url'], { cwd })).stdout).toBe('built-in\n');
});

test.each([
  ['reader', "() => { throw new Error('no'); }", /p: Error: no/],
  ['reader', '() => {}', /p: the function given to defineReader must return/],
  ['reader', "() => ({ check() { throw new Error('no'); }, read() {} })", /p, check: Error: no/],
  ['reader', "() => ({ *read() { throw new Error('no'); } })", /p, task 0: read: Error: no/],
  [
    'reader',
    "() => ({ columns: [{ name: 'a', type: 'long' }], *read() { yield [[1, 2]]; } })",
    /p, task 0: read: a row has 2 value\(s\), but there are 1 column/,
  ],
  ['reader', '() => ({ *read() { yield [[1]]; yield [[1, 2]]; } })', /p, task 0: read: a row has 2/],
  ['reader', '() => ({ *read() { yield [1, 2]; } })', /p, task 0: read: a row must be an array/],
  ['reader', "() => ({ columns: [{ name: 'a', type: 'int' }], read() {} })", /p, check: its columns must be/],
  [
    'writer',
    "() => ({ open: () => ({ write() { throw new Error('no'); } }) })",
    /p, task 0: write: Error: no/,
  ],
  [
    'writer',
    '() => ({ open: () => ({ write() {}, closeTimeoutSec: 0.2, close: () => new Promise(() => {}) }) })',
    /p, task 0: close: it has not returned/,
  ],
  [
    'writer',
    "() => ({ open: () => ({ write() { throw new Error('no'); }, abort: () => new Promise(() => {}) }) })",
    /p, task 0: write: Error: no/,
  ],
  [
    'reader',
    "() => ({ *read() { yield [[1]]; yield [['007']]; } })",
    /p, task 0: read: column 0 had long values/,
  ],
  [
    'reader',
    '() => ({ *read() { yield [{ a: 1 }]; yield [{ a: 2, b: 3 }]; } })',
    /the key "b" was not in the first rows/,
  ],
  [
    'reader',
    '() => ({ *read() { yield [[1]]; yield [{ a: 2 }]; } })',
    /the key "a" was not in the first rows/,
  ],
  ['reader', "() => ({ *read() { yield [new Map([['a', 1]])]; } })", /read: a row must be an array/],
  ['transformer', '() => ({ row: () => [1, 2] })', /p, row: a row has 2/],
  ['transformer', '() => ({ row() {} })', /p, row: it must return the row/],
])('a %s like %s is named with its step', async (type, code, message) => {
  const result = await runPlugin(type, code);
  expectExit(result, 1);
  expect(result.stderr).toMatch(message);
});

test('a plugin that hangs in destroy is named, and left behind', async () => {
  const result = await runPlugin('reader', '() => ({ *read() {}, destroy: () => new Promise(() => {}) })');
  expectExit(result);
  expect(result.stdout).toContain('p - destroy has not returned');
});

test('plain values arrive unchanged, or their rows are dirty', async () => {
  const db = createSqliteDatabase();
  const code = `() => ({
    columns: [{ name: 'n', type: 'long' }, { name: 'at', type: 'date', temporal: 'instant' }, { name: 'text', type: 'string' }],
    *read() {
      yield [[2n ** 62n + 1n, new Date(1500), { a: [1n] }], ['007', '2024-01-01 00:00:00.123456', 0.1], [undefined, null, true]];
      yield { rows: [[2 ** 53 + 2, null, ''], [1.5, null, ''], [1, new Date(NaN), ''], [1, null, '\\ud83d'], [1, true, ''], [1, null, new Map()], [1, null, { a: NaN }]], dirty: [{ row: ['x'], reason: 'mine' }] };
    },
  })`;
  const result = await runPlugin('reader', code, {
    writer: db.writer({ table: 't', createTable: true }),
    setting: { errorLimit: { record: 8 } },
    common: { column: { timeZone: 'Asia/Tokyo' } },
  });
  expect(result.report).toMatchObject({ status: 'succeeded', recordsDirty: 8 });
  expect(await db.query('select * from t')).toEqual([
    [2n ** 62n + 1n, expect.stringMatching(/^1970-01-01 00:00:01\.5/), '{"a":[1]}'],
    [7n, expect.stringMatching(/^2024-01-01 00:00:00\.123456/), '0.1'],
    [null, null, 'true'],
  ]);
});

test('without columns, types are inferred, and createTable waits for the rows', async () => {
  const db = createSqliteDatabase();
  expectExit(
    await runPlugin('reader', "() => ({ *read() { yield [[1, 'a'], [2, null]]; } })", {
      writer: db.writer({ table: 't', createTable: true }),
    }),
  );
  expect(await db.query('select column0, column1 from t')).toEqual([
    [1n, 'a'],
    [2n, null],
  ]);
});

describe('a reader that yields objects', () => {
  test('has their keys as its columns, in whatever order they come', async () => {
    const db = createSqliteDatabase();
    const code = `() => ({ *read() {
      yield [];
      yield [{ id: 1 }, { toString: 'a', id: 2 }];
      yield { rows: [{ toString: 'b', id: 3, late: null }, { id: 4 }], position: 4 };
    } })`;
    expectExit(await runPlugin('reader', code, { writer: db.writer({ table: 't', createTable: true }) }));
    expect(await db.query('select id, toString from t')).toEqual([
      [1n, null],
      [2n, 'a'],
      [3n, 'b'],
      [4n, null],
    ]);
  });

  test('has a dirty row for a key that its columns lack, with the value', async () => {
    const dirtyFile = join(tempDir(), 'dirty');
    const code = `() => ({
      columns: [{ name: 'id', type: 'long' }, { name: 'note', type: 'string' }],
      *read() { yield { rows: [{ note: 'a', id: 1 }, { id: 2, extra: 'x' }], dirty: [{ row: { note: 'b' }, reason: 'mine' }] }; },
    })`;
    const { stdout } = await runPlugin('reader', code, { setting: { errorLimit: { record: 2 }, dirtyFile } });
    expect(stdout.match(/^\d\t.*/gm)).toEqual(['1\ta']);
    expect(
      readFileSync(dirtyFile, 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toMatchObject([
      { reason: 'mine', values: { id: null, note: 'b' } },
      { reason: expect.stringContaining('"extra"'), values: { id: '2', note: null, extra: 'x' } },
    ]);
  });

  test('cannot fill listed columns in another order', async () => {
    const db = createSqliteDatabase();
    await db.run('create table t (a text, b text)');
    const writer = db.writer({ table: 't', column: ['a', 'b'] });
    const result = await runPlugin('reader', "() => ({ *read() { yield [{ b: 'b', a: 'a' }]; } })", {
      writer,
    });
    expect([result.code, await db.query('select * from t')]).toEqual([1, []]);
    expect(result.stderr).toContain('would land in another column');
  });

  test('keeps one order for all tasks, and needs columns on several threads', async () => {
    const code =
      "() => ({ splits: () => [{}, {}], *read(_, { id }) { yield [id ? { b: 'b', a: 'a' } : { a: 'a', b: 'b' }]; } })";
    expect((await runPlugin('reader', code)).stdout).toBe('a\tb\na\tb\n');
    const threads = {
      setting: { speed: { channel: 2 } },
      core: { container: { taskGroup: { channel: 1 } } },
    };
    expect((await runPlugin('reader', code, threads)).stderr).toContain('must declare "columns"');
  });

  // The resumed run starts with the second row, whose keys come in another order.
  test.each([
    ['its position', '[{}]', 'checkpoint?.from ?? 0', 'rows.length'],
    ['its second split', '[{ from: 0 }, { from: 1 }]', 'split.from', 'split.from + 1'],
  ])('is not resumed without columns, at %s', async (_, splits, start, end) => {
    const cwd = folderWith({});
    const code = (columns) => `() => ({ ${columns}
      splits: () => ${splits},
      async *read(split, { checkpoint }) {
        const rows = [{ a: 'a', b: 'b' }, { b: 'b', a: 'a' }];
        for (let at = ${start}; at < ${end}; at++) {
          if (at === 1 && process.env.FAILS) {
            await new Promise((done) => setTimeout(done, 400));
            throw new Error('the source is gone');
          }
          yield { rows: [rows[at]], position: at + 1 };
        }
      } })`;
    const writer = fileWriter(join(cwd, 'out'), { writeMode: 'append' });
    const run = (columns, env) =>
      runDatax(job({ reader: { name: 'p' }, writer }), {
        args: ['--resume', '--plugin-dir', folderWith(pluginFiles('p', 'reader', code(columns)))],
        env: { DATAX_STATE_DIR: join(cwd, 'state'), ...env },
      });
    expect((await run('', { FAILS: '1' })).stderr).toContain('1 record(s) had been written');
    expect((await run('')).stderr).toMatch(/in a resumed run.* must declare "columns".*--restart/);
    expectExit(await run("columns: [{ name: 'a', type: 'string' }, { name: 'b', type: 'string' }],"));
    expect(
      visibleIn(join(cwd, 'out'))
        .map((name) => readFileSync(join(cwd, 'out', name), 'utf8'))
        .join(''),
    ).toBe('a,b\na,b\n');
  });

  test('keeps its keys when it is called again after a transient error', async () => {
    const code = `() => ({ *read(_, { checkpoint }) {
      if (checkpoint?.from) return yield [{ b: 'b', a: 'a' }];
      yield { rows: [{ a: 'a', b: 'b' }], position: 1 };
      throw new datax.DataxError('IO', 'busy', { transient: true });
    } })`;
    expect((await runPlugin('reader', code)).stdout.match(/^.\t.*/gm)).toEqual(['a\tb', 'a\tb']);
  });

  test('needs columns if its check gives a schema, which its keys need not follow', async () => {
    const code = `() => ({
      check: () => [[{ name: 'a', type: 'string' }, { name: 'b', type: 'string' }]],
      *read() { yield [{ b: 'b', a: 'a' }]; },
    })`;
    expect((await runPlugin('reader', code)).stderr).toContain('must declare "columns"');
  });
});

test('a plugin may have its own copy of datax-ts', async () => {
  const plugins = folderWith({
    ...pluginFiles('p', 'reader', "() => ({ read() { throw new datax.DataxError('IO', 'known'); } })"),
    'p/package.json': '{"type": "module"}',
  });
  for (const part of ['package.json', 'dist'])
    cpSync(join(HOME, part), join(plugins, 'p/node_modules/datax-ts', part), { recursive: true });
  const result = await runDatax(job({ reader: { name: 'p' }, writer: PRINT }), {
    args: ['--plugin-dir', plugins],
  });
  expect(result.report.error).toEqual({ code: 'IO', message: 'p, task 0: known' });
});

test('a transformer may reuse its array', async () => {
  const reader = fileReader(folderWith({ a: '1\n2\n' }));
  const result = await runPlugin(
    'transformer',
    '() => { const row = []; return { row: (cells) => Object.assign(row, cells) }; }',
    { reader },
  );
  expect(result.stdout).toBe('1\n2\n');
});

test('a hand-written schema may have formats and several types, but no secret that would not be masked', async () => {
  const run = (options) =>
    runPlugin('reader', '({ options }) => ({ *read() { yield [[options.size]]; } })', {
      manifest: { options },
      plugin: { reader: { p: { parameter: { size: 5 } } } },
    });
  const properties = { url: { type: 'string', format: 'uri' }, size: { type: ['integer', 'null'] } };
  expect(
    (await run({ $schema: 'https://json-schema.org/draft/2020-12/schema', type: 'object', properties }))
      .stdout,
  ).toBe('5\n');
  expect(
    (await run({ type: 'object', anyOf: [{ properties: { pin: { secret: true } } }] })).stderr,
  ).toContain('would not be masked');
});

test("a format's bug is its own", async () => {
  const code =
    "() => ({ columns: [{ name: 'a', type: 'string' }], parser: () => ({ record() { throw new Error('no'); } }) })";
  const reader = fileReader(folderWith({ a: 'x' }), { fileFormat: 'odd' });
  const result = await runDatax(job({ reader, writer: PRINT }), {
    args: ['--plugin-dir', folderWith(pluginFiles('odd', 'format', code))],
  });
  expect(result.stderr).toContain('odd, record: Error: no');
});

test('a cursor is kept through an empty run, and never used for another source', async () => {
  const code =
    '() => ({ splits: (_, { state }) => (state ? [] : [{}]), *read() { yield { rows: [[1]], position: 1 }; }, remember: ([at]) => ({ at }) })';
  const options = { type: 'object', properties: { url: { type: 'string' } } };
  const plugins = folderWith(pluginFiles('p', 'reader', code, { options }));
  const run = (url) => {
    const content = job({ reader: { name: 'p', parameter: { url } }, writer: PRINT });
    content.job.name = plugins;
    return runDatax(content, { args: ['-q', '--plugin-dir', plugins] });
  };
  for (const output of ['1\n', '', '']) expect(await run('a')).toMatchObject({ code: 0, output });
  expect((await run('b')).stderr).toContain("differed in the reader's");
});
