import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { fileReader, folderWith } from '../files/helpers.js';
import { job, runDatax, startDatax, tempDir } from '../support/datax.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { seeded } from '../support/seeded.js';
import { sampledOn, sweepSteps } from '../support/sweep.js';
import {
  COLUMNS,
  crashingAt,
  describeEachTarget,
  describeServerTargets,
  eventually,
  expectExit,
  folderTarget,
  kill,
  paced,
  range,
  rows,
  sqliteTarget,
  statusOf,
  visibleIn,
} from './helpers.js';

const COLUMNS_SQL = 'id bigint, note varchar(100), code varchar(20), part int';
const RESUME = { args: ['--resume'] };

const fromFiles = (folder, writer, setting, parameter) =>
  job({ reader: fileReader(folder, { column: COLUMNS, ...parameter }), writer, setting });

async function sourceTable(db, count, definition = `${COLUMNS_SQL}, primary key (id)`) {
  await db.run(`create table s (${definition})`);
  // Case and accents make the order of the codes differ from that of their bytes.
  const values = range(0, count).map(
    (id) => `(${id}, 'é😀 ${id}', '${['a', 'B', 'é', "''"][id % 4]}${(id * 7) % 1000}', ${id % 7})`,
  );
  await db.run(`insert into s values ${values.join(', ')}`);
  return (parameter) => db.reader({ table: 's', column: ['id', 'note'], ...parameter });
}

/** Starts a paced job and kills it once some of its rows are committed. */
async function interrupt(content, target, options = RESUME) {
  const before = (await target.ids()).length;
  const run = startDatax(content, options);
  await target.waitForRows(before + 1);
  expect(await kill(run)).toBe(true);
}

describeEachTarget('--resume from files', (newTarget, server) => {
  test('delivers each row once through SIGKILL at random moments', async () => {
    sampledOn(server, 'mariadb', 'files');
    const folder = folderWith({
      'a.csv': rows(0, 4000),
      'b.csv.gz': gzipSync(rows(4000, 8000)),
      'c.csv': rows(8000, 8010),
    });
    const [target, random] = [await newTarget(), seeded(7)];
    for (let round = 0; round < 4; round++) {
      const run = startDatax(fromFiles(folder, target.writer(), paced(1500, 2)), RESUME);
      await run.waitFor(/task\(s\) over/);
      // On a busy machine, every kill might come before the first commit.
      if (round === 0) await target.waitForRows();
      expect(await kill(run, 100 + random() * 400)).toBe(true);
    }
    const last = await runDatax(fromFiles(folder, target.writer(), { speed: { channel: 3 } }), RESUME);
    expectExit(last);
    expect(last.report.recordsRead).toBeLessThan(8010);
    await target.expectAll(8010);
  });
});

function tableTests(server, [firstKey, kind] = ['code', 'text and a number']) {
  test.each([
    ['a numeric key', undefined, { splitPk: 'id' }],
    [`a key of ${kind}`, `${COLUMNS_SQL}, primary key (${firstKey}, id)`, {}],
  ])('a table with %s resumes in key order', async (_, definition, parameter) => {
    sampledOn(server, ...(definition ? ['mysql', 'postgresql', 'sqlite'] : ['mariadb']));
    const [reader, target] = [
      await sourceTable(await server.database(), 3000, definition),
      await sqliteTarget(),
    ];
    const copy = (setting) => job({ reader: reader(parameter), writer: target.writer(), setting });
    for (let round = 0; round < 2; round++) await interrupt(copy(paced(500, 2)), target);
    const left = 3000 - (await target.ids()).length;
    expect((await runDatax(copy(), RESUME)).report).toMatchObject({ status: 'succeeded', recordsRead: left });
    await target.expectAll(3000);
  });

  test('a table without a key commits at its end', async () => {
    sampledOn(server, 'mariadb', 'postgresql');
    const reader = await sourceTable(await server.database(), 1000, COLUMNS_SQL);
    const target = await sqliteTarget();
    const copy = (setting) => job({ reader: reader(), writer: target.writer(), setting });
    const run = startDatax(copy(paced(100)), RESUME);
    await run.waitFor(/Writing t/);
    await kill(run, 500);
    await target.expectAll(0);
    expectExit(await runDatax(copy(), RESUME));
    await target.expectAll(1000);
  });
}

