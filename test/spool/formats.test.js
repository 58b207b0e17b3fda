import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { expectExit, folderTarget, kill, paced, rows, spoolJob, visibleIn } from '../checkpoint/helpers.js';
import { folderWith } from '../files/helpers.js';
import { runCommand, runDatax, startDatax, tempDir } from '../support/datax.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { printSpool } from './helpers.js';

test('meta columns give the file as it was dropped, and the line and offset of each row', async () => {
  const spool = folderWith({ 'a.csv': 'h\né\n"x\ny"\nz\n' });
  const column = ['file', 'basename', 'line', 'offset'].map((meta) => ({ meta }));
  const { printed } = await printSpool(spool, { column, skipHeader: true, batchSize: 2 });
  expect(printed).toEqual(
    ['2\t2', '3\t5', '5\t11'].map((place) => `${join(spool, 'a.csv')}\ta.csv\t${place}`),
  );
});

test('a blob is one row with the bytes of its file', async () => {
  const bytes = Buffer.from([0xef, 0xbb, 0xbf, 0, 0xff, 10, 13, 44]);
  const [spool, db] = [folderWith({ 'a.gz': bytes, big: 'x'.repeat(101) }), createSqliteDatabase()];
  const options = { fileFormat: 'blob', maxRecordBytes: 100, column: [{ meta: 'basename' }, { index: 0 }] };
  await db.run('create table t (name text, body blob)');
  const result = await runDatax(spoolJob(spool, db.writer({ table: 't' }), options));
  expect(await db.query('select name, hex(body) from t')).toEqual([
    ['a.gz', bytes.toString('hex').toUpperCase()],
  ]);
  expect(result.stderr).toContain('larger than maxRecordBytes');
});

test.each([
  ['FAIL', []],
  ['dirty', ['ok']],
  ['REPLACE', ['a\uFFFDb', 'ok']],
  ['IGNORE', ['ab', 'ok']],
])('decodeErrorPolicy %s', async (decodeErrorPolicy, expected) => {
  const spool = folderWith({ a: Buffer.from('a\xffb\nok\n', 'latin1') });
  const result = await printSpool(spool, { decodeErrorPolicy }, { errorLimit: { record: 1 } });
  expect(result.printed).toEqual(expected);
  expect(result.stdout).toContain('not valid UTF-8');
});

test.each([
  ['line', 101],
  ['csv', 101],
  ['line', 30_000_000],
  ['csv', 30_000_000],
])('in the %s format, a line of %d bytes is one dirty row', async (fileFormat, length) => {
  const spool = folderWith({ a: `${'y'.repeat(100)}\n${'x'.repeat(length)}\nlast\n` });
  const options = { fileFormat, maxLineLength: 100, maxRecordBytes: 8_000_000 };
  const result = await printSpool(spool, options, { errorLimit: { record: 1 } });
  expect(result.printed).toEqual(['y'.repeat(100), 'last']);
  expect(result.report.dirtySamples).toMatchObject([{ origin: { line: 2 } }]);
});

test.each([
  ['a.csv.gz', {}, (text) => gzipSync(text)],
  ['a.csv', { encoding: 'UTF-16' }, (text) => Buffer.from(`\uFEFF${text}`, 'utf16le')],
])('%s with %j resumes after a kill', async (name, options, encode) => {
  const [spool, target] = [folderWith({ [name]: encode(`id,note\n${rows(0, 3000)}`) }), folderTarget()];
  const job = (setting) =>
    spoolJob(spool, target.writer(), { commitCount: 100, skipHeader: true, ...options }, setting);
  const run = startDatax(job(paced(1000)));
  await target.waitForRows();
  expect(await kill(run)).toBe(true);
  const resumed = await runDatax(job());
  expect(resumed.report.recordsRead).toBeLessThan(3000);
  await target.expectAll(3000);
});

test('commitSec commits a long file by time', async () => {
  const [spool, target] = [folderWith({ a: rows(0, 100_000) }), folderTarget()];
  expectExit(
    await runDatax(spoolJob(spool, target.writer(), { commitCount: 0, commitSec: 0.2 }, paced(80_000))),
  );
  expect(visibleIn(target.folder).length).toBeGreaterThan(1);
  await target.expectAll(100_000);
});

test('the example job loads the sample spool', async () => {
  const cwd = tempDir();
  cpSync(new URL('../../job/sample-spool', import.meta.url), join(cwd, 'out/spool'), { recursive: true });
  expectExit(await runCommand([join(import.meta.dirname, '../../job/spool-to-sqlite.json')], { cwd }));
  const db = createSqliteDatabase(join(cwd, 'out/spool.db'));
  expect(await db.query('select source_file, count(*) from orders group by 1')).toEqual([
    ['orders-03.csv', 4n],
    ['orders-04.csv', 2n],
  ]);
});

test('a JSON key that no waiting file has is refused, and one that only some have is not', async () => {
  const spool = folderWith({ a: '{"id":1}\n', b: '{"id":2,"amount":5}\n' });
  const misspelt = await printSpool(spool, { fileFormat: 'jsonl', column: ['id', 'amuont'] });
  expect([misspelt.code, misspelt.stderr]).toEqual([1, expect.stringContaining('the key "amuont"')]);
  expect(visibleIn(spool)).toEqual(['a', 'b']);
  const { printed } = await printSpool(spool, { fileFormat: 'jsonl', column: ['id', 'amount'] });
  expect(printed).toEqual(['1\tnull', '2\t5']);
});

test('of two files with other headers, only one is loaded', async () => {
  const spool = folderWith({ a: 'id,price\n1,2\n', b: 'id,qty\n1,2\n' });
  const { printed, code, stderr } = await printSpool(spool, { skipHeader: true }, { speed: { channel: 2 } });
  expect([printed, code, stderr]).toEqual([['1\t2'], 1, expect.stringContaining('has the columns')]);
});
