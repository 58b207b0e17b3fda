// Rows from and to the pages of a table, held against what SQLite itself reads and stores.

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'libsql';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Connection } from '../../plugins/sqlite/connection.ts';
import { pageRows } from '../../plugins/sqlite/reader/page-rows.ts';
import { Staging } from '../../plugins/sqlite/writer/staging.ts';
import { BatchBuilder } from '../../src/record/batch-builder.ts';
import { encodeTablePages } from '../../src/sdk/sql/sqlite-pages.ts';
import { diceFor } from '../support/dice.js';

const SEEDS = Array.from({ length: 12 }, (_, seed) => seed);
const series = (rows, list) =>
  `select * from (with recursive s(n) as (select 1 union all select n + 1 from s where n < ${rows}) select ${list} from s)`;
const namesOf = (width) => Array.from({ length: width }, (_, index) => `c${index}`);
const schemaOf = (width) => namesOf(width).map((name) => ({ name, type: 'bytes' }));

function createFile(setUp) {
  const folder = mkdtempSync(join(tmpdir(), 'datax-pages-'));
  const path = join(folder, 'test.db');
  const db = new Database(path);
  db.exec(`pragma synchronous = off; ${setUp}`);
  onTestFinished(() => {
    db.close();
    rmSync(folder, { recursive: true });
  });
  return { path, db, all: (sql) => db.prepare(sql).safeIntegers().raw().all() };
}

async function connect(path) {
  const connection = new Connection(
    { path, pragmas: [], busyTimeoutMs: 1000 },
    { access: 'write', statements: [] },
  );
  await connection.open();
  onTestFinished(() => connection.close());
  return connection;
}

const bytesOf = (value) =>
  typeof value === 'object' ? value : Buffer.from(Object.is(value, -0) ? '-0' : String(value));
const shown = (row) => row.map((value) => (value === null ? null : bytesOf(value).toString('latin1')));

/** The rows that come from pages, and whether those are all. */
async function fromPages(path, sql, width, printing = 'shortest') {
  const connection = await connect(path);
  const release = await connection.holdView();
  const found = { rows: [], isWhole: true };
  for await (const decoded of pageRows(connection, sql, schemaOf(width), Array(width).fill(printing))) {
    if (decoded) for (const row of decoded.batch.rows()) found.rows.push(shown(row));
    else found.isWhole = false;
  }
  await release();
  return found;
}

async function expectFromPages({ path, db, all }, sql) {
  const { rows, isWhole } = await fromPages(path, sql, db.prepare(sql).columns().length);
  expect(isWhole, sql).toBe(true);
  expect(JSON.stringify(rows) === JSON.stringify(all(sql).map(shown)), sql).toBe(true);
}

function drawValue(dice, longest) {
  const bits = () => BigInt(dice.int(0, 2 ** 31)) * 2n ** 33n + BigInt(dice.int(0, 2 ** 31));
  const float = () => new Float64Array(BigUint64Array.of(bits()).buffer)[0] || 0.5;
  const length = () => dice.int(0, dice.pick(3, 70, longest));
  return dice.pick(
    () => null,
    () => BigInt.asIntN(dice.int(1, 64), bits()),
    () => dice.pick(0n, 1n, -(2n ** 63n), 2n ** 63n - 1n, -(2n ** 31n), 2n ** 31n),
    () => dice.pick(float(), dice.int(-99, 99) / 8, Infinity, 1e21, 5e-324),
    () => dice.pick('a', 'é', '🚚').repeat(length() >> 2) + dice.pick('', 'x', 'xy', 'xyz'),
    () => Buffer.alloc(length(), dice.int(0, 255)),
  )();
}

