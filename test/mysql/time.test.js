import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { job, runDatax, tempDir } from '../support/datax.js';
import { describeEachServer } from '../support/mysql.js';
import { column, copied, copy, printed, tables, writePaths } from '../support/copy.js';

// The test servers run on US Eastern time, whose clocks showed 01:30 twice on 2024-11-03.
const FIRST_PASS = 1730611800;
const SECOND_PASS = FIRST_PASS + 3600;
const INSTANTS = [
  FIRST_PASS - 86400,
  FIRST_PASS,
  SECOND_PASS,
  1720000000,
  SECOND_PASS + 1799,
  SECOND_PASS + 1800,
];

async function withInstants(server, targetExtras = '') {
  const db = await server.database();
  await db.run("set time_zone = '+00:00'");
  const rows = INSTANTS.map((instant, id) => `(${id}, from_unixtime(${instant}))`);
  await tables(
    db,
    'id int primary key, ts timestamp null',
    rows.join(),
    `id int, ts timestamp null${targetExtras}`,
  );
  await db.run("set time_zone = 'SYSTEM'");
  return db;
}

const storedInstants = async (db) =>
  (await column(db, 'select unix_timestamp(ts) from dst order by id')).map(Number);

describeEachServer('time', (server) => {
  test.each(writePaths(server))(
    'instants survive the repeated hour by %s, and the session keeps its zone',
    async (_, urlOptions) => {
      const db = await withInstants(server, ', loaded datetime default now(), local_time varchar(20)');
      await db.run('create table plain (id int, ts timestamp null)');
      await db.run(
        'create trigger stamp before insert on dst for each row set new.local_time = time(new.ts)',
      );
      await copied(db, { write: { urlOptions, column: ['id', 'ts'] }, env: { TZ: 'America/Denver' } });
      await copied(db, { write: { urlOptions, table: 'plain' } });

      expect(await storedInstants(db)).toEqual(INSTANTS);
      expect(await db.query('select id, unix_timestamp(ts) from plain')).toEqual(
        INSTANTS.map((instant, id) => [`${id}`, `${instant}`]),
      );
      expect(
        await column(db, 'select count(*) from dst where abs(timestampdiff(minute, loaded, now())) < 5'),
      ).toEqual(['6']);
      expect(await column(db, 'select local_time from dst where id in (0, 3, 5) order by id')).toEqual([
        '01:30:00',
        '05:46:40',
        '02:00:00',
      ]);
    },
  );

  test.each([
    'select * from src',
    'select s.id, s.ts as moment from src s where id in (select id from src) order by 1 desc;',
  ])('instants survive the repeated hour through %s', async (querySql) => {
    const db = await withInstants(server);
    await copied(db, { read: { querySql } });
    expect(await storedInstants(db)).toEqual(INSTANTS);
  });

  test('an ambiguous TIMESTAMP that the server cannot be asked about fails the job, with a way out', async () => {
    const db = await withInstants(server);
    const querySql = 'select * from src where id < 3 union all select * from src where id >= 3';
    const { code, stderr } = await copy(db, { read: { querySql } });
    expect([code, stderr]).toEqual([1, expect.stringContaining("SET time_zone = '+00:00'")]);

    await copied(db, {
      read: { querySql, session: ["SET time_zone = '+00:00'"] },
      write: { preSql: ['delete from dst'] },
    });
    expect(await storedInstants(db)).toEqual(INSTANTS);
  });

  test.each([{ table: 'viewed' }, { querySql: 'select * from (select * from src) s' }])(
    'through %j, which MySQL reads by way of the wall clock, an instant is exact or the job fails',
    async (read) => {
      const db = await withInstants(server);
      await db.run('create view viewed as select * from src');
      const { code } = await copy(db, { read });
      expect(code).toBe(server.flavor === 'mysql' ? 1 : 0);
      if (code === 0) expect(await storedInstants(db)).toEqual(INSTANTS);
    },
  );

  test('a TIMESTAMP key splits with every row once', async () => {
    const db = await withInstants(server);
    await copied(db, { read: { splitPk: 'ts' }, channel: 4 });
    expect(await storedInstants(db)).toEqual(INSTANTS);
  });

  test.each(['UTC', 'America/Denver'])(
    'between zones, DATETIME keeps its clock and TIMESTAMP its instant (TZ=%s)',
    async (TZ) => {
      const db = await server.database();
      await db.run("set time_zone = '+00:00'");
      await tables(
        db,
        'dt datetime, ts timestamp(3) null',
        "('2024-02-29 23:30:00', '2024-02-29 23:30:00.5')",
      );
      const { stdout } = await copied(db, {
        read: { session: ["set time_zone = '+08:00'"], where: "ts = '2024-03-01 07:30:00.5'" },
        write: { urlOptions: "sessionVariables=time_zone='-03:30'" },
        env: { TZ },
      });
      expect(await db.query('select * from dst')).toEqual([
        ['2024-02-29 23:30:00', '2024-02-29 23:30:00.500'],
      ]);
      expect(stdout).not.toContain('Converting between instants');
    },
  );

  test("the job's zone turns instants into wall clocks and back, and the job says so once", async () => {
    const db = await server.database();
    await db.run("set time_zone = '+00:00'");
    await tables(
      db,
      'a timestamp null, b datetime',
      "('2024-01-01 00:00:00', '2024-01-01 00:00:00')",
      'a datetime, b timestamp null',
    );
    const { stdout } = await copied(db, { common: { column: { timeZone: 'GMT+8' } } });
    expect(await db.query('select * from dst')).toEqual([['2024-01-01 08:00:00', '2023-12-31 16:00:00']]);
    expect(stdout.match(/Converting between instants and wall-clock times in GMT\+8/g)).toHaveLength(1);
    expect(await printed(db, { table: 'src' }, { env: { TZ: 'America/Denver' } })).toEqual([
      '2023-12-31 19:00:00\t2024-01-01 00:00:00',
    ]);
  });

  test.each([{ DATAX_LAUNCHER: 'datax.py' }, { TZ: 'Asia/Tokyo' }])(
    'without a zone in the job, a TIMESTAMP keeps the clock of its own session, and verifies (%j)',
    async (env) => {
      const db = await server.database();
      const [winter, summer] = ['2024-01-01 20:00:00', '2024-07-01 20:00:00'].map((time) =>
        Array(4).fill(time),
      );
      await tables(
        db,
        'a timestamp null, b timestamp null, c datetime, d varchar(30)',
        [winter, summer].map((row) => `('${row.join("', '")}')`).join(),
        'a datetime, b varchar(30), c timestamp null, d timestamp null',
      );
      const write = { session: ["set time_zone = '+03:00'"] };
      await copied(db, {
        env,
        read: { urlOptions: 'serverTimezone=UTC' },
        write,
        setting: { verify: 'checksum' },
      });
      await db.run(...write.session);
      expect(await db.query('select * from dst order by a')).toEqual([winter, summer]);
    },
  );

  test.each(['date', 'instant'])(
    'text read as %s keeps its instant if it has an offset, and else its clock',
    async (type) => {
      const db = await server.database();
      await db.run('create table dst (a timestamp null, b timestamp null)');
      const load = (text) => {
        const path = join(tempDir(), 'in.csv');
        writeFileSync(path, text);
        const parameter = { path: [path], column: [0, 1].map((index) => ({ index, type })) };
        const content = { reader: { name: 'txtfilereader', parameter }, writer: db.writer({ table: 'dst' }) };
        return runDatax(job(content), { env: { DATAX_LAUNCHER: 'datax.py' } });
      };
      const row = '2024-01-01T20:00:00Z,2024-01-01 20:00:00\n';
      expect((await load(row)).code).toBe(0);
      expect(await db.query('select * from dst')).toEqual([['2024-01-01 15:00:00', '2024-01-01 20:00:00']]);
      const mixed = await load(`${row}2024-01-01 20:00:00,2024-01-01 20:00:00\n`);
      expect([mixed.code, mixed.output]).toEqual([1, expect.stringContaining('with and without an offset')]);
    },
  );

  async function withZeroDates(target) {
    const db = await server.database();
    await db.run("set sql_mode = ''");
    await tables(
      db,
      'id int, d date not null',
      "(1, '0000-00-00'), (2, '2020-01-01')",
      `id int, d ${target}`,
    );
    return db;
  }
  const refusing = ["set sql_mode = 'STRICT_ALL_TABLES,NO_ZERO_DATE'"];

  test.each(writePaths(server))(
    'a zero date is kept where sql_mode allows it, by %s',
    async (_, urlOptions) => {
      const db = await withZeroDates('date not null');
      await copied(db, {
        read: { splitPk: 'd' },
        write: { urlOptions, session: ["SET sql_mode = ''"] },
        channel: 2,
      });
      expect(await column(db, 'select d from dst order by id')).toEqual(['0000-00-00', '2020-01-01']);
    },
  );

  test('where sql_mode refuses a zero date, it is dirty, but under datax.py NULL where the column takes that', async () => {
    const [write, env] = [{ session: refusing }, { DATAX_LAUNCHER: 'datax.py' }];
    const nullable = await withZeroDates('date');
    expect((await copy(nullable, { write })).stderr).toContain('To keep them');
    await copied(nullable, { write: { ...write, preSql: ['delete from dst'] }, env });
    expect(await column(nullable, 'select d from dst')).toEqual([null, '2020-01-01']);

    const required = await withZeroDates('date not null');
    const { report } = await copied(required, { write, env, setting: { errorLimit: { record: 1 } } });
    expect(report.dirtySamples).toMatchObject([{ column: 'd' }]);
    expect(await column(required, 'select d from dst')).toEqual(['2020-01-01']);
  });

  test('zeroDateTimeBehavior=convertToNull is honoured', async () => {
    const db = await withZeroDates('date');
    expect(await printed(db, { table: 'src', urlOptions: 'zeroDateTimeBehavior=convertToNull' })).toEqual([
      '1\tnull',
      '2\t2020-01-01',
    ]);
    const [rounded] = await printed(db, { table: 'src', urlOptions: 'zeroDateTimeBehavior=round' });
    expect(rounded).toBe('1\t0001-01-01');
  });
});
