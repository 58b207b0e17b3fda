import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { crashingAt, eventually, expectExit, kill, paced, visibleIn } from '../checkpoint/helpers.js';
import { fileWriter } from '../files/helpers.js';
import { copyJob, count, sequence, warnings } from '../support/copy.js';
import { job, runDatax, tempDir } from '../support/datax.js';
import { describeEachServer } from '../support/mysql.js';
import { describePostgresql } from '../support/postgresql.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { isFullRun, sampledOn, sweepSteps } from '../support/sweep.js';
import {
  accountWith,
  describeDatabases,
  describeServers,
  fill,
  following,
  linesOf,
  machine,
} from './helpers.js';

const at = (second) => `'2024-05-01 10:00:${String(second).padStart(2, '0')}'`;

/** The target has no key unless it upserts, so that a repeated row shows. */
async function setUp(server, { key = 'primary key', upserts = false, incremental } = {}) {
  const [db, to] = [await server.database(), await server.database()];
  const time = server.flavor === 'postgresql' ? 'timestamp' : 'datetime';
  await db.run(`create table src (id integer ${key}, changed ${time}, note varchar(20))`);
  await to.run(
    `create table dst (id integer ${upserts ? 'not null primary key' : ''}, changed ${time}, note varchar(20))`,
  );
  const here = machine();
  const content = ({ read, write, ...rest } = {}) =>
    copyJob(db, {
      to,
      read: { incremental: { ...following('changed', server), ...incremental }, ...read },
      write: { ...(upserts && { writeMode: 'update(id)' }), ...write },
      ...rest,
    });
  return {
    ...{ db, to, here, content },
    add: (id, second, note = 'a') => db.run(`insert into src values (${id}, ${at(second)}, '${note}')`),
    async expectRun(written, options, ...args) {
      const result = await here.run(content(options), ...args);
      expectExit(result);
      expect(result.report.recordsWritten).toBe(written);
      return result;
    },
    async expectSame() {
      expect(await linesOf(to, 'select * from dst')).toEqual(await linesOf(db, 'select * from src'));
    },
  };
}

const WRITERS = [
  ['a key', {}],
  ['no key', { key: '' }],
  ['an upsert', { upserts: true }],
];

