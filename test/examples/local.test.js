// The examples that need no server.

import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { folderWith } from '../files/helpers.js';
import { shop } from '../related/helpers.js';
import { job, runCommand, runDatax, tempDir } from '../support/datax.js';
import { parquetOf, queryFile } from '../support/duckdb.js';
import { hasArrow, orcOf, rowsInOrc } from '../support/orc/arrow.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { commandsIn, examples, PAGES, parsed, readText, ROOT } from './manual.js';
import { constants, impatient, PRINTER, printedBy, terminal } from './running.js';

const textIn = (...path) => readFileSync(join(...path), 'utf8');
const sqliteIn = (folder, name) => createSqliteDatabase(join(folder, name));

test("the README's first screen", async () => {
  const blocks = examples('README.md', 'sh sh json');
  const [start, runTests] = commandsIn(blocks[0]);
  const { cwd, run } = terminal({ 'package.json': readText('package.json') });
  symlinkSync(join(ROOT, 'bin'), join(cwd, 'bin'));
  cpSync(join(ROOT, 'job'), join(cwd, 'job'), { recursive: true });
  // Installing and building is what `npm test` has begun with.
  expect(runTests).toBe('npm test');
  expect(await run(`${start} --ignore-scripts`)).toMatch(/Records written +6/);
  expect(await run(`${blocks[1].trim()} --print-job --channels 2`)).toBe(blocks[2]);
  await run(blocks[1]);
  expect(await createSqliteDatabase(join(cwd, 'shop.db')).query('select id, city from orders')).toEqual([
    [4n, 'Bergen'],
    [5n, 'Montréal'],
  ]);
});

test('the manual names the commands and flags that there are', async () => {
  const [script] = examples('docs/command-line.md', 'sh');
  const { run } = terminal({ 'job/stream-to-stream.json': readText('job/stream-to-stream.json') });
  expect(await run(script)).toMatch(/Job succeeded[^]*Usage: datax preview/);
  const page = readText('docs/command-line.md');
  const commands = (await runCommand(['--help'])).stdout.match(/(?<=^ {2})[a-z]+(?= \[options\])/gm);
  expect(page.match(/(?<=^\| `datax \[?)[a-z]+/gm)).toEqual(commands);
  let help = '';
  for (const command of commands) help += (await runCommand([command, '--help'])).stdout;
  const forUsers = PAGES.filter((name) => !/README|CHANGELOG|testing|performance/.test(name));
  const flags = forUsers.flatMap((name) => readText(name).match(/(?<=`)--[a-z-]+/g) ?? []);
  expect(flags.filter((flag) => !help.includes(flag))).toEqual([]);
});

test('text files', async () => {
  const [content] = examples('docs/files.md', 'json');
  const cwd = folderWith({ 'in/orders-1.csv.gz': gzipSync('id,placed\n7,29/02/2024 23:30\n') });
  await printedBy(parsed(content), { cwd });
  expect(JSON.parse(textIn(cwd, 'out/orders.jsonl'))).toEqual({
    id: 7,
    placed: '2024-02-29 23:30:00',
    shop: 'north',
  });
});

test('reading partitions', async () => {
  const [reader] = examples('docs/partitions.md#reading', 'json');
  const cwd = folderWith({
    'orders/day=2024-02-29/shop=north/a.csv': 'id\n7\n',
    'orders/day=2024-03-01/shop=north/a.csv': 'id\n8\n',
  });
  const { stdout } = await runDatax(job({ reader: parsed(reader), writer: PRINTER }), { cwd, args: ['-q'] });
  expect(stdout).toBe('7\t2024-02-29\tnorth\n');
});

test('writing partitions', async () => {
  const [content] = examples('docs/partitions.md', 'json');
  const cwd = folderWith({ 'orders.csv': 'id,day,shop\n7,2024-02-29,north\n' });
  await printedBy(parsed(content), { cwd });
  const folder = join(cwd, 'orders/day=2024-02-29/shop=north');
  expect(await queryFile(readFileSync(join(folder, readdirSync(folder)[0])), 'from FILE')).toEqual([['7']]);
});

