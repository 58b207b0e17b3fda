import { expect, test } from 'vitest';
import { expectExit, spoolJob } from '../checkpoint/helpers.js';
import { fileReader, folderWith } from '../files/helpers.js';
import { copied, copy, copyJob, count } from '../support/copy.js';
import { job, runDatax, tempDir } from '../support/datax.js';
import { describePostgresql } from '../support/postgresql.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { sampledOn } from '../support/sweep.js';
import { describeDatabases, fill, machine } from './helpers.js';

const ROWS = 20_000;

/** A loaded copy, whose target has no key. */
async function loaded(server, key = 'primary key') {
  const db = await server.database();
  await db.run(
    `create table src (id integer ${key}, note varchar(200), amount decimal(8,2))`,
    'create table dst (id integer, note varchar(200), amount decimal(9,3))',
  );
  await fill(db, 'src', 0, ROWS, (id) => [id, `'note ${id}'`, id / 4]);
  const options = { read: { autoPk: true }, channel: 2 };
  await copied(db, options);
  return { db, verify: (setting) => machine().command('verify', copyJob(db, { ...options, setting })) };
}

describeDatabases('verification', (server) => {
  test("a file's floats that were printed at length are no loss, unlike other long numbers", async () => {
    const db = await server.database();
    await db.run('create table dst (v double precision)');
    const load = (...lines) =>
      runDatax(
        job({
          reader: fileReader(folderWith({ 'a.csv': lines.join('\n') }), { column: ['*'] }),
          writer: db.writer({ table: 'dst' }),
          setting: { verify: 'checksum' },
        }),
      );
    expectExit(await load('0.10000000000000001', '-1.000000000000000056e-01', '9.949999999999999'));
    expect((await db.query('select v from dst order by v')).flat().map(Number)).toEqual([-0.1, 0.1, 9.95]);
    const { report } = await load('0.10000000000000002001', '123456789012345670.0', '1152921504606846976');
    expect([report.recordsWritten, report.recordsDirty > 0]).toEqual([0, true]);
  });

  test('catches one changed character, one missing row and one duplicate', async () => {
    const { db, verify } = await loaded(server);
    const passed = await verify();
    expectExit(passed);
    expect(passed.stdout).toMatch(/Verified +20,000 row\(s\) in 1 table\(s\), by checksum/);

    await db.run("update dst set note = 'nose 777' where id = 777");
    expectExit(await verify({ verify: 'count' }));
    const changed = await verify();
    expectExit(changed, 1);
    expect(changed.stderr).toContain(
      'They differ where id is 777.\n  id = 777: note is "note 777" in the source and "nose 777" in the target',
    );

    await db.run('delete from dst where id = 5000');
    expect((await verify({ verify: 'count' })).stderr).toContain('id = 5000: missing from the target');
    await db.run('insert into dst select * from dst where id = 19999');
    const { stderr } = await verify();
    expect(stderr).toContain('20,000 row(s) in the source and 20,000 in the target');
    expect(stderr).toContain('They differ where id is 777, 5000, 19999.');
    expect(stderr).toContain('id = 19999: 1 time(s) in the source and 2 in the target');
    expect(await count(db)).toBe(ROWS);
  });

  test('fails the load before postSql, and says that other rows rule it out', async () => {
    sampledOn(server, 'mariadb', 'sqlite');
    const { db } = await loaded(server);
    const { code, report } = await copy(db, {
      write: { postSql: ['delete from dst'] },
      setting: { verify: 'count' },
    });
    expect([code, report.error.code]).toEqual([1, 'VERIFY']);
    expect(report.error.message).toContain(
      'A target that also holds rows of other jobs or earlier runs cannot be verified',
    );
    expect(report.verified).toEqual({
      method: 'count',
      tables: [{ target: 'dst', sourceRows: ROWS, targetRows: 2 * ROWS, matches: false }],
    });
    expect(await count(db)).toBe(2 * ROWS);
  });
});

