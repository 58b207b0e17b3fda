import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { newChannel } from '../channel/helpers.js';
import { crashingAt, expectExit, range, spoolJob } from '../checkpoint/helpers.js';
import { fileReader, folderWith } from '../files/helpers.js';
import { describeDatabases, describeServers, fill, following, linesOf, machine } from '../nightly/helpers.js';
import { shellIn } from '../pipes/helpers.js';
import { copyJob, count, sequence, tables } from '../support/copy.js';
import { job, runDatax, tempDir } from '../support/datax.js';
import { describePostgresql } from '../support/postgresql.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { sampledOn, sweepSteps } from '../support/sweep.js';
import {
  ANY_SHARE,
  databases,
  enforcing,
  expectFailure,
  idsIn,
  MIRROR,
  mirror,
  mirrored,
} from './helpers.js';

const COLUMNS = 'id integer primary key, note varchar(40)';
const counts = (changes) => [{ target: 'dst', deleted: 0, marked: 0, unmarked: 0, ...changes }];

/** Both tables have the ids from 0 up to `rows`. */
async function equalTables(db, rows, moreColumns = '') {
  await tables(db, COLUMNS, undefined, COLUMNS + moreColumns);
  await fill(db, 'src', 0, rows, (id) => [id, `'note ${id}'`]);
  await db.run('insert into dst (id, note) select * from src');
  return db;
}

