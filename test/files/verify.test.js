import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, inject, test } from 'vitest';
import { awkwardRows } from '../across/awkward-table.js';
import { stores } from '../across/stores.js';
import { expectExit, expectRefused } from '../checkpoint/helpers.js';
import { job, runCommand, runDatax, tempDir } from '../support/datax.js';
import { describePostgresql } from '../support/postgresql.js';
import { copyJob, fileWriter, folderWith, numberedLines, textsIn } from './helpers.js';

const setting = { verify: 'checksum', speed: { channel: 2 } };

describe.each(['MariaDB', 'PostgreSQL', 'SQLite'])('files of awkward values from %s', (source) => {
  const createStore = stores(inject('servers'))[source];

  test.runIf(createStore)('equal their source', async () => {
    const store = await createStore();
    await store.fill('src', awkwardRows(40));
    const csv = { fileFormat: 'csv', byteEncoding: 'base64' };
    for (const options of [
      csv,
      { ...csv, header: true, nullFormat: '', fieldDelimiter: '\t', compress: 'gzip', encoding: 'UTF-16' },
      { fileFormat: 'jsonl' },
      // SQLite does not say how many digits its decimals have.
      ...(source === 'SQLite' ? [] : [{ fileFormat: 'parquet' }]),
    ]) {
      const writer = fileWriter(tempDir(), options);
      const { code, output, report } = await runDatax(job({ reader: store.reader('src'), writer, setting }), {
        args: ['-q'],
      });
      expect.soft(code, JSON.stringify(options) + output).toBe(0);
      expect.soft(report.verified?.tables).toMatchObject([{ targetRows: 40, matches: true }]);
    }
  });
});

test.each([[[]], [['--resume']]])(
  'the parts of a single file are verified as joined, with %j',
  async (args) => {
    const out = tempDir();
    const files = { 'a.csv': numberedLines(3), 'b.csv': numberedLines(2) };
    const writer = { singleFile: true, header: true };
    const result = await runDatax(copyJob(files, out, { writer, setting }), { args });
    expectExit(result);
    expect(result.report.verified.tables).toMatchObject([{ target: join(out, 'out'), targetRows: 5 }]);
    expect(readFileSync(join(out, 'out'), 'utf8')).toBe(
      `column0,column1\n${files['a.csv']}${files['b.csv']}`,
    );
  },
);

test('a file that differs from its source does not come into view', async () => {
  const out = folderWith({ out: 'old' });
  const writer = { singleFile: true, escapeFormulas: true };
  const result = await runDatax(copyJob({ 'a.csv': '1,=A1\n' }, out, { writer, setting }));
  expectRefused(result, /VERIFY.*out differs from its source/);
  expect(textsIn(out)).toEqual(['old']);
});

test('datax verify reads the files that are in view', async () => {
  const out = tempDir();
  const path = join(tempDir(), 'job.json');
  writeFileSync(path, JSON.stringify(copyJob({ 'a.csv': numberedLines(3) }, out)));
  expectRefused(await runCommand(['verify', path]), /has no file of this job/);
  expectExit(await runCommand([path]));
  expectExit(await runCommand(['verify', path]));
  writeFileSync(join(out, readdirSync(out)[0]), numberedLines(2));
  expectRefused(await runCommand(['verify', path]), /3 row\(s\) in the source and 2 in the target/);
});

test('datax copy --verify takes a file as its target, also one without rows', async () => {
  const cwd = folderWith({ 'a.csv': 'n,note\n1,\n,\n,""\n2,x\n', 'none.csv': 'n\n' });
  for (const name of ['a', 'none'])
    for (const ending of ['csv.zst', 'jsonl', 'parquet'])
      expectExit(await runCommand(['copy', `${name}.csv`, `${name}-out.${ending}`, '--verify'], { cwd }));
});

describePostgresql('JSON and arrays', (server) => {
  test.each(['jsonl', 'csv', 'parquet'])('equal their source in %s', async (fileFormat) => {
    const db = await server.database();
    await db.run(
      'create table src (a json, b jsonb, c int[], d text[], e uuid, f interval)',
      `insert into src values (E'{"k": [1,\\n 2.50]}', '"text"', '{1,NULL}', '{"a b",c}', gen_random_uuid(), '1 day')`,
      'insert into src default values',
    );
    const writer = fileWriter(tempDir(), { fileFormat });
    expectExit(await runDatax(job({ reader: db.reader({ table: 'src' }), writer, setting })));
  });
});

test('a format that cannot be read is refused before anything is written', async () => {
  const out = tempDir();
  const writer = { fileFormat: 'sql', table: 't', header: ['a', 'b'] };
  expectRefused(
    await runDatax(copyJob({ 'a.csv': '1,2\n' }, out, { writer, setting })),
    /cannot be read back/,
  );
  expect(readdirSync(out)).toEqual([]);
});