test('files as people save them', async () => {
  const [file, content] = examples('docs/saved-files.md', 'text json');
  const { stdout } = await runDatax(parsed(content), {
    cwd: folderWith({ 'in/sales.csv': file }),
    args: ['--loglevel', 'off'],
  });
  expect(stdout.split('\n').map((line) => line.split('\t').toSpliced(3, 1).join())).toEqual([
    '7,2024-03-05,1234.50,null',
    '8,2024-03-06,null,null',
    '',
  ]);
});

test('Parquet', async () => {
  const [content] = examples('docs/parquet.md', 'json');
  const select = "select 'x' as other, 7 as id, 1.5 as amount, timestamp '2024-02-29 23:30:00' as placed";
  const cwd = folderWith({ 'in/a.parquet': await parquetOf(select) });
  await printedBy(parsed(content), { cwd });
  const written = readFileSync(join(cwd, 'out', readdirSync(join(cwd, 'out'))[0]));
  expect(await queryFile(written, 'from read_parquet(FILE)')).toEqual([['7', '1.50', '2024-02-29 23:30:00']]);
});

test.skipIf(!hasArrow)('ORC', async () => {
  const [content] = examples('docs/orc.md', 'json');
  const cwd = folderWith({
    'in/a.orc': await orcOf([['1.5', '7']], ['double', 'int32'], {}, ['amount', 'id']),
  });
  await printedBy(parsed(content), { cwd });
  const written = readFileSync(join(cwd, 'out', readdirSync(join(cwd, 'out'))[0]));
  expect(await rowsInOrc(written)).toEqual([['7', '1.50']]);
});

test('Avro', async () => {
  const [text] = examples('docs/formats.md', 'json');
  const types = { id: 'long', amount: 'int', placed: { type: 'long', logicalType: 'timestamp-millis' } };
  const fields = Object.entries(types).map(([name, type]) => ({ name, type }));
  const schema = JSON.stringify({ type: 'record', name: 'order', fields }).padEnd(256);
  const marker = 'm'.repeat(16);
  // One record: 7, 5 and 1.
  const file = `Obj\x01\x02\x16avro.schema\x80\x04${schema}\0${marker}\x02\x06\x0e\x0a\x02${marker}`;
  const cwd = folderWith({ 'in/a.avro': Buffer.from(file, 'latin1') });
  const content = { ...parsed(text), common: { column: { timeZone: 'UTC' } } };
  expect(await printedBy(content, { cwd })).toMatch(/^7\t5\t1970-01-01 00:00:00\.001Z?\n$/);
});

test('a spool', async () => {
  const [text] = examples('docs/spool.md', 'json');
  const data = folderWith({ 'in/a.csv.gz': gzipSync('id,note\n7,x\n'), 'in/b.txt': 'id,note\n8,y\n' });
  const [{ reader, writer }] = parsed(text, { '/data': data }).job.content;
  await printedBy({ reader: impatient(reader), writer }, { cwd: data });
  expect(await sqliteIn(data, 'notes.db').query('select * from notes')).toEqual([[7n, 'x', 'a.csv.gz']]);
  expect(readdirSync(join(data, 'loaded'))).toEqual([expect.stringMatching(/^a\.csv\.gz/)]);
});

test('transformers', async () => {
  const [text] = examples('docs/transformers.md', 'json');
  const cwd = folderWith({ 'in.csv': 'name,phone,n\n a ,13812345678,10\nb,13812345678,9\n' });
  expect(await printedBy(parsed(text), { cwd })).toBe('a\t138****5678\t10\n');
});

test('a dirty file has the keys that are shown, and loads once it is fixed', async () => {
  const [line, reader] = examples('docs/jobs.md#dirty-rows', 'json json');
  const cwd = folderWith({ 'orders.csv': `id,placed\n${'\n'.repeat(5)}6,2025-02-30\n` });
  const db = createSqliteDatabase();
  await db.run('create table orders (id integer, placed date)');
  const writer = db.writer({ table: 'orders' });
  const parameter = { path: 'orders.csv', column: [{ name: 'id', type: 'long' }, 'placed'] };
  const setting = { dirtyFile: 'rejected.jsonl', errorLimit: { record: 1 } };
  await runDatax(job({ reader: { name: 'txtfilereader', parameter }, writer, setting }), { cwd });
  const [shown, any] = [parsed(line), expect.any(String)];
  const origin = { ...shown.origin, file: any };
  expect(JSON.parse(textIn(cwd, 'rejected.jsonl'))).toEqual({ ...shown, origin, run: any, reason: any });

  writeFileSync(join(cwd, 'rejected.jsonl'), JSON.stringify(shown).replace('02-30', '02-28'));
  await printedBy({ reader: parsed(reader), writer }, { cwd });
  expect(await db.query('select * from orders')).toEqual([[6n, '2025-02-28']]);
});