describeDatabases('deleteMissing', (server) => {
  test('removes the rows that the source has lost, before the job is verified', async () => {
    const db = await equalTables(await server.database(), 12_000);
    const options = { write: MIRROR, setting: { verify: 'checksum' }, read: { autoPk: true }, channel: 2 };
    expect(await mirrored(db, options)).toEqual(counts());
    await db.run('delete from src where id % 11 = 0', "insert into src values (-5, 'new')");
    const metrics = join(tempDir(), 'job.prom');
    const { report, output } = await mirror(db, { ...options, args: ['--metrics-file', metrics] });
    expect(report.mirrored, output).toEqual(counts({ deleted: 1091 }));
    expect(output).toMatch(/Mirrored +1,091 deleted/);
    expect(readFileSync(metrics, 'utf8')).toContain('datax_last_run_records_deleted{name="job"} 1091');
    expect(await linesOf(db, 'select * from dst')).toEqual(await linesOf(db, 'select * from src'));
  });

  test('makes an incremental job a mirror, also of rows before its start', async () => {
    const db = await equalTables(await server.database(), 100);
    const { run } = machine();
    const read = { incremental: { ...following('id', server), start: '50' } };
    const nightly = copyJob(db, { read, write: MIRROR, setting: { verify: 'checksum' } });
    expectExit(await run(nightly));
    await db.run('delete from src where id in (7, 70)');
    const { report, output } = await run(nightly);
    expect([report.error, report.mirrored], output).toEqual([null, counts({ deleted: 2 })]);
    expect(await idsIn(db)).toEqual(await idsIn(db, 'src'));
  });

  test.each([
    ['boolean', 'gone', 'gone is null'],
    ['integer not null default 0', 'gone = 1', 'gone = 0'],
    ['timestamp null', 'gone is not null', 'gone is null'],
  ])('marks rows in a column of %s, and unmarks one that comes back', async (type, isMarked, isLive) => {
    const db = await equalTables(await server.database(), 10, `, gone ${type}`);
    const options = { write: { markDeleted: 'gone' }, setting: { verify: 'checksum' } };
    await db.run('delete from src where id in (3, 4)');
    expect(await mirrored(db, options)).toEqual(counts({ marked: 2 }));
    expect(await idsIn(db, 'dst', isMarked)).toEqual([3, 4]);
    await db.run("insert into src values (4, 'back')");
    expect(await mirrored(db, options)).toEqual(counts({ unmarked: 1 }));
    expect(await idsIn(db, 'dst', isMarked)).toEqual([3]);
    expect(await idsIn(db, 'dst', isLive)).toEqual(await idsIn(db, 'src'));
  });

  test('keeps the row whose new version the target refuses', async () => {
    const db = await server.database();
    await tables(db, COLUMNS, "(1, 'bad'), (2, 'fine')", `${COLUMNS}, check (note <> 'bad')`);
    await db.run("insert into dst values (1, 'old'), (3, 'gone')");
    expect(await mirrored(db, { setting: { errorLimit: { record: 1 } } })).toEqual(counts({ deleted: 1 }));
    expect(await linesOf(db, 'select * from dst')).toEqual(['1 old', '2 fine']);
  });

  test('removes children before parents, also within a table, and never by a cascade', async () => {
    const [db, to] = [await server.database(), await server.database()];
    const refers = (column, table) => `${column} integer, foreign key (${column}) references ${table} (id)`;
    await db.run(
      'create table a_team (id integer primary key)',
      'create table b_staff (id integer primary key, team integer, boss integer)',
      'insert into a_team values (1), (2), (3)',
      'insert into b_staff values (1, 1, 1), (2, 2, 1), (3, 2, 2), (4, 2, 3), (5, 2, 4)',
    );
    await to.run(
      'create table a_team (id integer primary key)',
      `create table b_staff (id integer primary key, team integer, boss integer,
        foreign key (team) references a_team (id) on delete cascade, foreign key (boss) references b_staff (id))`,
      `create table notes (id integer primary key, ${refers('team', 'a_team')} on delete cascade)`,
    );
    const options = { to, read: { table: '*' }, write: { table: '@table', ...enforcing(server) } };
    await mirrored(db, options);
    await to.run('insert into notes values (1, 3)');

    await db.run('delete from b_staff where id > 1', 'delete from a_team where id > 1');
    const refused = await mirror(db, options);
    expectFailure(refused, 'MIRROR', /rows of notes still refer to the row with id = 3 .*ON DELETE CASCADE/);
    expect([await count(to, 'a_team'), await count(to, 'b_staff'), await count(to, 'notes')]).toEqual([
      3, 5, 1,
    ]);

    await to.run('delete from notes');
    const changes = await mirrored(db, options);
    expect(changes.map(({ deleted }) => deleted)).toEqual([2, 4]);
    expect([await idsIn(to, 'a_team'), await idsIn(to, 'b_staff')]).toEqual([[1], [1]]);
  });

  test('frees the unique value that a new row has taken over, and waits for rows that the load moves', async () => {
    const [db, to] = [await server.database(), await server.database()];
    for (const one of [db, to])
      await one.run(
        'create table users (id integer primary key, mail varchar(9) unique)',
        'create table orders (id integer primary key, buyer integer, foreign key (buyer) references users (id))',
        "insert into users values (1, 'a'), (2, 'b'), (3, 'c')",
        'insert into orders values (1, 1), (2, 2)',
      );
    const options = { to, read: { table: '*' }, write: { table: '@table', ...enforcing(server) } };
    await db.run('delete from orders where id = 2', "update users set id = 4 where mail = 'b'");
    expectFailure(
      await mirror(db, { ...options, setting: { minRecords: 5, errorLimit: { record: 1 } } }),
      'MIN_RECORDS',
      /fewer/,
    );
    expect(await idsIn(to, 'users')).toEqual([1, 2, 3]);
    expect((await mirrored(db, options)).map(({ deleted }) => deleted)).toEqual([1, 1]);
    await db.run('update orders set buyer = 3', 'delete from users where id = 1');
    await mirrored(db, options);
    expect(await linesOf(to, 'select * from users')).toEqual(['3 c', '4 b']);
  });

  test('says so when a trigger keeps a row', async () => {
    sampledOn(server, 'postgresql', 'sqlite', 'mariadb');
    const db = await equalTables(await server.database(), 3);
    const trigger = 'create trigger keep before delete on dst for each row';
    await db.run(
      ...({
        postgresql: [
          'create function keep() returns trigger as $$ begin return null; end $$ language plpgsql',
          `${trigger} execute function keep()`,
        ],
        sqlite: [`${trigger} begin select raise(ignore); end`],
      }[server.flavor] ?? [`${trigger} signal sqlstate '45000' set message_text = 'a trigger says no'`]),
      'delete from src where id = 1',
    );
    expectFailure(await mirror(db), 'MIRROR', /rows of dst cannot be removed: a trigger.*No row was removed/);
  });

  test.each([true, 'full'])('createTable %s makes the column of marks', async (createTable) => {
    const db = await server.database();
    await db.run(`create table src (${COLUMNS})`, "insert into src values (1, 'a'), (2, 'b')");
    const options = { write: { createTable, markDeleted: 'deleted_at' } };
    await mirrored(db, options);
    await db.run('delete from src where id = 2');
    await mirrored(db, options);
    expect(await idsIn(db, 'dst', 'deleted_at is not null')).toEqual([2]);
  });
});

