import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sequence } from '../support/copy.js';
import { job, runCommand, runDatax, tempDir } from '../support/datax.js';
import { queryFile } from '../support/duckdb.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { EARLIER, fileReader, fileWriter, folderWith } from './helpers.js';

const SHOP = { 'items.csv': 'id,name\n1,pen\n2,ink\n', 'none.csv': 'code\n', 'orders.csv': 'n\n7\n' };

async function createShop() {
  const db = createSqliteDatabase();
  await db.run(
    'create table items (id integer primary key, name text)',
    "insert into items values (1, 'pen'), (2, 'ink')",
    'create table none (code text)',
    'create table orders (n integer primary key)',
    'insert into orders values (7)',
  );
  return db;
}

/** The text of each file below a folder that is in view, by its path with `*` for an id. */
function filesIn(folder) {
  const paths = readdirSync(folder, { recursive: true }).filter(
    (path) => !path.startsWith('.datax-') && statSync(join(folder, path)).isFile(),
  );
  const files = {};
  for (const path of paths.sort()) {
    const name = path.replace(/__[\da-f_]+/, '*');
    files[name] = (files[name] ?? '') + readFileSync(join(folder, path), 'utf8');
  }
  return files;
}

const exporting = (db, path, writer, { reader, ...rest } = {}) =>
  job({
    reader: db.reader({ table: '*', ...reader }),
    writer: fileWriter(path, {
      fileName: '@table',
      suffix: '.csv',
      singleFile: true,
      header: true,
      ...writer,
    }),
    ...rest,
  });

async function expectRun(code, ...run) {
  const { code: status, output } = await runDatax(...run);
  expect(status, output).toBe(code);
  return output;
}