describeDatabases('an incremental job', (server) => {
  test.each(WRITERS)('delivers rows that tie with the mark once, with %s', async (_, options) => {
    const { add, expectRun, expectSame, here, content } = await setUp(server, options);
    for (const [id, second] of [
      [50, 1],
      [51, 2],
      [52, 2],
    ])
      await add(id, second);
    await expectRun(3);
    await add(7, 2);
    await expectRun(1);
    await expectRun(0);
    expect((await here.command('status', content())).stdout).toContain(
      'src: changed = 2024-05-01 10:00:02, with 3 row(s)',
    );
    for (const [id, second] of [
      [3, 2],
      [60, 3],
      [1, 4],
    ])
      await add(id, second);
    await expectRun(3);
    await expectSame();
  });

  test('tells equal rows of a table without a key apart by their number', async () => {
    const { add, expectRun, expectSame } = await setUp(server, { key: '' });
    for (const written of [1, 1]) {
      await add(1, 1);
      await expectRun(written);
    }
    await add(1, 1);
    await add(2, 2);
    await expectRun(2);
    await expectSame();
  });

  test.each([
    [true, 1],
    [false, 0],
  ])('reads a row again that changes at the mark, if the writer upserts (%s)', async (upserts, written) => {
    const { db, add, expectRun } = await setUp(server, { upserts });
    await add(1, 1);
    await expectRun(1);
    await db.run("update src set note = 'b'");
    await expectRun(written);
  });

  test('delivers each row once through a failed run and a kill', async () => {
    sampledOn(server, 'mariadb', 'postgresql');
    const { db, to, add, here, content, expectRun, expectSame } = await setUp(server);
    const row = (id) => [id, at(Math.floor(id / 500)), "'a'"];
    await fill(db, 'src', 0, 700, row);
    await expectRun(700);
    await fill(db, 'src', 700, 6200, row);
    const options = { read: { autoPk: true } };
    const started = here.start(content({ ...options, setting: paced(2000, 2) }));
    await eventually(async () => expect(await count(to)).toBeGreaterThan(700));
    expect(await kill(started)).toBe(true);
    expect((await here.command('status', content())).stdout).toContain('changed = 2024-05-01 10:00:01');

    await add(-1, 12);
    await fill(db, 'src', 6200, 7100, row);
    expectExit(await here.run(content({ setting: { minRecords: 100_000 } })), 1);
    expect((await here.command('status', content())).stdout).toContain('changed = 2024-05-01 10:00:01');
    await add(-2, 14);
    await add(-3, 15);
    await expectRun(2);
    await expectSame();
    await expectRun(0);
  });

  test('starts at start, and starts again after --reset-mark', async () => {
    const { add, expectRun, here, content } = await setUp(server, {
      incremental: { start: '2024-05-01 10:00:02' },
    });
    for (const id of [1, 2, 3]) await add(id, id);
    expect((await here.command('status', content())).stdout).toContain('No mark is stored');
    await expectRun(2);
    await expectRun(2, {}, '--reset-mark');
    await expectRun(0);
  });

  test('takes a start with a T for the same time', async () => {
    const { add, expectRun } = await setUp(server, { incremental: { start: '2024-05-01T10:00:02' } });
    for (const second of [1, 2, 3]) await add(second, second);
    await expectRun(2);
  });

  test('looks back for late commits, into an upserting writer only', async () => {
    const { to, add, expectRun, expectSame, here, content } = await setUp(server, {
      upserts: true,
      incremental: { lookback: 5 },
    });
    await add(1, 10);
    await add(2, 30);
    await expectRun(2);
    await add(3, 25);
    await expectRun(2);
    await expectSame();
    const refused = await here.run(content({ write: { writeMode: 'insert', preSql: ['delete from dst'] } }));
    expect(refused.stderr).toContain('incremental.lookback reads rows of earlier runs again');
    expect(await count(to)).toBe(3);
  });

  test('follows a key beyond 2^53, for each of many tables', async () => {
    const [db, to, here] = [await server.database(), await server.database(), machine()];
    const content = copyJob(db, {
      to,
      read: { table: 't*', incremental: following('id', server) },
      write: { table: '@table', createTable: true },
    });
    await db.run('create table t1 (id bigint primary key)', 'insert into t1 values (9007199254740992)');
    expectExit(await here.run(content));
    await db.run(
      'insert into t1 values (9007199254740993)',
      'create table t2 (id bigint primary key)',
      'insert into t2 values (5)',
    );
    expect((await here.run(content)).report.recordsWritten).toBe(2);
    expect(await linesOf(to, 'select id from t1 union all select id from t2')).toEqual([
      '5',
      '9007199254740992',
      '9007199254740993',
    ]);
  });

  test('refuses a column or start that cannot be compared', async () => {
    const { db, here, content } = await setUp(server);
    const failure = async (read) => (await here.run(content({ read }))).stderr;
    await db.run(
      `create table raw (id integer, changed ${server.flavor === 'postgresql' ? 'bytea' : 'blob'}, note text)`,
    );
    expect(await failure({ table: 'raw' })).toContain('It must hold integers');
    expect(await failure({ incremental: { column: 'nope' } })).toContain(
      'incremental.column "nope" is not a column of src',
    );
    expect(await failure({ incremental: { column: 'id', start: '1 or 1=1' } })).toContain(
      'start must be a number',
    );
    expect(await failure({ incremental: { column: 'changed', start: 'yesterday' } })).toContain(
      'start must be like 2025-01-31',
    );
  });
});

describeDatabases('the column of an incremental job', (server) => {
  test.each(WRITERS)('may lie in the future without hiding later rows, with %s', async (_, options) => {
    const { db, add, expectRun, expectSame } = await setUp(server, options);
    await add(1, 1);
    await db.run("insert into src values (2, '2099-01-01 00:00:00', 'a')");
    await expectRun(2);
    await add(3, 1);
    await add(4, 2);
    await db.run("insert into src values (5, current_timestamp, 'a'), (6, '2098-01-01 00:00:00', 'a')");
    await expectRun(4);
    await expectRun(0);
    await expectSame();
    await db.run('delete from src where id in (2, 6)', "insert into src values (7, current_timestamp, 'a')");
    await expectRun(1);
    await expectRun(0);
  });

  test('may not hold NULL, unless where leaves such rows out', async () => {
    const { db, add, expectRun, here, content } = await setUp(server);
    await add(1, 1);
    await db.run("insert into src values (2, null, 'a')");
    for (const result of [await here.run(content()), await here.command('check', content())]) {
      expectExit(result, 1);
      expect(result.output).toContain('holds NULL, and such rows would never be read');
    }
    await expectRun(1, { read: { where: 'changed is not null' } });
  });

  test.each([
    [['2020-05-01T12:00:00+02:00', '2020-05-01T11:00:00+00:00'], /does not sort .* holds both/],
    [['2020-05-01T12:00:00', '2020-05-01 13:00:00'], /does not sort .* holds both/],
    [['9', '10'], /1 new row.* sort before its mark/],
    [['2020-05-01T12:00:00+08:00', '2099-01-01T00:00:00+08:00', '2020-05-01T12:00:01.5+08:00']],
    [['01ARZ3', '01ARZ4']],
  ])('of text delivers %j, or stops the job', async (values, reason) => {
    const [db, here] = [await server.database(), machine()];
    await db.run('create table src (v varchar(40))', 'create table dst (v varchar(40))');
    const content = copyJob(db, { read: { incremental: following('v', server) } });
    for (const value of values) {
      await db.run(`insert into src values ('${value}')`);
      const result = await here.run(content);
      const fails = reason !== undefined && value === values.at(-1);
      expectExit(result, fails ? 1 : 0);
      expect(result.stderr).toMatch(fails ? reason : /^$/);
    }
    expect(await count(db)).toBe(values.length - (reason ? 1 : 0));
  });
});