const { mariadb, ...kinds } = databases();
test.skipIf(!mariadb).each(Object.keys(kinds))(
  "a mark in %s comes and goes without changing the source's time in a column that has ON UPDATE",
  async (kind) => {
    const [db, to] = [await mariadb(), await kinds[kind]()];
    const insert = (id) => `insert into src values (${id}, '2020-01-02 03:04:05')`;
    await db.run('create table src (id int primary key, at datetime on update now())', insert(1), insert(2));
    const options = { to, write: { createTable: 'full', markDeleted: 'deleted_at' } };
    await mirrored(db, options);
    for (const [change, changes] of [
      ['delete from src where id = 2', { marked: 1 }],
      [insert(2), { unmarked: 1 }],
    ]) {
      await db.run(change);
      expect(await mirrored(db, options)).toEqual(counts(changes));
      expect(await idsIn(to, 'dst', "at = '2020-01-02 03:04:05'")).toEqual([1, 2]);
    }
  },
);

describePostgresql('a mirror of a busy source', (server) => {
  test('under consistentSnapshot goes by the moment of the load, so that it can be verified', async () => {
    const db = await equalTables(await server.database(), 20);
    await db.run(
      'delete from src where id = 3',
      'create function meanwhile() returns trigger as $$ begin delete from src where id = 4; return null; end $$ language plpgsql',
      'create trigger meanwhile after insert on dst execute function meanwhile()',
    );
    const options = { read: { consistentSnapshot: true }, setting: { verify: 'checksum' }, channel: 2 };
    expect(await mirrored(db, options)).toEqual(counts({ deleted: 1 }));
    expect([await idsIn(db, 'src', 'id = 4'), await idsIn(db, 'dst', 'id in (3, 4)')]).toEqual([[], [4]]);
  });

  test('reads a large table in ranges of its key, but not of a column that may change', async () => {
    const db = await server.database();
    await tables(
      db,
      'id integer primary key, state integer',
      'select n, n % 7 from generate_series(1, 120000) n',
    );
    await db.run('insert into dst select * from src', 'delete from src where id % 5000 = 0', 'analyze src');
    const run = (splitPk) =>
      mirror(db, {
        read: { splitPk, incremental: { column: 'id', start: '200000' } },
        channel: 3,
        args: ['--loglevel', 'debug'],
      });
    const keyQueries = ({ output }) =>
      output.match(/postgresqlreader - Task \d+ runs: SELECT "id"\s+FROM "src"/g).length;
    const divided = await run('id');
    expect([divided.report.mirrored, keyQueries(divided)]).toEqual([counts({ deleted: 24 }), 6]);
    expect(keyQueries(await run('state'))).toBe(1);
  });
});

