import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  COLUMNS,
  eventually,
  expectExit,
  expectRefused,
  folderTarget,
  kill,
  paced,
  rows,
  visibleIn,
} from '../checkpoint/helpers.js';
import { examples, readText } from '../examples/manual.js';
import { fileReader, fileWriter, folderWith } from '../files/helpers.js';
import { job, runCommand, runDatax, startDatax, tempDir } from '../support/datax.js';
import { pluginFiles } from './helpers.js';

const PRINT = { name: 'streamwriter' };
const BLOCKS = { fileFormat: 'blocks', formatOptions: { blockRows: 500 } };
const guide = () => ({
  'job.json': examples('docs/file-kit.md#a-format-with-a-footer', 'json')[0],
  'plugins/blocks/plugin.json': readText('examples/blocks/plugin.json'),
  'plugins/blocks/index.ts': readText('examples/blocks/index.ts'),
});

/** The guide's format in a folder outside the tree. `edit` may change its code. */
function withPlugin(edit = (code) => code) {
  const files = guide();
  files['plugins/blocks/index.ts'] = edit(files['plugins/blocks/index.ts']);
  return { args: ['-q', '--plugin-dir', join(folderWith(files), 'plugins')] };
}

/** Decodes a file without the plugin. */
function decoded(path) {
  const bytes = readFileSync(path);
  expect([bytes.toString('latin1', 0, 4), bytes.toString('latin1', bytes.length - 4)]).toEqual([
    'BLK1',
    'BLK1',
  ]);
  const footer = JSON.parse(bytes.subarray(-8 - bytes.readUInt32LE(bytes.length - 8), -8));
  const blocks = footer.blocks.map(({ offset, length }) =>
    JSON.parse(bytes.subarray(offset, offset + length)),
  );
  return { ...footer, rows: blocks.flat() };
}

/** The path of one file with these lines, as the plugin writes it. */
async function written(lines, column = COLUMNS) {
  const out = tempDir();
  const reader = fileReader(folderWith({ a: lines }), { column });
  const writer = fileWriter(out, { ...BLOCKS, suffix: '.blk', singleFile: true });
  expectExit(await runDatax(job({ reader, writer, setting: { speed: { channel: 1 } } }), withPlugin()));
  return join(out, 'out.blk');
}

test("the guide's job writes blocks and a footer", async () => {
  const cwd = folderWith(guide());
  expectExit(await runCommand(['job.json'], { cwd }));
  const [name] = visibleIn(join(cwd, 'out'));
  expect(decoded(join(cwd, 'out', name))).toMatchObject({
    columns: [{ type: 'long' }],
    blocks: [{ rows: 2 }, { rows: 1 }],
    rows: [['7'], ['7'], ['7']],
  });
});

test('channels share one file by its blocks, and go on after a kill', async () => {
  const [count, target] = [18_000, folderTarget()];
  const padded = rows(0, count).replaceAll('\n', `,${'x'.repeat(1000)}\n`);
  const path = await written(padded, [...COLUMNS, { index: 2 }]);
  const load = (setting) =>
    job({
      reader: fileReader(path, { fileFormat: 'blocks', column: COLUMNS }),
      writer: target.writer(),
      setting: { speed: { channel: 2 }, resume: true, ...setting },
    });
  const options = withPlugin();
  const run = startDatax(load(paced(2000, 2)), options);
  await target.waitForRows();
  expect(await kill(run)).toBe(true);
  const committed = (await target.ids()).length;
  expect(committed).toBeLessThan(count);

  const resumed = await runDatax(load(), options);
  expectExit(resumed);
  expect(resumed.report.recordsRead).toBeLessThanOrEqual(count - committed);
  await target.expectAll(count);
  const tasks = new Set(visibleIn(target.folder).map((name) => name.split('_')[3]));
  expect(tasks).toEqual(new Set(['000000', '000001']));
});

test('a writer that is killed leaves only files with footers, and each row once', async () => {
  const [source, out, options] = [folderWith({ a: rows(0, 6000) }), join(tempDir(), 'out'), withPlugin()];
  const load = (setting) =>
    job({
      reader: fileReader(source, { column: COLUMNS }),
      writer: fileWriter(out, { ...BLOCKS, writeMode: 'append' }),
      setting: { resume: true, ...setting },
    });
  const run = startDatax(load(paced(1000)), options);
  await eventually(() => expect(visibleIn(out)).not.toEqual([]));
  expect(await kill(run)).toBe(true);
  expectExit(await runDatax(load(), options));
  expect(visibleIn(out).length).toBeGreaterThan(1);
  const all = visibleIn(out).flatMap((name) => decoded(join(out, name)).rows);
  expect(all.map((row) => `${row}\n`).join('')).toBe(rows(0, 6000));
});