describeServers('a transaction that commits late', (server) => {
  async function setUpSeeing(options, column) {
    const made = await setUp(server, options);
    const login = server.flavor === 'postgresql' ? {} : await accountWith(server, made.db, 'process');
    const job = { read: { ...login, incremental: { column } } };
    /** Opens a transaction that has added a row, and gives the function that commits it. */
    const addLate = async (id, second) => {
      const other = await made.db.connect();
      await other.run('begin', `insert into src values (${id}, ${at(second)}, 'a')`);
      return () => other.run('commit');
    };
    return { ...made, job, addLate };
  }

  test.each([['a key of its own', {}, 'id'], ...WRITERS.map((writer) => [...writer, 'changed'])])(
    'has its rows delivered once, with %s',
    async (name, options, column) => {
      if (name !== 'a key') sampledOn(server, 'postgresql');
      const { add, addLate, job, expectRun, expectSame } = await setUpSeeing(options, column);
      const commitFirst = await addLate(1, 1);
      await add(2, 2);
      await expectRun(1, job);
      const commitThird = await addLate(3, 3);
      await add(4, 4);
      await commitFirst();
      await expectRun(2, job);
      await commitThird();
      await add(5, 4);
      await expectRun(2, job);
      const commitSixth = await addLate(6, 5);
      await add(7, 6);
      await expectRun(1, job);
      await commitSixth();
      await expectRun(1, job);
      await expectRun(0, job);
      await expectSame();
    },
  );

  test('is waited for before a snapshot, if the rows are too many to remember', async () => {
    sampledOn(server, 'postgresql');
    const { db, to, addLate, job, here, content } = await setUpSeeing({}, 'id');
    const commit = await addLate(0, 1);
    await db.run(`insert into src select n, ${at(2)}, 'a' from ${sequence(100_001)}`);
    const running = here.start(content({ read: { ...job.read, consistentSnapshot: true } }));
    await running.waitFor(/Waiting for open transactions/);
    await commit();
    expectExit(await running.finished);
    expect(await count(to)).toBe(100_002);
  });
});

describePostgresql('a transaction that has not written yet', (server) => {
  test('has its row delivered, which bears the time of its start', async () => {
    const { db, expectRun } = await setUp(server);
    const other = await db.connect();
    await other.run('begin', 'select 1');
    await db.run("insert into src values (2, now(), 'a')");
    await expectRun(1);
    await other.run("insert into src values (1, now(), 'a')", 'commit');
    await expectRun(1);
  });
});

describeEachServer('an account that cannot see open transactions', (server) => {
  test('needs a lookback', async () => {
    const { here, content } = await setUp(server, { incremental: { lookback: undefined } });
    for (const result of [await here.run(content()), await here.command('check', content())]) {
      expectExit(result, 1);
      expect(result.output).toMatch(/Grant it PROCESS.*incremental.lookback/);
    }
  });
});

test("SQLite's instants are followed within one second", async () => {
  const [db, here] = [createSqliteDatabase(), machine()];
  await db.run('create table src (at timestamptz)', 'create table dst (at timestamptz)');
  for (const second of ['00', '00.25', '00.5', '01']) {
    await db.run(`insert into src values ('2024-05-01 10:00:${second}Z')`);
    const { report, output } = await here.run(copyJob(db, { read: { incremental: { column: 'at' } } }));
    expect(report.recordsWritten, output).toBe(1);
  }
});

