import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, inject, test } from 'vitest';
import { runJob } from '../../dist/index.js';
import {
  COLUMNS,
  eventually,
  expectExit,
  expectRefused,
  kill,
  paced,
  rows,
  spoolJob,
  visibleIn,
} from '../checkpoint/helpers.js';
import { examples, parsed } from '../examples/manual.js';
import { constants, printedBy, PRINTER } from '../examples/running.js';
import { fileReader, fileWriter, folderWith, textsIn } from '../files/helpers.js';
import { jobFile } from '../nightly/helpers.js';
import { clockAt } from '../support/config.js';
import { count, sequence } from '../support/copy.js';
import { job, runCommand, runDatax, startDatax, tempDir } from '../support/datax.js';
import { createPostgresqlDatabase } from '../support/postgresql.js';
import { createSqliteDatabase } from '../support/sqlite.js';

const { postgresql } = inject('servers');
const printing = (values, rest) => job({ reader: constants(...values), writer: PRINTER, ...rest });
const valuesOf = async (values, options, rest) =>
  (await printedBy(printing(values, rest), options)).slice(0, -1).split('\t');

describe('defaults and dates', () => {
  test('a default takes the place of a variable that is not defined or is blank', async () => {
    const values = [
      '${city:-Oslo}',
      '${blank:-none}',
      '${given:-x}',
      'a${tail:-}',
      '${env:DATAX_UNSET:-e}',
      '${a:-${b:-${given}}}',
      '${json:-{"k":1}}',
    ];
    expect(await valuesOf(values, { args: ['-p', '-Dblank= -Dgiven=g'] })).toEqual([
      'Oslo',
      'none',
      'g',
      'a',
      'e',
      'g',
      '{"k":1}',
    ]);
  });

  test('a variable named date keeps its meaning', async () => {
    const values = ['${date:-x}', '${date:-2020-01-01 10:00}', '${date:-1d:MMdd}', '${date:-${date:MMdd}}'];
    const args = ['--date', '2024-03-01'];
    expect(await valuesOf(values, { args })).toEqual(['x', '2020-01-01 10:00', '0229', '0301']);
    expect(await valuesOf([...values, '${date}', '$date'], { args: [...args, '-p', '-Ddate=d'] })).toEqual([
      'd',
      'd',
      '0229',
      'd',
      'd',
      'd',
    ]);
  });

  test("the manual's forms", async () => {
    const [keys] = examples('docs/jobs.md#dates', 'json');
    const { where, table } = parsed(keys);
    const args = ['--date', '2025-03-01'];
    expect(await valuesOf([where, table], { args })).toEqual(["day = '2025-02-28'", 'orders_202502']);
  });

  test('a date needs no quotes, and may have a variable as its offset', async () => {
    const text = JSON.stringify(printing(['${date:-${n:-2}d:dd}'])).replace(
      '"sliceRecordCount":1',
      '"sliceRecordCount":${n:-${date:d}}',
    );
    expect((await runDatax(text, { args: ['-q', '--date', '2024-03-03'] })).stdout).toBe('01\n01\n01\n');
  });

  test("the clock is read in the job's zone", async () => {
    const env = clockAt('2024-06-30T22:30:00Z');
    const values = ['${date:yyyy-MM-dd HH}'];
    const common = { column: { timeZone: '${zone:-Europe/Oslo}' } };
    expect(await valuesOf(values, { env })).toEqual(['2024-06-30 22']);
    expect(await valuesOf(values, { env }, { common })).toEqual(['2024-07-01 00']);
    const asDatax = await printedBy(printing(values), { env: { ...env, DATAX_LAUNCHER: 'datax.py' } });
    expect(asDatax).toBe('2024-07-01 06\n');
  });

  test('every use has the same moment', async () => {
    const values = Array.from({ length: 300 }, () => '${date:HHmmssSSS}');
    expect(new Set(await valuesOf(values)).size).toBe(1);
  });

  test.each([
    ['${date:-1x:yyyyMMdd}', 'x is no unit'],
    ['${date:-1}', 'has a sign and a unit'],
    ['$[yyyy-MM-dd-1]', '${date:-1d:yyyyMMdd} for yesterday'],
    ['${day:=x}', '${name:-default}'],
    ['${bizdate}', '${date:-1d:yyyyMMdd} for yesterday'],
    ['${day:-${other}}', 'uses ${other}, which is not defined'],
    ['${day:-x', 'uses ${day:-, which is not defined'],
  ])('%s is refused', async (value, advice) => expectRefused(await runDatax(printing([value])), advice));

  test('the jobs of one command have the same moment', async () => {
    const out = tempDir();
    const writing = (fileName) =>
      JSON.stringify(job({ reader: constants('${date:HHmmssSSS}'), writer: fileWriter(out, { fileName }) }));
    expectExit(await runCommand(['run', folderWith({ 'a.json': writing('a'), 'b.json': writing('b') })]));
    const [first, ...others] = textsIn(out);
    expect([first, others]).toEqual([expect.stringMatching(/^\d{9}\n$/), [first]]);
  });

  test('--date must be a real date, and says if it has no effect', async () => {
    expectExit(await runDatax(printing(['a']), { args: ['--date', '2023-02-29'] }), 2);
    const { report } = await runDatax(printing(['a']), { args: ['--date', '2024-02-29'] });
    expect(report.warnings).toEqual([expect.stringContaining('--date has no effect')]);
  });

  test('--date holds in each command that loads a job, and in runJob', async () => {
    const db = createSqliteDatabase();
    await db.run('create table s_0229 (id integer)', 'insert into s_0229 values (41)');
    await db.run('create table t (id integer)');
    const content = job({
      reader: db.reader({ table: 's_${date:-1d:MMdd}' }),
      writer: db.writer({ table: 't' }),
    });
    expect((await runJob(content, { date: '2024-03-01' })).recordsWritten).toBe(1);
    expect((await runJob(content, { date: new Date(NaN) })).error.message).toContain('must be a date');
    const outputs = { check: '1 ok', preview: '41', verify: 'succeeded', status: 'has finished' };
    for (const [command, output] of Object.entries(outputs))
      expect((await runCommand([command, jobFile(content), '--date', '2024-03-01'])).output).toContain(
        output,
      );
  });
});