test('an incremental load', async () => {
  const [text] = examples('docs/incremental.md', 'json');
  const cwd = tempDir();
  const shop = sqliteIn(cwd, 'shop.db');
  await shop.run(
    'create table orders (id integer primary key, updated_at datetime not null)',
    "insert into orders values (1, '2024-12-31 23:00:00'), (2, '2025-01-01 10:00:00')",
  );
  await printedBy(parsed(text), { cwd });
  await shop.run("insert into orders values (3, '2025-01-01 09:56:00'), (4, '2025-01-01 09:54:00')");
  await printedBy(parsed(text), { cwd });
  expect(await sqliteIn(cwd, 'reports.db').query('select id from orders')).toEqual([[2n], [3n]]);
});

async function folderWithShop() {
  const cwd = tempDir();
  await sqliteIn(cwd, 'shop.db').run(
    'create table orders (id integer primary key, total integer, note text)',
    "insert into orders values (1, 0, 'a'), (2, 50, 'b'), (3, 150, 'c')",
  );
  return cwd;
}

test('an upsert in ranges', async () => {
  const [text] = examples('docs/sql.md', 'json');
  const cwd = await folderWithShop();
  await printedBy(parsed(text), { cwd });
  await sqliteIn(cwd, 'shop.db').run('update orders set total = 60 where id = 2');
  await printedBy(parsed(text), { cwd });
  expect(await sqliteIn(cwd, 'reports.db').query('select * from orders')).toEqual([
    [2n, 60n],
    [3n, 150n],
  ]);
});

test('a query in SQLite', async () => {
  const [text] = examples('docs/sqlite.md', 'json');
  const cwd = await folderWithShop();
  await printedBy(parsed(text), { cwd });
  expect(await sqliteIn(cwd, 'reports.db').query('select * from large_orders')).toEqual([[3n, 150n]]);
});

test('checking, previewing and verifying', async () => {
  const [script] = examples('docs/verifying.md', 'sh');
  const shop = sqliteIn(await folderWithShop(), 'shop.db');
  const content = job({
    reader: shop.reader({ table: 'orders' }),
    writer: shop.writer({ table: 'copy', createTable: true }),
  });
  const { run } = terminal({ 'job.json': JSON.stringify(content) });
  expect(await run(script)).toMatch(
    /^ok [^]*"c"[^]*Job succeeded[^]*Verified +3 row[^]*no row had to change/,
  );
});

test("DataX's launcher", async () => {
  const [script] = examples('docs/migrating.md', 'sh');
  const { cwd, run } = terminal({
    'jobs/orders.json': JSON.stringify(job({ reader: constants('a'), writer: PRINTER })),
  });
  symlinkSync(join(ROOT, 'bin/datax.py'), join(cwd, '.bin/datax.py'));
  expect(await run(script)).toMatch(/^ok [^]*读出记录总数 +: +1$/m);
});

test('a schema with foreign keys', async () => {
  const [text] = examples('docs/many-tables.md', 'json');
  const { db, to, counts } = await shop({ database: createSqliteDatabase }, 5);
  await db.run('create table tmp_1 (id integer)');
  const content = parsed(text, { 'shop.db': db.path, 'copy.db': to.path });
  for (let run = 0; run < 2; run++) expect((await runDatax(content)).code).toBe(0);
  expect(await counts()).toEqual([5, 10, 10]);
});

