// A job that asks for no checkpoints, stopped and run again.

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { fileReader, folderWith } from '../files/helpers.js';
import { accountWith, describeDatabases, fill, machine } from '../nightly/helpers.js';
import { job, tempDir } from '../support/datax.js';
import { describeEachServer } from '../support/mysql.js';
import { sampledOn } from '../support/sweep.js';
import {
  COLUMNS,
  describeServerTargets,
  expectExit,
  expectRefused,
  folderTarget,
  kill,
  paced,
  rows,
  sqliteTarget,
  tableTarget,
} from './helpers.js';
import { CONSENT, expectStopped, killOnceLoading, loading, SLOW, TOTAL } from './reruns.js';

function appendingTests(newTarget) {
  test('stops, says how many rows are committed, and is finished by --resume', async () => {
    const [target, here] = [await newTarget(), machine()];
    const content = loading(target.writer());
    const { stdout } = await killOnceLoading(here.start(content(SLOW)), target);
    expect(stdout.match(/Checkpoints are kept in the target/g)).toHaveLength(1);
    // The ledger is in the target, so another machine knows too.
    const { inTarget, stated } = await expectStopped(await machine().run(content()), target);
    expect(stated).toBe(inTarget);
    expect((await here.command('check', content())).stdout).toMatch(/^FAILED[^]*--resume/);
    expectExit(await here.run(content(), '--resume'));
    await target.expectAll(TOTAL);
    expectExit(await here.run(content()));
    expect(await target.ids()).toHaveLength(2 * TOTAL);
  });
}

describeServerTargets('a rerun of a job that appends', (newTarget, server) => {
  appendingTests(newTarget);

  test('stops though its preSql drops another schema', async () => {
    sampledOn(server, 'postgresql', 'mariadb');
    const [target, here] = [await newTarget(), machine()];
    const content = loading(target.writer({ preSql: [`drop schema if exists ${target.db.name}_other`] }));
    await killOnceLoading(here.start(content(SLOW)), target);
    await expectStopped(await here.run(content()), target);
    expectExit(await here.run(content(), '--resume'));
    await target.expectAll(TOTAL);
  });
});

describe('a rerun of a job that appends (SQLite)', () => {
  appendingTests(sqliteTarget);

  test.each([
    ['--restart', {}, ['--restart']],
    ['"resume": false', { resume: false }, []],
  ])('starts again with %s, and leaves no unfinished run', async (_, setting, args) => {
    const [target, here] = [await sqliteTarget(), machine()];
    const content = loading(target.writer());
    await killOnceLoading(here.start(content(SLOW)), target);
    const { length } = await target.ids();
    expectExit(await here.run(content(setting), ...args));
    expectExit(await here.run(content()));
    expect(await target.ids()).toHaveLength(length + 2 * TOTAL);
  });

  test('is not resumed into a target that has been emptied since', async () => {
    const [target, here] = [await sqliteTarget(), machine()];
    const content = loading(target.writer());
    await killOnceLoading(here.start(content(SLOW)), target);
    await target.db.run('delete from t');
    expectRefused(await here.run(content(), '--resume'), 'has been emptied since');
    expectExit(await here.run(content(), '--restart'));
    await target.expectAll(TOTAL);
  });

  test('stops though job.setting.delivery now keeps its checkpoints elsewhere', async () => {
    const [target, here] = [await sqliteTarget(), machine()];
    const content = loading(target.writer());
    await killOnceLoading(here.start(content(SLOW)), target);
    expectRefused(await here.run(content(CONSENT)), 'keeps its checkpoints in the target');
    expectExit(await here.run(content(), '--resume'));
    await target.expectAll(TOTAL);
  });

  test('is divided for all its channels, though only one can write', async () => {
    const target = await sqliteTarget();
    const reader = {
      name: 'streamreader',
      parameter: { sliceRecordCount: 2, column: [{ value: 0 }, { value: 'é😀 0' }] },
    };
    expectExit(
      await machine().run(job({ reader, writer: target.writer(), setting: { speed: { channel: 3 } } })),
    );
    expect(await target.ids()).toHaveLength(6);
  });

  test.each(['delete from log', 'delete from t where id < -7'])(
    'stops though its preSql is "%s", and with no state folder',
    async (sql) => {
      const [target, here] = [await sqliteTarget(), machine('/dev/null/state')];
      await target.db.run('create table log (v int)');
      const content = loading(target.writer({ preSql: [sql] }));
      await killOnceLoading(here.start(content(SLOW)), target);
      await expectStopped(await here.run(content()), target);
      expectExit(await here.run(content(), '--resume'));
      await target.expectAll(TOTAL);
    },
  );

  test('states the rows of all entries, but for one that would start again', async () => {
    const [first, cleared, last] = [await sqliteTarget(), await sqliteTarget(), await sqliteTarget()];
    const here = machine();
    const reader = fileReader(folderWith({ a: rows(0, 7) }), { column: COLUMNS });
    const content = loading(last.writer());
    const all = (setting) => {
      const whole = content({ ...setting, runAllContent: true });
      const writers = [first.writer(), cleared.writer({ preSql: ['delete from t'] })];
      whole.job.content.unshift(...writers.map((writer) => ({ reader, writer })));
      return whole;
    };
    await killOnceLoading(here.start(all(SLOW)), last);
    const { inTarget, stated } = await expectStopped(await here.run(all()), last);
    expect(stated).toBe(7 + inTarget);
    expectExit(await here.run(all(), '--resume'));
    await first.expectAll(7);
    await cleared.expectAll(7);
    await last.expectAll(TOTAL);
  });

  test('does not repeat an earlier entry, which may clear what the later one has written', async () => {
    const [target, here] = [await sqliteTarget(), machine()];
    await target.db.run('create table first (id bigint, note text)');
    const content = loading(target.writer());
    const clearing = target.writer({ table: 'first', preSql: ['delete from first', 'delete from t'] });
    const reader = fileReader(folderWith({ a: rows(0, 2) }), { column: COLUMNS });
    const both = (setting) => {
      const whole = content({ ...setting, runAllContent: true });
      whole.job.content.unshift({ reader, writer: clearing });
      return whole;
    };
    await killOnceLoading(here.start(both(SLOW)), target);
    await expectStopped(await here.run(both()), target);
    expectExit(await here.run(both(), '--resume'));
    await target.expectAll(TOTAL);
    expectExit(await here.run(both()));
    await target.expectAll(TOTAL);

    await target.db.run('delete from t');
    await killOnceLoading(here.start(both(SLOW)), target);
    expect((await machine().run(both(), '--resume')).stderr).toContain('has cleared its target again');
  });
});