describe('reading pages', () => {
  test.each(SEEDS)('a drawn table gives what SQLite does (%i)', async (seed) => {
    const dice = diceFor('reading pages', seed);
    const width = [1, 3, 20, 130, 1999, 7][seed % 6];
    const columns = namesOf(width).map((name) => `${name} ${dice.pick('', '', 'real', 'int', 'text')}`);
    const settings = `pragma page_size = ${dice.pick(512, 1024, 4096, 65536)}; pragma auto_vacuum = ${dice.int(0, 1)}`;
    const file = createFile(`${settings}; pragma journal_mode = ${dice.pick('wal', 'delete')};
      create table t (id integer primary key, ${columns}); begin`);
    const insert = file.db.prepare(`insert or ignore into t values (?${',?'.repeat(width)})`);
    const nullShare = dice.pick(0, 0.9);
    const value = () =>
      dice.chance(nullShare) ? null : drawValue(dice, Math.min(9000, Math.ceil(30_000 / width)));
    for (let row = 0; row < 6000 / width; row++)
      insert.run([BigInt(dice.int(-5000, 5000)) << BigInt(dice.pick(0, 0, 20, 50)), ...columns.map(value)]);
    file.db.exec('delete from t where id % 7 = 3; commit');
    const [low, high] = [dice.int(-5000, 0), dice.int(0, 5000)];
    for (const sql of [
      'select * from t',
      `select c${width - 1}, rowid, c0, c0 from t order by id`,
      `select * from t where id >= ${low} and id < ${high}`,
      `select c0 from t where id > ${low} and id <= ${BigInt(high) << 50n} and id > ${low + 9} and id >= -9 order by id`,
    ])
      await expectFromPages(file, sql);
  });

  test.each([512, 4096])('a record of any size is whole, in pages of %i bytes', async (size) => {
    const lengths = `n % 300 + (n / 300) * ${size - 100} + ${size - 200}`;
    const file = createFile(
      `pragma page_size = ${size}; create table t (b, n); insert into t ${series(900, `randomblob(${lengths}), n`)}`,
    );
    await expectFromPages(file, 'select * from t');
  });

  test('more rows than one run holds, and none', async () => {
    const file = createFile(
      `create table e (a); create table t (a, b); insert into t ${series(140_000, 'null, n % 2')}`,
    );
    for (const sql of ['select * from t', 'select * from e']) await expectFromPages(file, sql);
  });

  test('an added column is NULL in older rows, and a virtual one takes no place', async () => {
    const file =
      createFile(`create table t (a, v as (a + 1), s as (a * 2) stored, b); insert into t values (1, 2);
      alter table t add c real; insert into t values (3, 4, 5)`);
    await expectFromPages(file, 'select c, b, s, a from t');
  });

  test.each([
    ['a default in older rows', "alter table t add d default ''", 'select * from t'],
    ['a long record', 'update t set b = zeroblob(70000)', 'select * from t'],
    ['a filter', '', 'select * from t where a > 0'],
    ['a filter on a fraction', '', 'select * from t where rowid < 1.5'],
    ['another order', '', 'select * from t order by rowid desc'],
    ['a limit', '', 'select * from t limit 1'],
    ['an expression', '', 'select a + 1, b from t'],
    ['a join', '', 'select t.a, u.b from t, t u'],
    ['a union', '', 'select * from t union all select * from t'],
    ['distinct rows', '', 'select distinct * from t'],
    ['an index', 'create index i on t (b, a)', 'select * from t order by b'],
    ['a table without rowids', 'create table w (a primary key, b) without rowid', 'select * from w'],
    ['bytes in a query', '', "select a, x'ff' from t"],
    ['bytes in a view', "create view v as select a, x'ff' from t", 'select * from v'],
    ['bytes in a column', "alter table t add v as (x'ff')", 'select * from t'],
    ['the schema', '', 'select name, sql from sqlite_schema'],
  ])('%s is left to SQLite', async (_, change, sql) => {
    const { path, db } = createFile(`create table t (a, b); insert into t values (1, 2), (3, 4); ${change}`);
    expect(await fromPages(path, sql, db.prepare(sql).columns().length)).toEqual({
      rows: [],
      isWhole: false,
    });
  });

  test('a float may be spelled out, where text that looks like one stays', async () => {
    const { path } = createFile(`create table t (a);
      insert into t values (0.000001), (-0.0), (1e20), (1e21), ('1e21'), (-1.5e-7), (9e999)`);
    const texts = [
      '0.000001',
      '0',
      `1${'0'.repeat(20)}`,
      `1${'0'.repeat(21)}`,
      '1e21',
      '-0.00000015',
      'Infinity',
    ];
    expect(await fromPages(path, 'select * from t', 1, 'plain')).toEqual({
      rows: texts.map((text) => [text]),
      isWhole: true,
    });
  });

  test('a leaf that claims to be empty is left to SQLite', async () => {
    const { path } = createFile(
      `pragma page_size = 512; create table t (a); insert into t ${series(200, 'n')}`,
    );
    const bytes = readFileSync(path);
    bytes.writeUInt16BE(0, bytes.length - 512 + 3);
    writeFileSync(`${path}-damaged`, bytes);
    expect((await fromPages(`${path}-damaged`, 'select * from t', 1)).isWhole).toBe(false);
  });

  test('a damaged page is left to SQLite, or gives what SQLite would', async () => {
    const dice = diceFor('damaged pages');
    const { path } = createFile(`pragma page_size = 512; create table t (a, b);
      insert into t ${series(200, 'n * n * n, zeroblob(iif(n % 50 = 0, 1200, n % 9))')}`);
    const sound = readFileSync(path);
    let declined = 0;
    for (let round = 0; round < 150; round++) {
      const bytes = Buffer.from(sound);
      bytes[dice.int(1, bytes.length / 512 - 1) * 512 + dice.int(0, dice.pick(15, 511))] = dice.int(0, 255);
      const damaged = `${path}-${round}`;
      writeFileSync(damaged, bytes);
      const { rows, isWhole } = await fromPages(damaged, 'select * from t', 2);
      declined += Number(!isWhole);
      if (!isWhole) continue;
      const asBytes = ['a', 'b'].map(
        (name) => `iif(typeof(${name}) = 'text', cast(${name} as blob), ${name})`,
      );
      const own = new Database(damaged).prepare(`select ${asBytes} from t`).safeIntegers().raw().all();
      expect(rows, `round ${round}`).toEqual(own.map(shown));
    }
    expect(declined).toBeGreaterThan(20);
  });
});