const sqlite = { flavor: 'sqlite', database: () => createSqliteDatabase() };

test('a mark holds for its column and filter, but not for the list of columns', async () => {
  const { add, expectRun, here, content } = await setUp(sqlite);
  await add(1, 1);
  await expectRun(1);
  for (const [read, part] of [
    [{ where: 'id > 0' }, 'where'],
    [{ incremental: { column: 'id' } }, 'incremental'],
  ])
    expect((await here.run(content({ read }))).stderr).toContain(
      `differed in the reader's ${part}. Give this job its own job.name`,
    );
  await add(2, 1);
  await expectRun(1, { read: { column: ['id', 'changed'] }, write: { column: ['id', 'changed'] } });
});

test('the mark is in the target, so a job goes on from it with any state folder or none', async () => {
  const { to, add, expectRun, content, here } = await setUp(sqlite);
  const expectElsewhere = async (run, written) => {
    const result = await run;
    expectExit(result);
    expect(result.report.recordsWritten).toBe(written);
  };
  const other = machine();
  await add(1, 1);
  await expectRun(1);
  await add(2, 2);
  await expectElsewhere(other.run(content()), 1);
  await add(3, 3);
  await expectElsewhere(runDatax(content(), { env: { DATAX_STATE_DIR: '/dev/null/state' } }), 1);
  await expectRun(0);
  expect(await count(to)).toBe(3);
  expect((await machine().command('preview', content())).stdout).toContain('0 row(s) shown');

  // A reset on one machine holds on the other, whose copy of the mark is older.
  await to.run('delete from dst');
  await expectElsewhere(here.run(content(), '--reset-mark'), 3);
  await expectElsewhere(other.run(content()), 0);
});

describeDatabases('a source that is behind its mark', (server) => {
  test.each(['id', 'changed'])(
    'in %s fails if it has new rows, and not if it has only lost some',
    async (column) => {
      const { db, add, expectRun, here, content } = await setUp(server, { incremental: { column } });
      for (const id of [1, 2, 3]) await add(id, id);
      await expectRun(3);
      await db.run('delete from src where id = 3');
      expect(warnings(await expectRun(0))).toContain('below its mark');
      await db.run('delete from src');
      await expectRun(0);
      await add(1, 1, 'other');
      const { code, stderr } = await here.run(content());
      expect([code, stderr]).toEqual([
        1,
        expect.stringContaining('refilled or restored, run with --reset-mark'),
      ]);
      await expectRun(1, {}, '--reset-mark');
    },
  );
});

test('more than 100,000 rows at the mark are refused, unless the writer upserts', async () => {
  const { db, to, here, content, expectRun } = await setUp(sqlite, { upserts: true });
  await db.run(`insert into src select n, ${at(1)}, 'a' from ${sequence(100_001)}`);
  expect((await here.run(content({ write: { writeMode: 'insert' } }))).stderr).toContain(
    'more than the limit of 100000 rows of src',
  );
  expect(await count(to)).toBe(0);
  await expectRun(100_001);
  // Each pass over these rows takes seconds.
  if (!isFullRun) return;
  await db.run(`insert into src values (0, ${at(1)}, 'a')`);
  expectExit(await here.command('preview', content()));
  await expectRun(100_002);
});

test('a named job writes each day to its own folder, and finishes one day before the next', async () => {
  const { db, add, here } = await setUp(sqlite);
  const out = tempDir();
  const content = (setting) => {
    const reader = db.reader({ table: 'src', column: ['id'], incremental: { column: 'changed' } });
    const made = job({ reader, writer: fileWriter(join(out, '${day}'), { writeMode: 'truncate' }), setting });
    return { job: { ...made.job, name: 'daily' } };
  };
  const run = (day, setting) => here.run(content(setting), '-p', `-Dday=${day}`);
  const idsOf = (day) =>
    visibleIn(join(out, day))
      .map((name) => readFileSync(join(out, day, name), 'utf8'))
      .join('');
  await add(1, 1);
  expectExit(await run('mon'));
  await add(2, 1);
  expectExit(await run('tue', { minRecords: 9 }), 1);
  expect((await run('wed')).stderr).toContain('is unfinished, and wrote to another target');
  expectExit(await run('tue'));
  await add(3, 2);
  expectExit(await run('wed'));
  expect(readdirSync(out).sort().map(idsOf)).toEqual(['1\n', '2\n', '3\n']);
});