describe('@table in a file writer', () => {
  test.each([
    ['out/', (table) => `out/${table}.parquet`],
    ['out/@table/', (table) => `out/${table}/${table}.parquet`],
  ])('datax copy into %s', async (target, pathOf) => {
    const cwd = join(folderWith({ '@table/x': '' }), '@table');
    const args = [
      'copy',
      `sqlite:${(await createShop()).path}`,
      '--table',
      '*',
      target,
      '--format',
      'parquet',
    ];
    const { code, output } = await runCommand(args, { cwd });
    expect(code, output).toBe(0);
    const select = (table, what) =>
      queryFile(readFileSync(join(cwd, pathOf(table))), `select ${what} from read_parquet(FILE)`);
    expect(await select('items', 'name')).toEqual([['pen'], ['ink']]);
    expect(await select('orders', 'n')).toEqual([['7']]);
    expect(await select('none', 'count(code)')).toEqual([['0']]);
  });

  describe.each([[[]], [['--resume']]])('with the flags %j', (args) => {
    test("truncate replaces only the tables' own files, and nonConflict writes none beside one", async () => {
      const db = await createShop();
      const out = folderWith({ [`items__${EARLIER}.csv`]: 'old', 'orders.csv': 'old', 'other.csv': 'kept' });
      const before = filesIn(out);
      expect(await expectRun(1, exporting(db, out, { writeMode: 'nonConflict' }), { args })).toContain(
        'exists',
      );
      expect(filesIn(out)).toEqual(before);
      await expectRun(0, exporting(db, out), { args });
      expect(filesIn(out)).toEqual({ ...SHOP, 'other.csv': 'kept' });
    });

    test("append adds to each table's folder", async () => {
      const out = tempDir();
      const adding = { fileName: 'part', singleFile: false, writeMode: 'append' };
      const appending = exporting(await createShop(), join(out, 't=@table/rows'), adding);
      for (let run = 0; run < 2; run++) await expectRun(0, appending, { args });
      const twice = Object.entries(SHOP).map(([name, text]) => [
        `t=${name.slice(0, -4)}/rows/part*.csv`,
        text + text,
      ]);
      expect(filesIn(out)).toEqual(Object.fromEntries(twice));
    });

    test('a job that fails on one table leaves no file or folder of any', async () => {
      const db = await createShop();
      await db.run("insert into none values ('a,b')");
      const out = tempDir();
      await expectRun(1, exporting(db, join(out, '@table'), { fileFormat: 'text' }), { args });
      expect(readdirSync(out).filter((name) => name !== '.datax-progress')).toEqual([]);
    });

    test('a single file of no bytes is no conflict', async () => {
      const out = folderWith({ 'items.csv': '' });
      const guarded = exporting(await createShop(), out, { writeMode: 'nonConflict' });
      await expectRun(0, guarded, { args });
      expect(filesIn(out)).toEqual(SHOP);
      await expectRun(1, guarded, { args });
    });
  });

  test('the parts of a divided table are joined, also from threads', async () => {
    const db = await createShop();
    await db.run(`insert into orders select n + 7 from ${sequence(1000)}`);
    const out = tempDir();
    const output = await expectRun(
      0,
      exporting(
        db,
        out,
        {},
        {
          reader: { table: 'order*', splitPk: 'n' },
          setting: { speed: { channel: 2 } },
          core: { container: { taskGroup: { channel: 1 } } },
        },
      ),
    );
    expect(output).toContain('worker threads');
    const numbers = Array.from({ length: 1001 }, (_, row) => `${row + 7}\n`);
    expect(filesIn(out)).toEqual({ 'orders.csv': `n\n${numbers.join('')}` });
  });

  test('a run that is killed at any step is finished by the next', async () => {
    const db = await createShop();
    for (let step = 1, signal = true; signal; step += 7) {
      const out = folderWith({ 'items.csv': 'old' });
      const resuming = exporting(db, out, {}, { setting: { resume: true } });
      ({ signal } = await runDatax(resuming, { env: { CRASH_AT: String(step) } }));
      if (signal) await expectRun(0, resuming);
      expect(filesIn(out), `step ${step}`).toEqual(SHOP);
    }
  });

  test('names stay text, and no file is hidden from a reader', async () => {
    const spellings = {
      '..': '%2E%2E',
      '../up': '%2E.%2Fup',
      '/abs': '%2Fabs',
      '%2Fabs': '%252Fabs',
      _meta_data: '%5Fmeta_data',
      'a.tmp': 'a%2Etmp',
      'a.gz': 'a.gz',
      '$& @table 表': '$& @table 表',
      'two\nlines': 'two%0Alines',
    };
    const db = createSqliteDatabase();
    for (const name of Object.keys(spellings)) await db.run(`create table "${name}" as select 'row' as n`);
    const root = tempDir();
    const out = join(root, 'out');
    await expectRun(0, exporting(db, join(out, '@table'), { suffix: '', header: false }));
    const paths = Object.values(spellings).map((name) => [`out/${name}/${name}`, 'row\n']);
    expect(filesIn(root)).toEqual(Object.fromEntries(paths));
    const reading = job({ reader: fileReader(out, { compress: 'none' }), writer: { name: 'streamwriter' } });
    expect((await runDatax(reading)).report.recordsRead).toBe(paths.length);
  });

  test('tables that differ only in case, and a source without tables, are refused', async () => {
    const db = createSqliteDatabase();
    await db.run('create table "É" (n)', 'create table "é" (n)');
    const out = join(tempDir(), 'out');
    expect(await expectRun(1, exporting(db, out))).toContain('differ only in case');
    const reader = { table: undefined, querySql: 'select 1' };
    expect(await expectRun(1, exporting(db, out, {}, { reader }))).toContain(
      '@table needs a reader of named tables',
    );
    expect(existsSync(out)).toBe(false);
  });
});

test('datax copy fills a file that mktemp has made, and keeps its mode', async () => {
  const cwd = folderWith({ 'a.csv': 'n\n1\n' });
  writeFileSync(join(cwd, 'tmp.x'), '', { mode: 0o600 });
  const { code, output } = await runCommand(['copy', 'a.csv', 'tmp.x', '--format', 'csv'], { cwd });
  expect(code, output).toBe(0);
  expect(readFileSync(join(cwd, 'tmp.x'), 'utf8')).toBe('n\n1\n');
  expect(statSync(join(cwd, 'tmp.x')).mode & 0o777).toBe(0o600);
});