test('a file channel, and its commands', async () => {
  const [text] = examples('docs/file-channel.md', 'json');
  const [commands] = examples('docs/file-channel.md#damage', 'sh');
  const folder = join(tempDir(), 'channels');
  const content = parsed(text, { '/var/spool/datax': folder });
  content.core.transport.channel.file.minimumRequiredSpace = 0;
  const { cwd, run } = terminal({ 'job.json': JSON.stringify(content), 'orders.csv': 'id\n7\n' });
  await printedBy(content, { cwd });
  expect(await sqliteIn(cwd, 'shop.db').query('select * from orders')).toEqual([[7n]]);
  expect(existsSync(folder)).toBe(true);
  expect(await run(commands)).toMatch(/^(.* 0 damaged place\(s\)\.\n){2}$/);
});

test('the alerts use the gauges and labels of a metrics file', async () => {
  const [rules] = examples('docs/cron.md#alerting', 'yaml');
  const cwd = tempDir();
  await printedBy(
    { reader: constants('a'), writer: PRINTER },
    { cwd, args: ['--metrics-file', 'orders.prom'] },
  );
  const series = rules.match(/datax_\w+(\{.*\})?/g);
  expect(series).toHaveLength(rules.match(/- alert:/g).length);
  for (const name of series)
    expect(textIn(cwd, 'orders.prom')).toContain(`\n${name}${name.endsWith('}') ? ' ' : '{'}`);
});

test('the report of a difference', async () => {
  const [report] = examples('docs/verifying.md#verify', 'text');
  const [source, target] = [createSqliteDatabase(), createSqliteDatabase()];
  const rows = `with recursive n(id) as (select 1 union all select id + 1 from n where id < 20000)
    insert into orders select id, 'note ' || id from n`;
  await source.run('create table orders (id integer primary key, note text)', rows);
  await target.run('create table orders (id integer, note text)', rows);
  await target.run("update orders set note = 'nose 777' where id = 777");
  await target.run("update orders set id = 19999, note = 'note 19999' where id = 5000");
  const content = job({
    reader: source.reader({ table: 'orders' }),
    writer: target.writer({ table: 'orders' }),
  });
  const cwd = folderWith({ 'job.json': JSON.stringify(content) });
  expect((await runCommand(['verify', 'job.json'], { cwd })).stderr).toBe(report);
});

test('a new plugin', async () => {
  const [commands] = examples('docs/plugins.md', 'sh');
  expect(await terminal().run(commands)).toMatch(/3\thello 3\n[^]*fail 0/);
});

test('a run, a resumed run and a restarted run', async () => {
  const [text, script] = examples('docs/checkpoints.md', 'json sh');
  const { cwd, run } = terminal({ 'job.json': text, 'orders.csv': 'id\n7\n' });
  await run(script);
  expect(await sqliteIn(cwd, 'shop.db').query('select id from orders')).toEqual([[7n], [7n], [7n]]);
});

test("the architecture's diagrams name files and functions that exist", () => {
  const lines = [
    ...examples('docs/architecture.md#one-row', 'text'),
    ...examples('docs/architecture.md#one-commit', 'text'),
  ].join('\n');
  const named = [...lines.matchAll(/(\w+) +\(([\w/-]+\.ts)\)/g)];
  expect(named.length).toBeGreaterThan(7);
  for (const [, name, file] of named)
    expect(readText(`src/engine/${file}`)).toMatch(new RegExp(`(class|function\\*?) ${name}\\b`));
});

test('a file for each table', async () => {
  const [script] = examples('docs/files.md#a-file-for-each-table', 'sh');
  const { cwd, run } = terminal();
  const db = createSqliteDatabase(join(cwd, 'shop.db'));
  await db.run(
    'create table orders (id integer)',
    'create table items (id integer)',
    'insert into orders values (7)',
  );
  await run(script);
  expect(readdirSync(join(cwd, 'out')).sort()).toEqual(['items.parquet', 'orders.parquet']);
  expect(textIn(cwd, 'by-table/orders/orders.csv')).toBe('id\n7\n');
});

test('pipes', async () => {
  const [script] = examples('docs/pipes.md', 'sh');
  expect(await terminal({ 'a.csv.gz': gzipSync('name\npen\n') }).run(script)).toContain('{"name":"pen"}\n');
});