describe('staging rows', () => {
  const classOf = (value) =>
    ({ bigint: 'integer', number: 'real', string: 'text', object: 'blob' })[typeof value];

  function batchOf(rows) {
    const builder = new BatchBuilder(schemaOf(rows[0].length));
    for (const row of rows) builder.addRow(row.map((value) => (value === null ? null : bytesOf(value))));
    return builder.finish();
  }

  function expectStaged(connection, staging, rows, classes) {
    const batch = batchOf(rows);
    const columns = classes.map((storageClass, index) => ({ index, storageClass }));
    for (let done = 0; done < rows.length;) {
      const { table, rowCount } = staging.stage(batch.slice(done, rows.length), columns);
      const select = `select ${namesOf(classes.length)} from ${table} where rowid between 1 and ${rowCount}`;
      const found = connection.now(select, (db) => db.prepare(select).safeIntegers().raw().all());
      const typed = (all) => JSON.stringify(all.map((row) => [shown(row), row.map((value) => typeof value)]));
      expect(typed(found) === typed(rows.slice(done, (done += rowCount)))).toBe(true);
    }
  }

  async function begun() {
    const connection = await connect(createFile('create table t (a)').path);
    const staging = await Staging.of(connection);
    await connection.begin();
    return [connection, staging];
  }

  test.each(SEEDS)('SQLite reads each of several drawn batches back (%i)', async (seed) => {
    const dice = diceFor('staging', seed);
    const width = [1, 3, 17, 64, 2000, 127][seed % 6];
    const classes = namesOf(width).map(() => dice.pick('integer', 'real', 'text', 'blob'));
    const valueOf = (storageClass) => {
      const value = drawValue(dice, Math.ceil(70_000 / width));
      return value === null || classOf(value) === storageClass ? value : valueOf(storageClass);
    };
    const [connection, staging] = await begun();
    for (const cells of [1500, 1, 3000, 400]) {
      const rows = Array.from({ length: Math.ceil(cells / width / (width < 9 ? 5 : 1)) }, () =>
        classes.map(valueOf),
      );
      expectStaged(connection, staging, rows, classes);
      if (dice.chance(0.3)) await connection.rollback().then(() => connection.begin());
    }
  });

  test.each([
    [
      'many short rows',
      () => Array.from({ length: 150_000 }, (_, n) => [n % 3 ? null : BigInt(n)]),
      'integer',
    ],
    ['rows around a page', () => Array.from({ length: 90 }, (_, n) => [Buffer.alloc(32_690 + n, n)]), 'blob'],
    ['a row above the usual room', () => [['a'], ['é'.repeat(2_200_000)], ['b']], 'text'],
    ['a header above a leaf', () => [namesOf(2000).map((name) => name.padEnd(8200, name))], 'text'],
  ])('%s', async (_, rowsOf, storageClass) => {
    const rows = rowsOf();
    expectStaged(
      ...(await begun()),
      rows,
      rows[0].map(() => storageClass),
    );
  });

  test('a column of numbers takes integers, other numbers and marked text', async () => {
    const [connection, staging] = await begun();
    const texts = [
      '-9223372036854775808',
      '9223372036854775808',
      '18446744073709551617',
      '0.1',
      '1e2',
      '\x00007',
    ];
    const { table } = staging.stage(batchOf(texts.map((text) => [text])), [
      { index: 0, storageClass: 'integer' },
    ]);
    expect(connection.values(`select c0 from ${table}`)).toEqual([
      -(2n ** 63n),
      2 ** 63,
      2 ** 64,
      0.1,
      100,
      '007',
    ]);
  });

  test('the kernel stops at any number of pages that is too small', () => {
    const batch = batchOf(Array.from({ length: 40 }, (_, n) => [Buffer.alloc(n * n)]));
    const encode = (count) =>
      encodeTablePages(batch, [{ index: 0, storageClass: 'blob' }], 512, Array(count).fill(2));
    const needed = encode(200).length / 512;
    for (let count = 0; count < needed; count++) expect(encode(count)).toBe('too few pages');
    expect(encode(needed)).toHaveLength(needed * 512);
  });
});