test('the manifest lets a name imply the format, and names it when another is set', async () => {
  const [out, options] = [tempDir(), withPlugin()];
  const reader = fileReader(folderWith({ a: rows(0, 2) }));
  expectExit(await runDatax(job({ reader, writer: fileWriter(out, { suffix: '.blk' }) }), options));
  const print = (parameter) => runDatax(job({ reader: fileReader(out, parameter), writer: PRINT }), options);
  expect(await print()).toMatchObject({ code: 0, stdout: '0\té😀 0\n1\té😀 1\n' });
  for (const fileFormat of ['csv', 'parquet'])
    expectRefused(await print({ fileFormat }), /it is a blocks file\. Set "fileFormat" .* to "blocks"/);
});

test('a file that is cut short fails by name', async () => {
  const path = await written(rows(0, 5));
  writeFileSync(path, readFileSync(path).subarray(0, -1));
  const result = await runDatax(job({ reader: fileReader(path), writer: PRINT }), withPlugin());
  expectRefused(result, /out\.blk cannot be read as blocks: it has no footer/);
});

test('parts with footers are never concatenated', async () => {
  const out = tempDir();
  const reader = fileReader(folderWith({ a: rows(0, 2), b: rows(2, 4) }));
  const writer = fileWriter(out, { ...BLOCKS, singleFile: true });
  expectRefused(
    await runDatax(job({ reader, writer }), withPlugin()),
    /cannot join the parts of a singleFile/,
  );
  expect(readdirSync(out)).toEqual([]);
});

test.each([
  [
    'goes back to an earlier block',
    'of blocks.filter',
    'of [...blocks, ...blocks].filter',
    /blocks, read: it gave a block at byte 4,/,
  ],
  ['has a bug', 'const builder =', 'null.x; const builder =', /blocks, read: TypeError/],
])('a reader that %s is named', async (_, from, to, problem) => {
  const reader = fileReader(await written(rows(0, 600)));
  const options = withPlugin((code) => code.replace(from, to));
  expectRefused(
    await runDatax(job({ reader, writer: { ...PRINT, parameter: { print: false } } }), options),
    problem,
  );
});

test('an alias chooses a format, and one that needs options fails only a job that meets its files', async () => {
  const code = `({ options }) => ({ columns: [{ name: 'a', type: 'string' }],
    parser: () => ({ record: (bytes) => ({ end: bytes.length, fields: [options.word] }) }) })`;
  const options = { type: 'object', required: ['word'], properties: { word: { type: 'string' } } };
  const plugins = folderWith(
    pluginFiles('odd', 'format', code, { aliases: ['even'], extensions: ['odd', 'csv'], options }),
  );
  const print = (name, parameter) =>
    runDatax(job({ reader: fileReader(folderWith({ [name]: 'x\n' }), parameter), writer: PRINT }), {
      args: ['-q', '--plugin-dir', plugins],
    });
  expect(await print('a.csv')).toMatchObject({ code: 0, output: 'x\n' });
  expectRefused(await print('a.odd'), /Set "fileFormat": "odd" and "formatOptions"/);
  expect(await print('a', { fileFormat: 'even', formatOptions: { word: 'y' } })).toMatchObject({
    code: 0,
    stdout: 'y\n',
  });
});

test.each([
  [{ magic: '(' }, /Invalid regular expression/],
  [{ extensions: ['.odd'] }, /"extensions" must be a list/],
  [{ container: true }, /must have "open" if its plugin.json sets "container"/],
])('a manifest with %j is refused', async (manifest, problem) => {
  const args = [
    '--plugin-dir',
    folderWith(pluginFiles('odd', 'format', '() => ({ parser() {} })', manifest)),
  ];
  const reader = fileReader(folderWith({ a: 'x' }), { fileFormat: 'odd' });
  expectRefused(await runDatax(job({ reader, writer: PRINT }), { args }), problem);
});

test('a format that passes over a block fails the job', async () => {
  const reader = fileReader(await written(rows(0, 600)), { fileFormat: 'blocks' });
  const skipping = withPlugin((code) => code.replace('blocks.filter(', 'blocks.slice(1).filter('));
  const { code, stderr } = await runDatax(job({ reader, writer: PRINT }), skipping);
  expect(code).toBe(1);
  expect(stderr).toMatch(/it gave 100 row\(s\) for blocks of .*out.blk that have 600/);
});