test('a file channel carries an incremental job', async () => {
  const { add, expectRun, expectSame } = await setUp(sqlite);
  for (const [id, second] of [
    [5, 1],
    [2, 1],
    [3, 2],
  ]) {
    await add(id, second);
    await expectRun(1, { core: { transport: { channel: { class: 'file' } } } });
  }
  await expectRun(0, { core: { transport: { channel: { class: 'file' } } } });
  await expectSame();
});

describePostgresql('an incremental job on PostgreSQL', (server) => {
  test('delivers each row once, wherever it is killed', async () => {
    const { add, here, content, expectRun, expectSame } = await setUp(server);
    await add(0, 0);
    await expectRun(1);
    const steps = await sweepSteps({ every: 4 }, async (step, round) => {
      await add(-round - 1, round);
      await add(round + 1, round + 1);
      const options = crashingAt(step, { DATAX_STATE_DIR: here.stateDir });
      const { signal } = await runDatax(content({ write: { urlOptions: 'sslmode=disable' } }), options);
      if (signal) expectExit(await here.run(content()));
      await expectSame();
      return signal === 'SIGKILL';
    });
    expect(steps).toBeGreaterThan(10);
  });

  test('follows instants through the hour that comes twice', async () => {
    const [db, here] = [await server.database(), machine()];
    await db.run('create table src (at timestamptz)', 'create table dst (at timestamptz)');
    for (const time of ['05:50:00.25', '06:10:00']) {
      await db.run(`insert into src values ('2024-11-03 ${time}+00')`);
      const { report, output } = await here.run(copyJob(db, { read: { incremental: { column: 'at' } } }));
      expect(report.recordsWritten, output).toBe(1);
    }
  });
});

describeEachServer('an incremental job on a TIMESTAMP', (server) => {
  // On the server's clocks, 05:50 UTC is 01:50, and 06:10 UTC is 01:10.
  test('keeps its mark in UTC, through the hour that comes twice', async () => {
    const [db, here] = [await server.database(), machine()];
    await db.run(
      "set time_zone = '+00:00'",
      'create table src (at timestamp(6) null, key (at))',
      'create table dst like src',
    );
    const content = copyJob(db, { read: { incremental: following('at', server) } });
    for (const time of ['05:50:00.000001', '05:50:00.000001', '06:10:00', '06:50:00.000001']) {
      await db.run(`insert into src values ('2024-11-03 ${time}')`);
      const { report, output } = await here.run(content);
      expect(report.recordsWritten, output).toBe(1);
    }
    expect((await here.command('status', content)).stdout).toContain('at = 2024-11-03 06:50:00.000001 UTC');
    expect(await linesOf(db, 'select * from dst')).toEqual(await linesOf(db, 'select * from src'));
  });
});

test("a list of targets is refused, since one table's rows would go into another's", async () => {
  const [db, to] = [createSqliteDatabase(), createSqliteDatabase()];
  for (const side of [db, to]) await side.run('create table a (v integer); create table b (v integer)');
  await db.run('insert into a values (1), (2)');
  const table = ['a', 'b'];
  const result = await machine().run(
    copyJob(db, { to, read: { table, incremental: { column: 'v' } }, write: { table } }),
  );
  expectExit(result, 1);
  expect(result.stderr).toContain('cannot write to a list of tables');
  expect(await count(to, 'b')).toBe(0);
});

describeServers('the mark of a table', (server) => {
  test('does not serve its namesake, to which session leads', async () => {
    const { db, to, add, expectRun, here, content } = await setUp(server);
    await add(1, 9);
    await expectRun(1);
    const [home, schema, use] =
      server.flavor === 'postgresql' ? [db, 'other', 'set search_path ='] : [to, to.name, 'use'];
    if (home === db) await db.run('create schema other');
    await home.run(`create table ${schema}.src as select * from ${home === db ? 'src' : 'dst'}`);
    const result = await here.run(content({ read: { session: [`${use} ${schema}`] } }));
    expectExit(result, 1);
    expect(result.stderr).toContain(`this run finds it in ${schema}`);
    await expectRun(0, { read: { session: ['set session transaction isolation level read committed'] } });
  });
});

describeDatabases('a join in table', (server) => {
  test('is refused by the check, which asks for a view', async () => {
    const { db, here, content } = await setUp(server);
    await db.run('create table other (id integer)');
    const read = { table: 'src join other on src.id = other.id', column: ['src.id', 'changed', 'note'] };
    expect((await here.run(content({ read }))).stderr).toMatch(/check: .*two columns named "id".*a view/);
  });
});