describeServers('a killed mirror', (server) => {
  test('has removed all its rows or none, and the next run finishes it', async () => {
    sampledOn(server, 'mariadb');
    const db = await equalTables(await server.database(), 2400);
    await db.run('create table whole as select * from src', 'delete from src where id % 2 = 0');
    const nightly = copyJob(db, { read: { incremental: following('id', server) }, write: ANY_SHARE });
    const left = new Set();
    await sweepSteps({ every: 3, first: 1 }, async (step) => {
      await db.run(
        'delete from dst',
        'insert into dst select * from whole',
        'drop table if exists datax_progress',
      );
      const env = { DATAX_STATE_DIR: tempDir() };
      const { code } = await runDatax(nightly, crashingAt(step, env));
      left.add(await count(db));
      if (code !== 0) expectExit(await runDatax(nightly, { env }));
      expect(await idsIn(db)).toEqual(await idsIn(db, 'src'));
      return code !== 0;
    });
    expect([...left].sort()).toEqual([1200, 2400]);
  });
});

test('more than a tenth is refused, in any of the tables, until the job allows it', async () => {
  const [db, to] = [createSqliteDatabase(), createSqliteDatabase()];
  for (const name of ['a', 'b']) {
    await db.run(`create table ${name} (${COLUMNS})`);
    await fill(db, name, 0, 100, (id) => [id, "'x'"]);
  }
  const { run } = machine();
  const nightly = (write) =>
    copyJob(db, {
      to,
      read: { table: '*', incremental: { column: 'id' } },
      write: { table: '@table', createTable: true, ...MIRROR, ...write },
    });
  expectExit(await run(nightly()));
  await db.run('delete from a where id < 10', 'delete from b where id < 11');
  const refused = await run(nightly());
  expectFailure(
    refused,
    'MIRROR',
    /lacks 11 of the job's 100 row\(s\) in "?b"? \(id = 0, 1, 2, 3, 4, …\).* of 0.11 /,
  );
  expect([await count(to, 'a'), await count(to, 'b')]).toEqual([100, 100]);
  expectExit(await run(nightly({ maxDeleteShare: 0.11 })));
  expect([await count(to, 'a'), await count(to, 'b')]).toEqual([90, 89]);
});

test('a table that gains a column, one that refers to itself and one that is no mirror share a job', async () => {
  const [db, to] = [createSqliteDatabase(), createSqliteDatabase()];
  const staff = 'id integer primary key, mail text unique, boss integer references staff (id)';
  await db.run(
    `create table staff (${staff}); insert into staff values (1, 'a', 3), (3, 'b', null)`,
    "create table items (id integer primary key, added text); insert into items values (1, 'x')",
    'create table log (id integer primary key)',
  );
  await to.run(
    `create table staff (${staff}); insert into staff values (2, 'b', null)`,
    'create table items (id integer primary key, gone boolean); insert into items (id) values (1), (2)',
    'create table log (id integer primary key); insert into log values (1)',
  );
  const own = {
    staff: { deleteMissing: true, maxDeleteShare: 1 },
    items: { deleteMissing: true, markDeleted: 'gone', maxDeleteShare: 0.5 },
  };
  const write = {
    table: '@table',
    deleteMissing: false,
    maxDeleteShare: 0,
    tables: own,
    onSchemaChange: 'evolve',
    urlOptions: 'foreign_keys=true',
  };
  await mirrored(db, { to, read: { table: '*' }, write });
  expect(await idsIn(to, 'staff')).toEqual([1, 3]);
  expect(await linesOf(to, 'select id, added, gone from items')).toEqual(['1 x ', '2  1']);
  expect(await idsIn(to, 'log')).toEqual([1]);
});

test('a job with a file channel is a mirror too', async () => {
  const db = await equalTables(createSqliteDatabase(), 20);
  await db.run('delete from src where id = 3');
  const { report, output } = await runDatax(newChannel().on(copyJob(db, { write: MIRROR })));
  expect(report.mirrored, output).toEqual(counts({ deleted: 1 }));
});