describeDatabases('a rerun of a job that reads a database', (server) => {
  async function copying() {
    const [source, target] = [await server.database(), await sqliteTarget()];
    await source.run('create table s (id bigint, note varchar(100))');
    await fill(source, 's', 0, TOTAL, (id) => `${id}, 'é😀 ${id}'`);
    const content = (parameter, setting) =>
      job({ reader: source.reader(parameter), writer: target.writer(), setting });
    return { source, target, here: machine(), content };
  }

  test('commits a query without a key as it goes, and resumes it only while its first rows are the same', async () => {
    sampledOn(server, 'postgresql', 'sqlite');
    const { source, target, here, content } = await copying();
    const query = { querySql: 'select id, note from s order by id' };
    await killOnceLoading(here.start(content(query, SLOW)), target);
    const { inTarget } = await expectStopped(await here.run(content(query)), target);
    expect(inTarget).toBeLessThan(TOTAL);
    await source.run("update s set note = 'other' where id = 0");
    expectRefused(await here.run(content(query), '--resume'), 'no longer those that were committed');
    await source.run("update s set note = 'é😀 0' where id = 0");
    expectExit(await here.run(content(query), '--resume'));
    await target.expectAll(TOTAL);
  });

  test('resumes several queries by their counts, past filtered and dirty rows', async () => {
    sampledOn(server, 'postgresql');
    const { source, here } = await copying();
    const target = await tableTarget(await server.database());
    await source.run(
      "insert into s select id + 1, 'skip' from s where id % 3 = 0",
      "insert into s select id, 'bad' from s where id % 100 = 0 and note <> 'skip'",
    );
    await target.db.run(
      'drop table t',
      "create table t (id bigint, note varchar(100) check (note <> 'bad'))",
    );
    const querySql = [0, 1].map((rest) => `select id, note from s where id % 2 = ${rest} order by id, note`);
    const dirtyFile = join(tempDir(), 'dirty.jsonl');
    const content = (speed) => {
      const setting = { ...speed, dirtyFile, errorLimit: { record: TOTAL / 100 } };
      const whole = job({ reader: source.reader({ querySql }), writer: target.writer(), setting });
      whole.job.content[0].transformer = [
        { name: 'dx_filter', parameter: { columnIndex: 1, paras: ['=', 'skip'] } },
      ];
      return whole;
    };
    await killOnceLoading(here.start(content(paced(500, 2))), target);
    const { inTarget, stated } = await expectStopped(await here.run(content(paced(500, 2))), target);
    expect(stated).toBe(inTarget);
    await killOnceLoading(here.start(content(paced(500, 2)), '--resume'), target, inTarget);
    expectExit(await here.run(content({ speed: { channel: 2 } }), '--resume'));
    await target.expectAll(TOTAL);
    const dirty = readFileSync(dirtyFile, 'utf8').trim().split('\n');
    expect(new Set(dirty.map((line) => JSON.parse(line).values.id)).size).toBe(TOTAL / 100);
  });

  test.each(['memory', 'file'])('copies a table into itself once, through a %s channel', async (kind) => {
    sampledOn(server, 'postgresql');
    const [db, here] = [await server.database(), machine()];
    await db.run('create table t (id bigint primary key, note varchar(100))');
    await fill(db, 't', 0, TOTAL, (id) => `${20_000 + id}, 'a'`);
    // The copy of 20000 is 120000, and the copy of that would be a duplicate.
    const transformer = [{ name: 'dx_pad', parameter: { columnIndex: 0, paras: ['l', '6', '1'] } }];
    const content = (setting) => {
      const whole = job({ reader: db.reader({ table: 't' }), writer: db.writer({ table: 't' }), setting });
      whole.job.content[0].transformer = transformer;
      const file = { capacityBytes: 1 << 20, minimumRequiredSpace: 0 };
      return { ...whole, core: { transport: { channel: { class: kind, file } } } };
    };
    for (const args of [[], ['--resume']]) {
      const run = here.start(content(SLOW), ...args);
      await run.waitFor(/task\(s\) over/);
      // Any other job has committed by then.
      expect(await kill(run, 700)).toBe(true);
    }
    expectExit(await here.run(content(), '--resume'));
    const counts = await db.query('select count(*), min(id), max(id) from t');
    expect(counts[0].map(Number)).toEqual([2 * TOTAL, 20_000, 120_000 + TOTAL - 1]);
  });

  test('is not stopped by a job that reads other rows of the table', async () => {
    sampledOn(server, 'mariadb');
    const { target, here, content } = await copying();
    const [most, rest] = ['id >= 10', 'id < 10'].map((where) => ({ table: 's', where }));
    await killOnceLoading(here.start(content(most, SLOW)), target);
    expectExit(await here.run(content(rest)));
    await expectStopped(await here.run(content(most)), target);
    expectExit(await here.run(content(most), '--resume'));
    await target.expectAll(TOTAL);
  });
});

