import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { describeEachTarget, lines } from '../across/targets.js';
import { eventually } from '../checkpoint/helpers.js';
import { copied, copy, copyJob, count, sequence, tables } from '../support/copy.js';
import { job, runDatax, tempDir } from '../support/datax.js';
import { sampleMysqlRepeats } from '../support/sweep.js';
import {
  check,
  fill,
  generations,
  MANY,
  poll,
  REPLACE,
  ROWS,
  stagingTables,
  stateOf,
  swapper,
} from './helpers.js';

const ALL = 'select * from dst order by 1';
const DAYS = 'id int primary key, day date, note varchar(9)';
const OLD_DAYS =
  "insert into dst values (1, '2024-01-01', 'old'), (2, '2024-01-02', 'old'), (3, '2024-01-02', 'old'), (9, null, 'old')";
const SECOND_DAY = { ...REPLACE, replaceWhere: "day = '2024-01-02' -- the day" };
const NOTES = 'select id, note from dst order by 1';

describeEachTarget('loadMode replace', ({ kind, flavor, database, paths }) => {
  sampleMysqlRepeats({ flavor });

  test.each([
    ['a few rows', 50, 70, ROWS],
    ['a table without a key', 50, 30, ROWS.replace(' primary key', '')],
    ['many rows', MANY + 500, MANY, ROWS],
  ])('a client sees the old rows or the new, with %s', async (_, oldRows, newRows, columns) => {
    const db = await database();
    await generations(db, oldRows, newRows, columns);
    const client = await poll(db, kind);
    const write = { ...REPLACE, ...(await swapper(db, kind)), batchSize: Math.ceil(newRows / 20) };
    const setting = { speed: { channel: 2, record: newRows * 4 }, verify: 'checksum' };
    const { report } = await copied(db, { write, read: { splitPk: 'id' }, setting });
    expect(await client.stop()).toEqual([`${oldRows}:1:1`, `${newRows}:2:2`]);
    expect([report.recordsWritten, await stagingTables(db, kind)]).toEqual([newRows, []]);
  });

  test.each([
    ['dirty rows', { read: { column: ['id', 'nullif(gen, id)', 'note'] } }, /DIRTY_LIMIT/],
    ['minRecords', { setting: { minRecords: 31 } }, /fewer than job.setting.minRecords/],
    ['an empty source', { read: { where: 'id < 0' } }, /no rows for dst.*allowEmptySource/],
    [
      'verify',
      {
        read: { column: ['id', 'nullif(gen, id)', 'note'] },
        setting: { verify: 'count', errorLimit: { record: 5 } },
      },
      /dst differs from its source, with 30 row\(s\) in the source and 29 in the target/,
    ],
  ])('a run that fails for %s leaves the old rows, and no staging table', async (_, options, message) => {
    const db = await database();
    await generations(db, 50, 30);
    const { code, stderr, report } = await copy(db, { write: REPLACE, ...options });
    expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
    expect(stderr).not.toContain('datax_stage');
    expect([await stateOf(db), await stagingTables(db, kind), report.recordsWritten]).toEqual([
      '50:1:1',
      [],
      0,
    ]);
  });

  test('a large table loses the few rows that are gone', async () => {
    const db = await database();
    await generations(db, 1, 51_000);
    await db.run(
      'delete from dst',
      'insert into dst select * from src',
      'create table child (id int, foreign key (id) references dst (id))',
    );
    await db.run('delete from src where id % 1000 = 7', 'update src set gen = 3 where id = 9');
    await copied(db, { write: REPLACE });
    expect([await stateOf(db), await lines(db, 'select id from dst where id % 1000 = 7')]).toEqual([
      '50949:2:3',
      [],
    ]);
  });

  test('an empty source empties the table if the job allows it', async () => {
    const db = await database();
    await generations(db, 50, 30);
    await copied(db, { write: REPLACE, read: { where: 'id < 0' }, setting: { allowEmptySource: true } });
    expect(await count(db)).toBe(0);
  });

  test('changes that compare as equal arrive too', async () => {
    const db = await database();
    const amount = kind === 'postgresql' ? 'numeric' : 'varchar(9)';
    const collation = kind === 'sqlite' ? 'collate nocase' : '';
    const columns = `id varchar(9) ${collation} not null primary key, note varchar(9) ${collation}, amount ${amount}`;
    await tables(
      db,
      columns,
      "('A', 'a', '1'), ('b', 'b ', '1'), ('c', 'C', '1'), ('d', null, '1'), ('e', '', '1'), ('f', 'f', '1.00')",
      columns,
    );
    await db.run(
      "insert into dst values ('a', 'a', '1'), ('b', 'b', '1'), ('c', 'c', '1'), ('d', '', '1'), ('e', null, '1'), ('f', 'f', '1.0'), ('g', 'g', '1')",
    );
    await copied(db, { write: REPLACE });
    expect(await lines(db, ALL)).toEqual(await lines(db, 'select * from src order by 1'));
  });

  test('unique values may pass from row to row', async () => {
    const db = await database();
    await tables(db, 'id int not null primary key, place int unique', '(1, 2), (2, 1), (4, 3)');
    await db.run('insert into dst values (1, 1), (2, 2), (3, 3)');
    await copied(db, { write: REPLACE });
    expect(await lines(db, ALL)).toEqual(['1:2', '2:1', '4:3']);
  });

  test('columns that are not written get their defaults and numbers, in the order of the source', async () => {
    const db = await database();
    const id = {
      mysql: 'int auto_increment',
      postgresql: 'int generated always as identity',
      sqlite: 'integer',
    }[kind];
    await tables(
      db,
      'n int primary key, code varchar(9)',
      "(1, 'z'), (2, 'm'), (3, 'a')",
      `id ${id} primary key, code varchar(9) not null unique, kept int default 5, twice int generated always as (kept * 2) stored`,
    );
    await db.run("insert into dst (code, kept) values ('a', 1), ('q', 1)");
    await copied(db, { read: { column: ['code'] }, write: { ...REPLACE, column: ['code'] } });
    expect(await lines(db, 'select code, kept, twice from dst order by id')).toEqual([
      'z:5:10',
      'm:5:10',
      'a:5:10',
    ]);
  });

  test('views, indexes and triggers survive, and the triggers run', async () => {
    const db = await database();
    await generations(db, 5, MANY);
    const log = 'insert into audit values (new.id)';
    await db.run(
      'create view shown as select * from dst',
      'create unique index by_pair on dst (gen, id)',
      'create table audit (id int)',
    );
    if (kind === 'postgresql')
      await db.run(`create function f() returns trigger language plpgsql as 'begin ${log}; return new; end'`);
    const body = { mysql: log, postgresql: 'execute function f()', sqlite: `begin ${log}; end` }[kind];
    await db.run(`create trigger noted after insert on dst for each row ${body}`);
    await copied(db, { write: { ...REPLACE, ...(await swapper(db, kind)) } });
    await db.run(
      "insert into dst values (0, 2, 'app')",
      `drop index by_pair ${kind === 'mysql' ? 'on dst' : ''}`,
    );
    expect([await stateOf(db, 'shown'), await count(db, 'audit')]).toEqual([`${MANY + 1}:2:2`, MANY + 1]);
  });

  test.runIf(kind === 'postgresql' || flavor === 'mysql')(
    'a trigger may fill a column that must have a value',
    async () => {
      const db = await database();
      await tables(
        db,
        'code varchar(9)',
        "('a'), ('b'), ('a')",
        'id varchar(9) primary key, code varchar(9) not null unique',
      );
      if (kind === 'postgresql')
        await db.run(
          "create function f() returns trigger language plpgsql as 'begin new.id = upper(new.code); return new; end'",
          'create trigger filled before insert on dst for each row execute function f()',
        );
      else
        await db.run('create trigger filled before insert on dst for each row set new.id = upper(new.code)');
      await copied(db, { write: { ...REPLACE, column: ['code'], writeMode: 'update(code)' } });
      expect(await lines(db, ALL)).toEqual(['A:a', 'B:b']);
    },
  );

  test.each(paths)(
    'replaceWhere replaces one day, and a row of another is dirty, by %s',
    async (_, options) => {
      const db = await database();
      await db.run(`create table src (${DAYS})`, `create table dst (${DAYS})`, OLD_DAYS);
      await db.run(
        "insert into src values (3, '2024-01-02', 'new'), (4, '2024-01-02', 'new'), (5, '2024-01-03', 'new'), (6, null, 'new')",
      );
      const write = { ...SECOND_DAY, ...options };
      const refused = await copy(db, { write });
      expect([refused.code, refused.stderr]).toEqual([
        1,
        expect.stringContaining('the row does not meet replaceWhere'),
      ]);
      const { report } = await copied(db, { write, setting: { errorLimit: { record: 2 } } });
      expect([await lines(db, NOTES), report.recordsDirty]).toEqual([
        ['1:old', '3:new', '4:new', '9:old'],
        2,
      ]);
    },
  );

  test.runIf(kind === 'mysql')('jobs for different days publish in turn, and do not deadlock', async () => {
    const db = await database();
    await generations(db, 30, 30);
    const holder = await db.connect();
    await holder.run('begin', 'select * from dst for update');
    const runs = ['id <= 10', 'id > 10'].map((where) =>
      copied(db, { read: { where }, write: { ...REPLACE, replaceWhere: where } }),
    );
    const waiting = `information_schema.processlist where db = '${db.name}' and state = 'User lock'`;
    await eventually(async () => expect(await count(db, waiting)).toBe(1));
    await holder.run('commit');
    for (const { output } of await Promise.all(runs)) expect(output).not.toContain('Deadlock');
    expect(await stateOf(db)).toBe('30:2:2');
  });

  test('replaceWhere may go by a numbered key, and is verified within its rows', async () => {
    const db = await database();
    await generations(
      db,
      50,
      30,
      ROWS.replace('primary', kind === 'mysql' ? 'auto_increment primary' : 'primary'),
    );
    const options = {
      read: { where: 'id > 20' },
      write: { ...REPLACE, replaceWhere: 'id between 21 and 40' },
    };
    await copied(db, { ...options, setting: { verify: 'checksum' } });
    expect(await lines(db, 'select gen, count(*) from dst group by 1 order by 1')).toEqual(['1:30', '2:10']);
    const verified = await check(copyJob(db, options), 'verify');
    expect(verified.code, verified.output).toBe(0);
  });

  test('a row that has moved into the day is refused, unless the job updates', async () => {
    const db = await database();
    const columns = DAYS.replace('primary', 'not null primary');
    await tables(db, columns, "(1, '2024-01-02', 'new'), (2, '2024-01-02', 'new')");
    await db.run(OLD_DAYS);
    const { code, stderr } = await copy(db, { write: SECOND_DAY });
    expect([code, stderr]).toEqual([
      1,
      expect.stringMatching(/nothing was published.*id = 1, as an old row outside replaceWhere/),
    ]);
    await copied(db, { write: { ...SECOND_DAY, writeMode: 'update' } });
    expect(await lines(db, NOTES)).toEqual(['1:new', '2:new', '9:old']);
  });

  test('duplicates are dirty in the words of the table, and under update the last one counts', async () => {
    const db = await database();
    await tables(
      db,
      'n int primary key, id int, note varchar(9)',
      "(1, 1, 'a'), (2, 1, 'b')",
      'id int not null primary key, note varchar(9)',
    );
    const read = { column: ['id', 'note'] };
    const { stderr, output } = await copy(db, { read, write: REPLACE });
    expect(stderr, output).toMatch(/column "id": (duplicate|unique)/i);
    expect(stderr).not.toContain('datax_stage');
    await copied(db, { read, write: { ...REPLACE, writeMode: 'update' } });
    expect(await lines(db, ALL)).toEqual(['1:b']);
  });

  test('several tables are published together, or none is', async () => {
    const db = await database();
    for (const name of ['t_a', 't_b']) {
      await db.run(`create table ${name} (${ROWS})`);
      await fill(db, name, 20, 1);
    }
    const options = {
      read: { table: 't_*' },
      write: { ...REPLACE, table: 'copy_@table', createTable: true },
    };
    const states = async () => [await stateOf(db, 'copy_t_a'), await stateOf(db, 'copy_t_b')];
    await copied(db, options);
    await fill(db, 't_a', 30, 2);
    await db.run('delete from t_b');
    const { code, stderr } = await copy(db, options);
    expect([code, stderr, await states()]).toEqual([
      1,
      expect.stringContaining('no rows for copy_t_b'),
      ['20:1:1', '20:1:1'],
    ]);
    await fill(db, 't_b', 10, 2);
    await copied(db, options);
    expect(await states()).toEqual(['30:2:2', '10:2:2']);
  });

  test('odd names and a wide table', async () => {
    const db = await database();
    const quote = (name) => (kind === 'mysql' ? `\`${name}\`` : `"${name}"`);
    const names = [
      "It's (a) %s $&",
      'datax_new',
      ...Array.from({ length: kind === 'sqlite' ? 1500 : 600 }, (_, n) => `c${n}`),
    ];
    const columns = `${quote('The Key')} int not null primary key, ${names.map((name) => `${quote(name)} int`)}`;
    const table = quote("Odd's Table");
    const row = (id, value) => `(${id}, ${names.map(() => value)})`;
    await db.run(`create table src (${columns})`, `create table ${table} (${columns})`);
    await db.run(
      `insert into src values ${row(1, 5)}, ${row(2, 5)}`,
      `insert into ${table} values ${row(2, 0)}, ${row(3, 0)}`,
    );
    await copied(db, {
      write: { ...REPLACE, table, replaceWhere: `${quote('The Key')} > 0`, writeMode: 'update' },
    });
    expect(await lines(db, `select * from ${table} order by 1`)).toEqual(
      await lines(db, 'select * from src order by 1'),
    );
  });

  test('a file that has not come replaces nothing', async () => {
    const db = await database();
    await generations(db, 5, 5);
    const path = join(tempDir(), 'rows.csv');
    writeFileSync(path, '');
    const reader = { name: 'txtfilereader', parameter: { path, column: ['*'] } };
    const { code, stderr } = await runDatax(job({ reader, writer: db.writer({ table: 'dst', ...REPLACE }) }));
    expect([code, stderr, await stateOf(db)]).toEqual([
      1,
      expect.stringContaining('allowEmptySource'),
      '5:1:1',
    ]);
  });

  test('check refuses what cannot work, and changes nothing', async () => {
    const db = await database();
    await generations(db, 5, 5);
    await db.run('create view shown as select * from dst');
    const cases = [
      [{ write: { ...REPLACE, preSql: ['delete from @table'] } }, /preSql would clear it/],
      [{ write: { replaceWhere: 'id > 0' } }, /replaceWhere needs "loadMode": "replace"/],
      [
        { write: { ...REPLACE, replaceWhere: 'nope > 0' } },
        /replaceWhere is no condition on the columns of dst/,
      ],
      [{ write: { ...REPLACE, replaceWhere: 'id > 0) or (1 = 1' } }, /is not one condition/],
      [{ write: { ...REPLACE, replaceWhere: 'id in (select 1)' } }, /has a subquery/],
      [{ write: { ...REPLACE, replaceWhere: 'note = current_date' } }, /the server's clock/],
      [{ write: { ...REPLACE, deleteMissing: true } }, /deleteMissing/],
      [{ write: { ...REPLACE, table: 'src' } }, /the job reads .*src.*loadMode "replace"/],
      [{ write: REPLACE, read: { incremental: { column: 'id' } } }, /an incremental job/],
      [{ write: REPLACE, setting: { resume: true, delivery: 'at-least-once' } }, /could publish a row twice/],
      ...(kind === 'sqlite' ? [] : [[{ write: { ...REPLACE, table: 'shown' } }, /shown: it is .*view/i]]),
    ];
    for (const [options, message] of cases)
      expect((await check(copyJob(db, options))).stdout).toMatch(message);
    expect((await check(copyJob(db, { write: REPLACE }))).stdout).toMatch(/^ok/);
    expect([await stateOf(db), await stagingTables(db, kind)]).toEqual(['5:1:1', []]);
  });

  test('check suggests it to a job that clears its table', async () => {
    const db = await database();
    await generations(db, 5, 5);
    const advice = async (preSql) => (await check(copyJob(db, { write: { preSql } }))).stdout;
    expect(await advice(['truncate table dst'])).toMatch(/^ok[^]*With "loadMode": "replace" in place/);
    expect(await advice(['delete from @table where gen = 2'])).toContain('its condition as "replaceWhere"');
    expect(await advice([])).not.toContain('loadMode');
  });

  // The test servers run on US Eastern time, whose clocks showed 01:30 twice on that day.
  test.runIf(kind === 'mysql').each([
    ['upserted', 'id int primary key', 100],
    ['merged', 'id int primary key, unique (id, at)', 100],
    ['rewritten', 'id int', 4],
    ['matched by it', 'id int, primary key (id, at)', 100],
  ])('an instant of the hour that is repeated keeps its place where rows are %s', async (_, key, rows) => {
    const db = await database();
    await db.run("set time_zone = '+00:00'");
    const instants = (odd) =>
      `select timestamp('2024-11-03 05:30:00') + interval (${odd}) hour, n from ${sequence(rows)}`;
    await tables(db, `at timestamp not null default '2000-01-01', ${key}`, instants('n % 2'));
    await db.run(`insert into dst ${instants('(n + (n < 3)) % 2')}`, 'delete from dst where id in (3, 4)');
    await copied(db, { write: { ...REPLACE, session: ["set sql_mode = 'TRADITIONAL'"] } });
    expect(await lines(db, 'select * from dst order by id')).toEqual(
      await lines(db, 'select * from src order by id'),
    );
  });

  test.runIf(kind === 'mysql')(
    'invisible columns, a zero date as a default, and the sign of a zero',
    async () => {
      const db = await database();
      await db.run("set sql_mode = ''");
      await tables(
        db,
        "id int primary key, hidden int invisible, x double, day date not null default '0000-00-00'",
      );
      const rows = (x) =>
        `(id, hidden, x, day) select n, n, if(n = 1, ${x}, n), '2024-01-01' from ${sequence(9)}`;
      await db.run(`insert into src ${rows('-0e0')}`, `insert into dst ${rows('0e0')}`);
      const column = ['id', 'hidden', 'x', 'day'];
      const session = ["set sql_mode = 'TRADITIONAL'"];
      await copied(db, { read: { column }, write: { ...REPLACE, column, session } });
      const all = (table) => lines(db, `select ${column} from ${table} order by 1`);
      expect(await all('dst')).toEqual(await all('src'));
    },
  );

  test.runIf(kind === 'mysql')('only replaceWhere needs the privilege ALTER, and check says so', async () => {
    const db = await database();
    await generations(db, 5, 7, `${ROWS.replace('primary', 'auto_increment primary')}, key (gen)`);
    const write = { ...REPLACE, ...(await swapper(db, kind)) };
    await db.run(`revoke alter on ${db.name}.* from ${write.username}`);
    await copied(db, { write });
    expect(await stateOf(db)).toBe('7:2:2');
    const { stdout } = await check(copyJob(db, { write: { ...write, replaceWhere: 'gen = 2' } }));
    expect(stdout).toContain('ALTER command denied');
  });

  test.runIf(kind !== 'mysql')('a trigger may drop new rows, but not keep old ones', async () => {
    const db = await database();
    await generations(db, 5, 7, ROWS.replace(' primary key', ''));
    if (kind === 'postgresql')
      await db.run("create function skip() returns trigger language plpgsql as 'begin return null; end'");
    const body = kind === 'postgresql' ? 'execute function skip()' : 'begin select raise(ignore); end';
    await db.run(`create trigger drops before insert on dst for each row when (new.id > 4) ${body}`);
    const { report } = await copied(db, { write: REPLACE });
    expect(report.warnings.join()).toContain('The triggers of dst have dropped 3 row(s)');
    await db.run(`create trigger keeps before delete on dst for each row ${body}`);
    const { stderr } = await copy(db, { write: REPLACE });
    expect([stderr, await stateOf(db)]).toEqual([
      expect.stringContaining('would stay, because of its triggers'),
      '4:2:2',
    ]);
  });

  test.runIf(kind === 'postgresql')('row security that keeps the old rows fails the run', async () => {
    const db = await database();
    await generations(db, 5, 7, ROWS.replace(' primary key', ''));
    await db.run(
      'alter table dst enable row level security, force row level security',
      'create policy adds on dst for insert with check (true)',
    );
    expect((await copy(db, { write: REPLACE })).stderr).toContain('the row security of dst hides new rows');
    await db.run('create policy reads on dst for select using (true)');
    expect((await copy(db, { write: REPLACE })).stderr).toContain('5 old row(s) of dst would stay');
    await db.run('create policy deletes on dst for delete using (true)');
    await copied(db, { write: REPLACE });
    expect(await stateOf(db)).toBe('7:2:2');
  });

  test.runIf(kind === 'postgresql')(
    'a table is not loaded together with one that inherits from it',
    async () => {
      const [db, to] = [await database(), await database()];
      for (const one of [db, to])
        await one.run(`create table whole (${ROWS})`, 'create table part () inherits (whole)');
      await fill(db, 'part', 3, 2);
      for (const write of [REPLACE, {}]) {
        const { stderr } = await copy(db, { to, read: { table: '*' }, write: { ...write, table: '@table' } });
        expect([stderr, await count(to, 'whole')]).toEqual([
          expect.stringContaining('the rows of whole include those of part'),
          0,
        ]);
      }
    },
  );

  test.runIf(kind === 'postgresql')('a table of more than half the most columns is replaced', async () => {
    const db = await database();
    const wide = Array.from({ length: 1200 }, (_, index) => `c${index} text`);
    await tables(db, `${ROWS}, ${wide}`);
    await fill(db, 'src', 90, 2);
    // Most of the old rows are as in the source, and then none are.
    for (const gen of [2, 1]) {
      await fill(db, 'dst', 80, gen);
      await copied(db, { write: REPLACE });
      expect(await stateOf(db)).toBe('90:2:2');
    }
  });

  test.runIf(kind === 'sqlite')('checks and indexes may name their table', async () => {
    const db = await database();
    await generations(db, 5, 7, `${ROWS}, check (DST.gen > 0 and note <> 'dst.')`);
    await db.run('create unique index some on dst (gen) where "dst" . id = 1');
    await copied(db, { write: REPLACE });
    expect(await stateOf(db)).toBe('7:2:2');
  });

  test.runIf(kind === 'mysql')('a table without transactions is swapped, or refused', async () => {
    const db = await database();
    await db.run(`create table src (${ROWS})`, `create table dst (${ROWS}) engine MyISAM`);
    await db.run(
      `insert into src select n, 2, 'a' from ${sequence(9)}`,
      "insert into dst values (20, 1, 'a')",
    );
    const { stderr } = await copy(db, { write: { ...REPLACE, replaceWhere: 'id > 0' } });
    expect(stderr).toContain('it has no transactions');
    await copied(db, { write: REPLACE });
    expect([await stateOf(db), await stagingTables(db, kind)]).toEqual(['9:2:2', []]);
  });
});