describeServerTargets('--resume from a table', (newTarget, server) => {
  tableTests(server);

  test('a copy that was taken over says so, and does not blame the rows that the other has loaded', async () => {
    sampledOn(server, 'mariadb');
    const target = await newTarget();
    await target.db.run('alter table t add primary key (id)');
    const run = startDatax(fromFiles(folderWith({ a: rows(0, 3000) }), target.writer(), paced(1000)), RESUME);
    await target.waitForRows();
    // What another machine's copy does first, and the row that it loads.
    await target.db.run(
      "update datax_progress set revision = revision + 1 where state like '%fingerprint%'",
      "insert into t values (2999, 'é😀 2999')",
    );
    const { code, stderr } = await run.finished;
    expect([code, stderr]).toEqual([75, expect.stringContaining('another copy of this run is under way')]);
  });

  test("rows that a taker has loaded do not reach the first copy's dirty file", async () => {
    const target = await newTarget();
    await target.db.run('alter table t add primary key (id)');
    const dirtyFile = join(tempDir(), 'dirty.jsonl');
    // The job waits at its first row, with its mark claimed, until the taker commits.
    const taker = await target.db.connect();
    await taker.run('begin', "insert into t values (0, 'é😀 0')");
    const setting = { dirtyFile, errorLimit: { record: 10 } };
    const run = startDatax(fromFiles(folderWith({ a: rows(0, 5) }), target.writer(), setting), RESUME);
    const claimed = `state like '%"written"%' and revision = 2`;
    await eventually(async () =>
      expect(await target.db.query(`select id from datax_progress where ${claimed}`)).toHaveLength(1),
    );
    await taker.run(`update datax_progress set revision = 3 where ${claimed}`, 'commit');
    const { code, output } = await run.finished;
    expect([code, output]).toEqual([75, expect.stringContaining('taken this work over')]);
    expect(existsSync(dirtyFile) ? readFileSync(dirtyFile, 'utf8') : '').toBe('');
  });

  test('preSql is not repeated, postSql runs once, and the next run starts afresh', async () => {
    sampledOn(server, 'mariadb', 'postgresql');
    const target = await newTarget();
    const reader = await sourceTable(target.db, 3000);
    await target.db.run('create table hooks (name varchar(9))');
    const writer = target.writer({
      preSql: ['truncate table t', "insert into hooks values ('pre')"],
      postSql: ["insert into hooks values ('post')"],
    });
    const copy = (setting) => job({ reader: reader({ splitPk: 'id' }), writer, setting });
    await interrupt(copy(paced(1000, 2)), target);
    expect(await statusOf(copy())).toMatch(
      /is unfinished[^]*Splits, of which \d+ done: \d+\n {2}0 {2}(started|done)/,
    );
    await target.db.run("insert into s values (3000, 'é😀 3000', '', 0)");
    expectExit(await runDatax(copy(), RESUME));
    await target.expectAll(3001);
    expect((await target.db.query('select name from hooks')).flat().sort()).toEqual(['post', 'pre']);
    expect(await statusOf(copy())).toContain('has finished, with 3,001 record(s)');
    expect((await runDatax(copy(), RESUME)).report.recordsWritten).toBe(3001);
    await target.expectAll(3001);
  });
});

describe('--resume from SQLite', () =>
  tableTests({ flavor: 'sqlite', database: createSqliteDatabase }, ['part', 'two numbers']));

test('a second copy of a run exits 75 and names the first, while other variables make another run', async () => {
  const [folder, target] = [folderWith({ 1: rows(0, 3000), 2: rows(3000, 3005) }), folderTarget()];
  const content = fromFiles(join(folder, '${day}'), target.writer(), { ...paced(500), resume: true });
  content.job.name = 'daily';
  const forDay = (day) => ({ args: ['-p', `-Dday=${day}`] });
  const first = startDatax(content, forDay(1));
  await target.waitForRows();
  const second = await runDatax(content, forDay(1));
  expectExit(second, 75);
  expect(second.stderr).toContain(`pid ${first.child.pid} on`);
  expectExit(await runDatax(content, forDay(2)));
  expectExit(await first.finished);
  await target.expectAll(3005);
});

test('an edit that matters stops the run and is named, and --restart discards the run', async () => {
  const [folder, target] = [folderWith({ a: rows(0, 3000) }), await sqliteTarget()];
  const writer = target.writer({ preSql: ['delete from t'] });
  await interrupt(fromFiles(folder, writer, paced(1000)), target);
  const edited = fromFiles(folder, writer, undefined, { nullFormat: 'x' });
  const stopped = await runDatax(edited, RESUME);
  expectExit(stopped, 1);
  expect(stopped.stderr).toContain("differs from it in the reader's nullFormat");
  expect((await runDatax(edited, { args: ['--restart'] })).report.recordsWritten).toBe(3000);
  await target.expectAll(3000);
});