describeEachServer('a target that cannot keep checkpoints', (server) => {
  test.each([
    ['MyISAM', (db) => db.run('alter table t engine = MyISAM').then(() => ({}))],
    ['a view', (db) => db.run('create view v as select * from t').then(() => ({ table: 'v' }))],
    ['an account without CREATE', (db) => accountWith(server, db, 'insert')],
  ])('%s still loads, and a note stops the rerun', async (_, arrange) => {
    sampledOn(server, 'mariadb');
    const [target, here] = [await tableTarget(await server.database()), machine()];
    const content = loading(target.writer(await arrange(target.db)));
    const { stdout } = await killOnceLoading(here.start(content(SLOW)), target);
    expect(stdout).toMatch(/Checkpoints are kept in \/.*, since (\w is a view|cannot \w+ datax_progress)/);
    const { inTarget, stated } = await expectStopped(await here.run(content()), target, '"at-least-once"');
    expect(stated).toBeLessThanOrEqual(inTarget);
    expect((await here.run(content(), '--resume')).stderr).toContain('"at-least-once"');
    expectExit(await here.run(content(CONSENT), '--resume'));
    expect(new Set(await target.ids()).size).toBe(TOTAL);

    await target.db.run('delete from t');
    await killOnceLoading(here.start(content(SLOW)), target);
    await target.db.run('delete from t');
    expectExit(await here.run(content(), '--restart'));
    await target.expectAll(TOTAL);
    const homeless = await machine('/dev/null/state').run(content());
    expect([homeless.code, homeless.report.warnings.join()]).toEqual([
      0,
      expect.stringContaining('No checkpoints'),
    ]);
    expect(await target.db.query("show tables like 'datax%'")).toEqual([]);
  });
});

describeEachServer("an account that may not change the target's datax_progress", (server) => {
  test('still loads, under a note', async () => {
    sampledOn(server, 'mariadb');
    const target = await tableTarget(await server.database());
    expectExit(await machine().run(loading(target.writer())()));
    const result = await machine().run(
      loading(target.writer(await accountWith(server, target.db, 'insert')))(),
    );
    expectExit(result);
    expect(result.stdout).toContain('since cannot write datax_progress');
    expect(await target.ids()).toHaveLength(2 * TOTAL);
  });
});

describe('a job that simply starts again creates nothing in its target', () => {
  test.each([
    ['clears', { preSql: ['delete from t'] }],
    ['clears its own rows', { preSql: ['delete from main.t where id >= 0 and id < 5000'] }],
    ['upserts', { writeMode: 'replace' }],
  ])('one that %s', async (_, parameter) => {
    const [target, here] = [await sqliteTarget(), machine()];
    await target.db.run('drop table t', 'create table t (id integer primary key, note text)');
    const content = loading(target.writer(parameter));
    await killOnceLoading(here.start(content(SLOW)), target);
    expectExit(await here.run(content()));
    await target.expectAll(TOTAL);
    expect(await target.db.query('select name from sqlite_master')).toEqual([['t']]);
  });

  test('one that stages its files, unless a run with checkpoints has committed some', async () => {
    const [target, here] = [folderTarget(), machine()];
    const content = loading(target.writer());
    expectExit(await here.run(content()));
    expect(readdirSync(target.folder)).toHaveLength(1);
    await killOnceLoading(here.start(content(SLOW), '--resume'), target, TOTAL);
    expect((await here.run(content())).stderr).toContain('Run with --resume to finish it');
    expectExit(await here.run(content(), '--resume'));
    expect(await target.ids()).toHaveLength(2 * TOTAL);
  });
});