test('a run that only delivers a backlog still finds the keys of its source', async () => {
  const db = await equalTables(createSqliteDatabase(), 20);
  await db.run(
    'delete from src where id = 3',
    "create trigger shut before insert on dst begin select raise(abort, 'shut'); end",
  );
  const setting = { allowEmptySource: true, errorLimit: { record: 0 } };
  const content = newChannel().on(copyJob(db, { write: ANY_SHARE, setting }));
  expect((await runDatax(content)).output).toContain('keeps a backlog of 19 row(s)');
  await db.run('drop trigger shut');
  const { report, output } = await runDatax(content);
  expect(report.mirrored, output).toEqual(counts({ deleted: 1 }));
});

test('an empty source removes nothing unless the job allows it', async () => {
  const db = await equalTables(createSqliteDatabase(), 5);
  await db.run('delete from src');
  expectFailure(await mirror(db), 'MIRROR', /The source is empty.*allowEmptySource/);
  expect(await count(db)).toBe(5);
  expect(await mirrored(db, { setting: { allowEmptySource: true } })).toEqual(counts({ deleted: 5 }));
});

test('differences beyond its memory are found exactly', async () => {
  const db = createSqliteDatabase();
  await tables(db, 'id integer primary key', `select n from ${sequence(150_000)}`);
  await db.run('insert into dst select * from src', 'delete from src where id % 3 = 0 and id < 149999');
  const read = { incremental: { column: 'id', start: '149999' } };
  expect(await mirrored(db, { read })).toEqual(counts({ deleted: 49_999 }));
  expect(await idsIn(db)).toEqual(await idsIn(db, 'src'));
});

test('rows that reach the source during the run are neither missed later nor in the way', async () => {
  const db = await equalTables(createSqliteDatabase(), 20);
  await db.run(
    'delete from src where id = 3',
    "create trigger meanwhile after update on dst when new.id = 19 begin insert into src select 99, 'late' where not exists (select 1 from src where id = 99); end",
  );
  expect(await mirrored(db)).toEqual(counts({ deleted: 1 }));
  expect(await idsIn(db)).toEqual(range(0, 20).filter((id) => id !== 3));
  await mirrored(db);
  expect(await idsIn(db)).toEqual(await idsIn(db, 'src'));
});

test('several tables into one keep the rows of all, and with their origin only their own', async () => {
  const db = createSqliteDatabase();
  await db.run(
    ...[0, 1].map((shard) => `create table t_${shard} (id integer primary key)`),
    'insert into t_0 values (1), (2); insert into t_1 values (3)',
    'create table dst (id integer primary key); insert into dst values (4)',
    "create table named (id integer, source_table text, primary key (id, source_table)); insert into named values (3, 't_0'), (3, 'other')",
  );
  await mirrored(db, { read: { table: 't_[0-1]' } });
  expect(await idsIn(db)).toEqual([1, 2, 3]);
  await mirrored(db, { read: { table: 't_*', column: ['*', { meta: 'table' }] }, write: { table: 'named' } });
  expect(await linesOf(db, 'select * from named')).toEqual(['1 t_0', '2 t_0', '3 other', '3 t_1']);
});

test('transformers: a changed key is compared as it is written, and a filtered row stays', async () => {
  const db = createSqliteDatabase();
  await tables(db, 'code text not null primary key, note text', "('1', 'a'), ('2', 'skip')");
  const run = (write, ...transformer) =>
    runDatax(
      job({
        reader: db.reader({ table: 'src' }),
        writer: db.writer({ table: 'dst', ...ANY_SHARE, ...write }),
        transformer,
      }),
    );
  const filter = { name: 'dx_filter', parameter: { columnIndex: 1, paras: ['=', 'skip'] } };
  const pad = { name: 'dx_pad', parameter: { columnIndex: 0, paras: ['l', '3', '0'] } };
  await db.run("insert into dst values ('2', 'old'), ('3', 'gone')");
  expectExit(await run({}, filter));
  expect(await linesOf(db, 'select * from dst')).toEqual(['1 a', '2 old']);
  expectExit(await run({}, pad));
  expect(await linesOf(db, 'select * from dst')).toEqual(['001 a', '002 skip']);
  expectFailure(await run({}, pad, filter), 'MIRROR', /transformers drop rows/);
  expectExit(await run({ deleteWhere: '1 = 1' }, pad, filter));
  expect(await linesOf(db, 'select * from dst')).toEqual(['001 a']);
});