const sqlite = { database: () => createSqliteDatabase() };

test('a large gap is named as one range', async () => {
  const { db, verify } = await loaded(sqlite);
  await db.run('delete from dst where id between 8000 and 12000');
  const [, low, high] = /They differ where id is (\d+) to (\d+)\./.exec((await verify()).stderr);
  expect(8000 - low).toSatisfy((slack) => slack >= 0 && slack < 200);
  expect(high - 12000).toSatisfy((slack) => slack >= 0 && slack < 200);
});

test('values that change places, and NULL for empty text, are differences', async () => {
  const db = createSqliteDatabase();
  await db.run('create table src (a text, b text)', "insert into src values ('ab', 'c'), ('x', '')");
  for (const rows of [
    "('a', 'bc'), ('x', '')",
    "('ab', ''), ('x', 'c')",
    "('ab', 'c'), ('x', null)",
    "('ab', 'c'), ('x', ' ')",
  ]) {
    await db.run(
      'drop table if exists dst',
      'create table dst (a text, b text)',
      `insert into dst values ${rows}`,
    );
    const { code, stderr } = await machine().command('verify', copyJob(db));
    expect([code, stderr], rows).toEqual([1, expect.stringContaining('missing from the target')]);
  }
});

test('a job that cannot be verified says why, before it writes', async () => {
  const db = createSqliteDatabase();
  await db.run(
    'create table src (id integer, note text)',
    'create table dst (id integer, note text)',
    "insert into src values (1, 'a')",
  );
  const setting = { verify: 'checksum' };
  const transformed = copyJob(db, { setting });
  transformed.job.content[0].transformer = [
    { name: 'dx_substr', parameter: { columnIndex: 1, paras: ['0', '1'] } },
  ];
  const cases = [
    [transformed, 'its transformers'],
    [
      job({ reader: db.reader({ table: 'src' }), writer: { name: 'streamwriter' }, setting }),
      'what streamwriter writes cannot be read back',
    ],
    [spoolJob(tempDir(), db.writer({ table: 'dst' }), {}, setting), 'the files of a spool'],
    [
      copyJob(db, { read: { incremental: { column: 'id' } }, setting }),
      'its target also holds the rows of earlier runs',
    ],
  ];
  for (const [content, cause] of cases)
    expect((await runDatax(content)).stderr).toContain(`this job cannot be verified: ${cause}`);
  expect(await count(db)).toBe(0);
});

test('datax verify compares all that an incremental job has read', async () => {
  const [db, here] = [createSqliteDatabase(), machine()];
  await db.run(
    'create table src (id integer primary key)',
    'create table dst (id integer)',
    'insert into src values (1), (2), (3)',
  );
  const content = copyJob(db, { read: { incremental: { column: 'id', start: 2 } } });
  expectExit(await here.run(content));
  expectExit(await here.command('verify', content));
  await db.run('delete from src where id = 2');
  expect((await here.command('verify', content)).stderr).toContain('id = 2: only in the target');
});

describePostgresql('verification in PostgreSQL', (server) => {
  test("passes over a database's own spelling, but not over rounding", async () => {
    const [db, to] = [createSqliteDatabase(), await server.database()];
    await db.run(
      'create table src (doc text, id text, code text, price real)',
      `insert into src values ('{"b":1.50,"a":["\\u00e9", 12345678901234567890123]}', 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11', 'x', 1.5)`,
    );
    await to.run('create table dst (doc jsonb, id uuid, code char(5), price numeric(6,2))');
    const options = {
      to,
      write: { preSql: ['delete from dst'], round: true },
      setting: { verify: 'checksum' },
    };
    await copied(db, options);
    await to.run("update dst set doc = replace(doc::text, '0123]', '0124]')::jsonb");
    expectExit(await machine().command('verify', copyJob(db, options)), 1);
    await db.run('update src set price = 1.555');
    expect((await copy(db, options)).report.error.code).toBe('VERIFY');
  });
});