describe('a run that has stopped', () => {
  const ROWS = 3000;
  const DAY = '${date:yyyyMMdd}';
  const days = (state) => (day) => ({
    env: { ...clockAt(`2024-05-0${day}T12:00:00Z`), DATAX_STATE_DIR: state ?? tempDir() },
  });
  const slowly = (content) => ({
    ...content,
    job: { ...content.job, setting: { ...content.job.setting, ...paced(300) } },
  });
  const source = () => fileReader(join(folderWith({ 'a.csv': rows(0, ROWS) }), 'a.csv'), { column: COLUMNS });

  async function killAfterRows(content, options, hasRows) {
    const started = startDatax(slowly(content), options);
    await eventually(async () => expect(await hasRows()).toBeTruthy());
    expect(await kill(started)).toBe(true);
  }

  async function datedTables() {
    const db = createSqliteDatabase();
    for (const day of [1, 2]) await db.run(`create table t_2024050${day} (id bigint, note text)`);
    return {
      content: job({ reader: source(), writer: db.writer({ table: `t_${DAY}` }) }),
      counts: async () => [await count(db, 't_20240501'), await count(db, 't_20240502')],
    };
  }

  test('keeps the date that names its table, and stops a plain run on the next day', async () => {
    const { content, counts } = await datedTables();
    const state = tempDir();
    const on = days(state);
    await killAfterRows(content, on(1), async () => (await counts())[0]);
    expectRefused(await runDatax(content, on(2)), /the run for 2024-05-01T12:00.* is unfinished.*--resume/);
    expect((await runCommand(['status', jobFile(content)], on(2))).stdout).toContain('is unfinished');
    expectRefused(await runCommand(['check', jobFile(content)], on(2)), 'is unfinished');
    const resumed = await runDatax(content, { ...on(2), args: ['--resume'] });
    expect(resumed.report.warnings.join()).toContain('run the job again for the current one');
    expect(await counts()).toEqual([ROWS, 0]);
    expectExit(await runDatax(content, on(2)));
    expect(await counts()).toEqual([ROWS, ROWS]);
    expect(readdirSync(join(state, 'dates'), { recursive: true })).toHaveLength(1);
  });

  test('is not in the way of another job with the same dates, nor forgotten by it', async () => {
    const [first, second] = [await datedTables(), await datedTables()];
    const on = days(tempDir());
    await killAfterRows(first.content, on(1), async () => (await first.counts())[0]);
    expectExit(await runDatax(second.content, on(2)));
    expectExit(await runDatax(first.content, { ...on(2), args: ['--resume'] }));
    expect([await first.counts(), await second.counts()]).toEqual([
      [ROWS, 0],
      [0, ROWS],
    ]);
  });

  test('is resumed with its --date, but a backfill stops no nightly run', async () => {
    const { content, counts } = await datedTables();
    const on = days(tempDir());
    await killAfterRows(
      content,
      { ...on(9), args: ['--date', '2024-05-01'] },
      async () => (await counts())[0],
    );
    expectExit(await runDatax(content, on(2)));
    expectExit(await runDatax(content, { ...on(3), args: ['--resume'] }));
    expect(await counts()).toEqual([ROWS, ROWS]);
  });

  test('keeps out the next day while it is under way', async () => {
    const { content, counts } = await datedTables();
    const on = days(tempDir());
    startDatax(slowly(content), on(1));
    await eventually(async () => expect((await counts())[0]).toBeGreaterThan(0));
    expectExit(await runDatax(content, on(2)), 75);
  });

  test.each([
    ['memory', () => ({})],
    ['file', () => ({ transport: { channel: { class: 'file', file: { minimumRequiredSpace: 0 } } } })],
  ])('keeps the date that names its folder, on the %s channel', async (_, core) => {
    const out = tempDir();
    const writer = fileWriter(join(out, DAY), { writeMode: 'append' });
    const content = job({ reader: source(), writer, setting: { resume: true }, core: core() });
    const on = days(tempDir());
    const folder = join(out, '20240501');
    await killAfterRows(content, on(1), () => visibleIn(folder).length);
    expectExit(await runDatax(content, on(2)));
    expect(visibleIn(out)).toEqual(['20240501']);
    const copy = tempDir();
    expectExit(await runDatax(job({ reader: fileReader(folder), writer: fileWriter(copy) })));
    expect(textsIn(copy).join('').split('\n').sort()).toEqual(rows(0, ROWS).split('\n').sort());
  });

  test.each([
    [['--resume'], ['20240501', '20240503']],
    [[], ['20240502', '20240503']],
  ])('without checkpoints, is repeated with its date only under --resume: %j', async (args, filled) => {
    const out = tempDir();
    const content = job({ reader: source(), writer: fileWriter(join(out, DAY), { writeMode: 'truncate' }) });
    const on = days(tempDir());
    await killAfterRows(content, on(1), () => existsSync(join(out, '20240501')));
    expectExit(await runDatax(content, { ...on(2), args }));
    expectExit(await runDatax(content, { ...on(3), args: ['--resume'] }));
    expect(visibleIn(out).filter((day) => visibleIn(join(out, day)).length > 0)).toEqual(filled);
  });

  test("finishes a spool's file in the table where it began", async () => {
    const db = createSqliteDatabase();
    for (const day of [1, 2]) await db.run(`create table t_2024050${day} (id bigint, note text)`);
    const spool = folderWith({ 'a.csv': rows(0, ROWS) });
    const content = spoolJob(spool, db.writer({ table: `t_${DAY}` }), { commitCount: 50, batchSize: 50 });
    const on = days(tempDir());
    await killAfterRows(content, on(1), () => count(db, 't_20240501'));
    expectExit(await runDatax(content, on(2)));
    writeFileSync(join(spool, 'b.csv'), rows(0, 2));
    await eventually(async () => {
      expectExit(await runDatax(content, on(2)));
      expect(existsSync(join(spool, 'b.csv'))).toBe(false);
    });
    expect([await count(db, 't_20240501'), await count(db, 't_20240502')]).toEqual([ROWS, 2]);
  });

  describe.skipIf(!postgresql)('where no state folder lasts', () => {
    async function datedRows() {
      const db = await createPostgresqlDatabase(postgresql);
      await db.run(
        'create table s (id int primary key, day text)',
        `insert into s select n, '2024050' || (n % 2 + 1) from ${sequence(ROWS * 2)}`,
        'create table t (id int, day text)',
      );
      const reader = db.reader({ table: 's', where: `day = '${DAY}'` });
      const counts = async () =>
        (await db.query('select day, count(*), count(distinct id) from t group by day order by day')).map(
          String,
        );
      const content = job({ reader, writer: db.writer({ table: 't' }) });
      await killAfterRows(content, days()(1), () => count(db, 't'));
      return { content, counts };
    }

    test('is found in the target', async () => {
      const { content, counts } = await datedRows();
      expectRefused(await runDatax(content, days()(2)), 'is unfinished');
      expectExit(await runDatax(content, { ...days()(2), args: ['--resume'] }));
      expect(await counts()).toEqual([`20240501,${ROWS},${ROWS}`]);
    });

    test('is given up by --restart, and can still be finished by its date', async () => {
      const { content, counts } = await datedRows();
      const { report } = await runDatax(content, { ...days()(2), args: ['--restart'] });
      const [, flags] = /is given up. To finish it, give (.*)/.exec(report.warnings.join('\n'));
      expectExit(await runDatax(content, days()(3)));
      expectExit(await runDatax(content, { ...days()(3), args: flags.split(' ') }));
      expect(await counts()).toEqual([1, 2].map((day) => `2024050${day},${ROWS},${ROWS}`));
    });
  });
});