test('a dirty line of a file protects its key, and one without a key stops all removal', async () => {
  const db = createSqliteDatabase();
  await db.run('create table dst (id integer primary key, amount integer)');
  const column = ['id', 'amount'].map((name, index) => ({ name, index, type: 'long' }));
  const load = async (text) => {
    await db.run('replace into dst values (1, 0), (2, 0), (3, 0)');
    const reader = fileReader(folderWith({ 'a.csv': text }), { column });
    const setting = { errorLimit: { record: 1 } };
    return runDatax(job({ reader, writer: db.writer({ table: 'dst', ...ANY_SHARE }), setting }));
  };
  expectExit(await load('001,5\n2,many\n'));
  expect(await linesOf(db, 'select * from dst')).toEqual(['1 5', '2 0']);
  for (const line of ['2x,5', '3']) {
    expectFailure(await load(`1,5\n${line}\n`), 'MIRROR', /1 dirty row\(s\) whose keys cannot be told/);
    expect(await idsIn(db)).toEqual([1, 2, 3]);
  }
  expectFailure(await load(''), 'MIRROR', /source is empty/);
});

test('datax copy --delete-missing upserts and mirrors, from a pipe too', async () => {
  const csv = (ids) => `id,note\n${ids.map((id) => `${id},x\n`).join('')}`;
  const { cwd, attempt } = shellIn({ 'a.csv': csv(range(0, 20)), 'b.csv': csv(range(1, 21)) });
  for (const name of ['a.csv', 'b.csv']) {
    const { code, stderr } = await attempt(
      `cat ${name} | datax copy - sqlite:a.db --format csv --table dst --key id --delete-missing`,
    );
    expect(code, stderr).toBe(0);
  }
  expect(await idsIn(createSqliteDatabase(join(cwd, 'a.db')))).toEqual(range(1, 21));
  const toFile = await attempt('datax copy a.csv c.csv --delete-missing');
  expect(toFile.stderr).toContain('--delete-missing does not apply to files');
});

test.each([
  ['no key', { write: { table: 'keyless' } }, /keyless has no unique key/],
  ['a list of targets', { read: { table: ['src', 'src'] }, write: { table: ['dst', 'keyless'] } }, /no list/],
  ['a mark that is no column', { write: { markDeleted: 'gone' } }, /ALTER TABLE "dst" ADD COLUMN "gone"/],
  ['a mark that is written', { write: { markDeleted: 'note' } }, /which the job also writes/],
  ['a mark of text', { read: { column: ['id'] }, write: { markDeleted: 'note' } }, /must be a boolean/],
  ['a mark alone', { write: { markDeleted: 'gone', deleteMissing: false } }, /no effect without/],
  [
    'a wrong deleteWhere',
    { write: { deleteWhere: 'nope = 1' } },
    /cannot remove rows of dst: no such column/,
  ],
  ['its own source', { read: { table: 'dst', column: ['id + 1', 'note'] } }, /the job reads dst/],
])('a job with %s is refused before it writes', async (_, options, message) => {
  const db = createSqliteDatabase();
  await tables(db, COLUMNS, "(1, 'a')");
  await db.run('create table keyless (id integer, note text)');
  const { report } = await mirror(db, options);
  expect(report.error?.message).toMatch(message);
  expect([await count(db), await count(db, 'keyless')]).toEqual([0, 0]);
});

test('a spool is refused', async () => {
  const db = createSqliteDatabase();
  await db.run(`create table dst (${COLUMNS})`);
  const result = await runDatax(spoolJob(tempDir(), db.writer({ table: 'dst', ...MIRROR })));
  expectFailure(result, 'CONFIG', /files of a spool are gone/);
});