test('a file that changed where it was read stops the run', async () => {
  const [folder, target] = [folderWith({ a: rows(0, 3000) }), await sqliteTarget()];
  await interrupt(fromFiles(folder, target.writer(), paced(1000)), target);
  const before = await target.ids();
  writeFileSync(join(folder, 'a'), rows(1, 3001));
  expect((await runDatax(fromFiles(folder, target.writer()), RESUME)).report.error.code).toBe('STATE');
  expect(await target.ids()).toEqual(before);
});

test.each([[undefined], [{ record: 1 }], [{ percentage: 0.0001 }]])(
  'running a job again does not get it past errorLimit %j',
  async (errorLimit) => {
    const [folder, target] = [
      folderWith({ a: `${rows(0, 900)}x,y\n${rows(900, 1800)}x,y\n` }),
      await sqliteTarget(),
    ];
    const content = fromFiles(folder, target.writer(), { ...paced(3000), errorLimit });
    for (let run = 0; run < 3; run++)
      expect((await runDatax(content, RESUME)).report.error.code).toBe('DIRTY_LIMIT');
    expectExit(await runDatax(fromFiles(folder, target.writer(), { errorLimit: { record: 2 } }), RESUME));
    await target.expectAll(1800);
  },
);

test('an interrupted postSql is reported before it is repeated', async () => {
  const [folder, target] = [folderWith({ a: rows(0, 3) }), await sqliteTarget()];
  const endless = 'with recursive n(i) as (select 1 union all select i from n) select count(*) from n';
  const run = startDatax(fromFiles(folder, target.writer({ postSql: [endless] })), RESUME);
  await run.waitFor(/postSql.*with recursive n\(i\)[^"]*$/m);
  await kill(run);
  const again = fromFiles(folder, target.writer({ postSql: ['select 1'] }));
  expect((await runDatax(again, RESUME)).stderr).toContain('it stopped during postSql');
  expectExit(await runDatax(again, RESUME));
  await target.expectAll(3);
});

test.each([[false], [true]])(
  'truncate with singleFile %s replaces the old files once, through a crash at each step',

  async (singleFile) => {
    const target = folderTarget();
    const folder = folderWith();
    const content = fromFiles(folder, target.writer({ writeMode: 'truncate', singleFile }), {
      speed: { channel: 2 },
    });
    const steps = await sweepSteps({ every: 6, first: singleFile ? 5 : 2 }, async (step) => {
      writeFileSync(join(folder, 'a'), rows(0, 3));
      writeFileSync(join(folder, 'b'), rows(3, 3 + step));
      const { signal } = await runDatax(content, { ...RESUME, ...crashingAt(step) });
      expectExit(await runDatax(content, RESUME));
      await target.expectAll(3 + step);
      return signal === 'SIGKILL';
    });
    expect(steps).toBeGreaterThanOrEqual(8);
    if (singleFile) expect(visibleIn(target.folder)).toEqual(['out']);
  },
);

test('a run without --resume discards the unfinished one', async () => {
  const [folder, target] = [folderWith({ a: rows(0, 3000) }), await sqliteTarget()];
  const writer = target.writer({ preSql: ['delete from t'] });
  await interrupt(fromFiles(folder, writer, paced(1000)), target);
  expect((await runDatax(fromFiles(folder, writer))).stdout).toContain('unfinished run, which is discarded');
  expectExit(await runDatax(fromFiles(folder, writer), RESUME));
  await target.expectAll(3000);
});

test('a run that read nothing is not resumed', async () => {
  const [folder, target] = [folderWith({ a: '' }), await sqliteTarget()];
  const content = fromFiles(folder, target.writer(), { minRecords: 1 });
  expectExit(await runDatax(content, RESUME), 1);
  writeFileSync(join(folder, 'a'), rows(0, 2));
  expectExit(await runDatax(content, RESUME));
  await target.expectAll(2);
});

test('an entry that has finished is not repeated while the first has not', async () => {
  const [first, second] = [await sqliteTarget(), await sqliteTarget()];
  const content = fromFiles(folderWith({ a: rows(0, 2) }), first.writer(), { runAllContent: true });
  content.job.content.push({ ...content.job.content[0], writer: second.writer() });
  await first.db.run(
    'create table datax_progress (id text primary key, version, revision, state, finished_at)',
    "create trigger stop before update on datax_progress when new.finished_at > 0 begin select raise(abort, 'no'); end",
  );
  expectExit(await runDatax(content, RESUME), 1);
  await first.db.run('drop trigger stop');
  expectExit(await runDatax(content, RESUME));
  await Promise.all([first.expectAll(2), second.expectAll(2)]);
});
