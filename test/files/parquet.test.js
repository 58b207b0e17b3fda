import { renameSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import {
  crashingAt,
  expectExit,
  filesOf,
  kill,
  paced,
  range,
  rows,
  spoolJob,
  sqliteTarget,
  visibleIn,
} from '../checkpoint/helpers.js';
import { textOf } from '../spool/helpers.js';
import { job, runDatax, startDatax, tempDir } from '../support/datax.js';
import { literal, parquetOf, query } from '../support/duckdb.js';
import { copy, EARLIER, fileReader, fileWriter, folderWith, namesIn, textsIn } from './helpers.js';

const PARQUET = { fileFormat: 'parquet' };
const numbered = (from, to) => `select i as id, 'é😀 ' || i as note from range(${from}, ${to}) t(i)`;
const fileOf = (from, to) => parquetOf(numbered(from, to), 'row_group_size 2048');
const allIn = (folder) => `read_parquet(${literal(join(folder, 'out*'))})`;

async function expectRows(folder, select) {
  const digest = (from) => query(`select count(*), sum(hash(t)) from (${from}) t`);
  expect(await digest(`from ${allIn(folder)}`)).toEqual(await digest(select));
}

test('a large file is divided among channels, and joined again in order', async () => {
  const select =
    'select i as id, repeat(md5(i::varchar), 60) as note, i % 3 = 0 or null, i % 11, chr(65 + (i % 7)::int) from range(40000) t(i)';
  const from = folderWith({
    'in.parquet': await parquetOf(select, 'compression uncompressed, row_group_size 4096'),
  });
  const to = tempDir();
  const result = await runDatax(
    job({
      reader: fileReader(from, PARQUET),
      writer: fileWriter(to, { ...PARQUET, singleFile: true }),
      setting: { speed: { channel: 2 } },
    }),
  );
  expectExit(result);
  expect(result.stdout).toContain('2 task(s)');
  await expectRows(to, select);
  const file = literal(join(to, 'out'));
  expect(
    await query(`from read_parquet(${file}, file_row_number = true) where id <> file_row_number`),
  ).toEqual([]);
  expect(await query(`select num_row_groups from parquet_file_metadata(${file})`)).toEqual([['4']]);
  expect(await query(`from parquet_metadata(${file}) where dictionary_page_offset > 0`)).not.toEqual([]);
});

test.each([{}, { resume: true }])(
  'many small files are joined into one row group, which we read: %j',
  async (setting) => {
    const cellsOf = (id) => range(0, 200).map((column) => ((id + column) % 7 ? `${id}.${column}` : 'NA'));
    const lines = range(0, 40).map((id) => `${cellsOf(id)}\n`);
    const files = Object.fromEntries(lines.map((line, id) => [`f${100 + id}`, line]));
    const [to, back] = [tempDir(), tempDir()];
    const writer = { singleFile: true, suffix: '.parquet' };
    expectExit(await copy(files, to, { reader: { nullFormat: 'NA' }, writer, setting }));
    const file = literal(join(to, 'out.parquet'));
    expect(await query(`select num_row_groups from parquet_file_metadata(${file})`)).toEqual([['1']]);
    expect((await query(`from ${file}`)).map((row) => `${row.map((cell) => cell ?? 'NA')}\n`)).toEqual(lines);
    expect(await query(`select stats_null_count from parquet_metadata(${file}) where column_id = 0`)).toEqual(
      [['6']],
    );
    expectExit(
      await runDatax(
        job({ reader: fileReader(to, PARQUET), writer: fileWriter(back, { nullFormat: 'NA' }) }),
      ),
    );
    expect(textsIn(back)).toEqual([lines.join('')]);
  },
);

test('a source without rows gives a file that has its columns', async () => {
  const to = tempDir();
  expectExit(
    await copy({ 'a.parquet': await fileOf(0, 0), 'b.parquet': '' }, to, {
      reader: PARQUET,
      writer: PARQUET,
    }),
  );
  expect(await query(`select count(id), count(note) from ${allIn(to)}`)).toEqual([['0', '0']]);
});

test('a cut file fails the job by name, and nothing is written', async () => {
  const [sound, to] = [await fileOf(0, 10), tempDir()];
  const result = await copy({ 'a.parquet': sound, 'b.parquet': sound.subarray(0, -9) }, to, {
    reader: PARQUET,
  });
  expectExit(result, 1);
  expect(result.report.error.message).toMatch(/b\.parquet cannot be read as Parquet: .* cut short/);
  expect(namesIn(to)).toEqual([]);
});

test('Parquet that is read as text is recognised', async () => {
  const result = await copy({ a: await fileOf(0, 10) }, tempDir());
  expectExit(result, 1);
  expect(result.report.error.message).toContain('it is a Parquet file. Set "fileFormat"');
});

test('without fileFormat, each file is read as its name implies', async () => {
  const [to, note] = [tempDir(), (id) => `é😀 ${id}`];
  const files = {
    [`a.parquet__${EARLIER}`]: await fileOf(0, 1),
    'b.JSONL.gz': gzipSync(JSON.stringify({ id: 1, note: note(1) })),
    'c.tsv': `id\tnote\n2\t${note(2)}\n`,
    'd.txt': `id,note\n3,${note(3)}\n`,
  };
  expectExit(await copy(files, to, { reader: { column: ['id', 'note'] }, writer: { singleFile: true } }));
  expect(textsIn(to)).toEqual([rows(0, 4)]);
});

test('lines of JSON stay one column under a delimiter that they lack', async () => {
  const [to, line, options] = [tempDir(), '{"a":1,"b":[2,3]}\n', { fieldDelimiter: '\u0001' }];
  expectExit(
    await copy({ 'a.json': line }, to, {
      reader: { ...options, column: [{ index: 0 }] },
      writer: { ...options, suffix: '.json' },
    }),
  );
  expect(textsIn(to)).toEqual([line]);
});

test('a spool of Parquet delivers each row once through kills inside a file', async () => {
  const spool = folderWith({
    'a.parquet': await fileOf(0, 12_000),
    'b.parquet': await fileOf(12_000, 12_010),
  });
  const target = await sqliteTarget();
  const options = { commitCount: 700 };
  let delivered = 0;
  for (let round = 0; round < 3; round++) {
    const run = startDatax(spoolJob(spool, target.writer(), options, paced(1500)));
    await target.waitForRows(delivered + 1);
    expect(await kill(run)).toBe(true);
    delivered = (await target.ids()).length;
  }
  expect(delivered).toBeLessThan(12_000);
  const result = await runDatax(spoolJob(spool, target.writer(), options));
  expectExit(result);
  await target.expectAll(12_010);
  expect(visibleIn(spool)).toEqual(['a.parquet.COMPLETED', 'b.parquet.COMPLETED']);
});

test('a spool sets a damaged file aside and loads the others', async () => {
  const [sound, late] = [await fileOf(0, 10), await fileOf(10, 20)];
  const spool = folderWith({
    'a.parquet': sound,
    'cut.parquet': late,
    'empty.parquet': '',
    'text.parquet': '1,x\n',
  });
  truncateSync(join(spool, 'cut.parquet'), 100);
  const target = await sqliteTarget();
  const result = await runDatax(spoolJob(spool, target.writer(), PARQUET));
  expectExit(result, 1);
  expect(result.report.files).toMatchObject({ loaded: 2, setAside: 2 });
  expect(textOf(spool, '.bad/cut.parquet.reason.txt')).toContain('cut short');
  expect(textOf(spool, '.bad/text.parquet.reason.txt')).toContain('does not start with PAR1');
  await target.expectAll(10);

  renameSync(join(folderWith({ whole: late }), 'whole'), join(spool, 'cut.parquet'));
  expectExit(await runDatax(spoolJob(spool, target.writer(), PARQUET)));
  await target.expectAll(20);
});

test('a spool into Parquet leaves only whole files, wherever it crashes', async () => {
  const [spool, to] = [folderWith(filesOf(4, 50)), tempDir()];
  const spooling = spoolJob(spool, fileWriter(to, { ...PARQUET, writeMode: 'append' }), { commitCount: 30 });
  let crashes = 0;
  while ((await runDatax(spooling, crashingAt(crashes + 4))).signal === 'SIGKILL') crashes++;
  expect(crashes).toBeGreaterThan(4);
  await expectRows(to, numbered(0, 200));
});

test('a resumed copy joins its commits into one file', async () => {
  const [from, to] = [folderWith({ 'in.parquet': await fileOf(0, 9000) }), tempDir()];
  const copying = job({
    reader: fileReader(from, PARQUET),
    writer: fileWriter(to, { ...PARQUET, singleFile: true }),
    setting: { resume: true },
  });
  let crashes = 0;
  while ((await runDatax(copying, crashingAt(crashes * 2 + 3))).signal === 'SIGKILL') crashes++;
  expect(crashes).toBeGreaterThan(1);
  expect(visibleIn(to)).toEqual(['out']);
  await expectRows(to, numbered(0, 9000));
});

test('an integer is read as a date by the format of its column', async () => {
  const files = { 'a.parquet': await parquetOf('select 20240229 as n') };
  const column = [{ index: 0, type: 'dateOnly', format: 'yyyyMMdd' }];
  const to = tempDir();
  expectExit(await copy(files, to, { reader: { ...PARQUET, column } }));
  expect(textsIn(to)).toEqual(['2024-02-29\n']);
});
