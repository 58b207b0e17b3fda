import { expect, test } from 'vitest';
import { describeEachTarget, lines } from '../across/targets.js';
import { copied, copy, count, sequence } from '../support/copy.js';
import { sampleMysqlRepeats } from '../support/sweep.js';
import { REPLACE, stagingTables } from './helpers.js';

const STAFF = 'id int not null primary key, boss int, name varchar(9)';
const ALL = (table) => `select * from ${table} order by 1`;

describeEachTarget('staged rows and foreign keys', ({ kind, flavor, database }) => {
  sampleMysqlRepeats({ flavor });
  const keysOn = kind === 'sqlite' ? { urlOptions: 'foreign_keys=true' } : {};
  const replace = { ...REPLACE, ...keysOn };

  async function family(action, rows = "(1, 'new'), (2, 'new'), (4, 'new')") {
    const db = await database();
    await db.run(
      'create table src (id int, name varchar(9))',
      `insert into src values ${rows}`,
      'create table dst (id int not null primary key, name varchar(9))',
      `create table child (id int not null primary key, parent int, constraint up foreign key (parent) references dst (id) on delete ${action})`,
      "insert into dst values (1, 'old'), (2, 'old'), (3, 'old')",
      'insert into child values (10, 1), (11, 2), (12, null)',
    );
    return db;
  }

  test.each(['no action', 'restrict', 'cascade', 'set null'])(
    'the children of a replaced table stay under ON DELETE %s, and none loses its parent',
    async (action) => {
      const db = await family(action);
      await copied(db, { write: replace });
      const state = async () => [await lines(db, ALL('dst')), await lines(db, ALL('child'))];
      const expected = [
        ['1:new', '2:new', '4:new'],
        ['10:1', '11:2', '12:null'],
      ];
      expect(await state()).toEqual(expected);
      const { code, stderr } = await copy(db, { write: replace, read: { where: 'id <> 2' } });
      expect([code, stderr]).toEqual([
        1,
        expect.stringContaining('lack the one with id = 2, to which rows of child refer'),
      ]);
      expect([await state(), await stagingTables(db, kind)]).toEqual([expected, []]);
    },
  );

  test('a new row without its parent publishes nothing', async () => {
    const db = await family('cascade', "(20, '1'), (21, '9')");
    const { code, stderr } = await copy(db, { write: { ...replace, table: 'child' } });
    expect([code, stderr, await count(db, 'child')]).toEqual([
      1,
      expect.stringContaining('a new row of child has parent = 9'),
      3,
    ]);
  });

  test('a key whose column the job does not write keeps its parent, and its default needs one', async () => {
    const db = await database();
    await db.run(
      'create table src (id int)',
      'insert into src values (2), (3)',
      'create table dst (id int not null primary key, boss int default 9, foreign key (boss) references dst (id) on delete set null)',
      'insert into dst values (1, null), (2, 1), (3, 2), (4, 1)',
    );
    const write = { ...replace, column: ['id'] };
    expect((await copy(db, { write })).stderr).toMatch(/lack the one with id = 1.*Write boss too/);
    await db.run('insert into src values (1), (5)');
    expect((await copy(db, { write })).stderr).toContain('has boss = 9, and so refers to no row');
    await db.run('delete from src where id = 5');
    await copied(db, { write });
    expect(await lines(db, 'select id, coalesce(boss, 0) from dst order by 1')).toEqual([
      '1:0',
      '2:1',
      '3:2',
    ]);
  });

  test('a parent and its children are replaced together', async () => {
    const db = await family('cascade');
    await db.run(
      'create table new_dst as select * from src where id <> 2',
      'create table new_child as select id, 4 as parent from child where id > 10',
    );
    const tables = { new_dst: { table: 'dst' }, new_child: { table: 'child' } };
    await copied(db, {
      read: { table: 'new_*' },
      write: { ...replace, table: '@table', tables },
      channel: 2,
    });
    expect([await lines(db, ALL('dst')), await lines(db, ALL('child'))]).toEqual([
      ['1:new', '4:new'],
      ['11:4', '12:4'],
    ]);
  });

  test('rows that are matched by a natural key keep the numbers that others refer to', async () => {
    const db = await database();
    const id = { mysql: 'int auto_increment', postgresql: 'serial', sqlite: 'integer' }[kind];
    await db.run(
      "create table src as select 'b' as code, 'new' as name union all select 'c', 'new'",
      `create table dst (id ${id} primary key, code varchar(9) not null unique, name varchar(9))`,
      'create table child (parent int, foreign key (parent) references dst (id) on delete cascade)',
      "insert into dst (code, name) values ('a', 'old'), ('b', 'old')",
      'insert into child values (2)',
    );
    await copied(db, { write: { ...replace, column: ['code', 'name'] } });
    expect(await lines(db, 'select code, name from dst join child on parent = id')).toEqual(['b:new']);
    const { stderr } = await copy(db, {
      write: { ...replace, column: ['code', 'name'] },
      read: { where: "code = 'c'" },
    });
    expect(stderr).toContain('lack the one with id = 2');
  });

  async function staff() {
    const db = await database();
    await db.run(
      `create table src (${STAFF})`,
      `create table dst (${STAFF}, foreign key (boss) references dst (id) on delete cascade)`,
      `insert into src select n, case when n < 3000 then n + 1 else 1 end, 'new' from ${sequence(3000)}`,
    );
    return db;
  }

  test.each([
    ['appended', {}],
    ['upserted', { writeMode: 'update' }],
    ['replaced', REPLACE],
  ])('rows that refer to later ones of their table are %s', async (_, options) => {
    const db = await staff();
    if (options.writeMode ?? options.loadMode) await db.run("insert into dst values (5, null, 'old')");
    const write = { ...keysOn, ...options, batchSize: 100 };
    await copied(db, { write, read: { splitPk: 'id' }, channel: 3, setting: { verify: 'checksum' } });
    expect([await lines(db, ALL('dst')), await stagingTables(db, kind)]).toEqual([
      await lines(db, ALL('src')),
      [],
    ]);
  });

  test('an incremental job adds to a table that refers to itself', async () => {
    const db = await staff();
    const options = { write: keysOn, read: { incremental: { column: 'id', lookback: 0 } } };
    await copied(db, options);
    await copied(db, options);
    await db.run("insert into src values (3001, 3002, 'late'), (3002, 7, 'late')");
    await copied(db, options);
    expect([await count(db), await stagingTables(db, kind)]).toEqual([3002, []]);
    expect(await lines(db, "select id from datax_progress where id like '%staging%'")).toEqual([]);
  });

  test.runIf(kind === 'postgresql')(
    'an account that may only select and insert adds to such a table',
    async () => {
      const db = await staff();
      await db.run(
        'reset role',
        'alter table dst owner to postgres',
        'grant select, insert on dst to public',
      );
      await copied(db);
      expect(await count(db)).toBe(3000);
    },
  );

  test('an incremental job that met a row without a parent goes on once the source is mended', async () => {
    const db = await staff();
    await db.run("insert into src values (3001, 9999, 'late')");
    const options = { write: keysOn, read: { incremental: { column: 'id', lookback: 0 } } };
    expect((await copy(db, options)).stderr).toContain('has boss = 9999');
    await db.run('update src set boss = 1 where id = 3001');
    await copied(db, options);
    expect([await count(db), await stagingTables(db, kind)]).toEqual([3001, []]);
  });

  test.skipIf(kind === 'sqlite')('such a table is not staged if a trigger mends its new rows', async () => {
    const db = await database();
    await db.run(
      'create table src (id int, boss int)',
      'insert into src values (1, null), (2, 1)',
      'create table dst (id int primary key, boss int not null, foreign key (boss) references dst (id))',
    );
    const mend = 'new.boss = coalesce(new.boss, new.id)';
    if (kind === 'postgresql')
      await db.run(
        `create function f() returns trigger language plpgsql as 'begin ${mend}; return new; end'`,
      );
    const body = kind === 'postgresql' ? 'execute function f()' : `set ${mend}`;
    await db.run(`create trigger mends before insert on dst for each row ${body}`);
    await copied(db);
    expect(await lines(db, ALL('dst'))).toEqual(['1:1', '2:1']);
  });

  test.skipIf(kind === 'sqlite')(
    'the run warns of values that a trigger changes in updated rows',
    async () => {
      const db = await family('restrict');
      if (kind === 'postgresql')
        await db.run(
          "create function f() returns trigger language plpgsql as $$begin new.name = 'mine'; return new; end$$",
        );
      const body = kind === 'postgresql' ? 'execute function f()' : "set new.name = 'mine'";
      await db.run(`create trigger stamps before update on dst for each row ${body}`);
      const { report } = await copied(db, { write: replace });
      expect(report.warnings.join()).toContain('The triggers of dst have changed written values in 2 row(s)');
    },
  );

  test.runIf(kind === 'postgresql')(
    'a cycle that is refused names what keeps it from being staged',
    async () => {
      const db = await database();
      await db.run(
        'create table a (id int primary key, other int)',
        'create table b (id int primary key, other int)',
        'create table to_a (like a including all)',
        'create table to_b (id int primary key, other int references to_a)',
        'alter table to_a add foreign key (other) references to_b',
        'create rule kept as on delete to to_b do instead nothing',
      );
      const { stderr } = await copy(db, { read: { table: '?' }, write: { table: 'to_@table' } });
      expect(stderr).toContain('They cannot be staged, because of to_b: it has rules');
    },
  );

  test('a row that such a table already has adds none', async () => {
    const db = await staff();
    await db.run("insert into dst values (5, null, 'old')");
    const { code, stderr } = await copy(db, { write: keysOn });
    expect([code, stderr, await count(db)]).toEqual([
      1,
      expect.stringContaining('has id = 5, as a row of the table has'),
      1,
    ]);
  });

  test('where rows may be dirty they are not staged, and the failure says so', async () => {
    const db = await staff();
    const { stderr } = await copy(db, {
      write: { ...keysOn, batchSize: 10 },
      setting: { errorLimit: { record: 5 } },
    });
    expect(stderr).toMatch(/DIRTY_LIMIT[^]*dst refers to itself.*allow no dirty rows/);
  });

  test.each([
    ['appended', {}],
    ['cleared and appended', { preSql: ['delete from @table'] }],
    ['replaced', REPLACE],
  ])('a cycle of tables, with a parent and a child, is %s', async (_, options) => {
    const [db, to] = [await database(), await database()];
    const shapes = {
      city: '',
      store: ', city int, manager int not null',
      staff: ', store int not null',
      sale: ', staff int',
    };
    const keys = [
      ['store', 'city', 'city'],
      ['store', 'manager', 'staff'],
      ['staff', 'store', 'store'],
      ['sale', 'staff', 'staff'],
    ];
    const clause = ([, name, parent]) => `foreign key (${name}) references ${parent} (id)`;
    for (const [table, columns] of Object.entries(shapes)) {
      const head = `create table ${table} (id int not null primary key${columns}`;
      const inline =
        kind === 'sqlite' ? keys.filter(([child]) => child === table).map((key) => `, ${clause(key)}`) : [];
      await db.run(
        `${head})`,
        `insert into ${table} select n${columns.replace(/, [^,]+/g, ', 201 - n')} from ${sequence(200)}`,
      );
      await to.run(`${head}${inline.join('')})`);
    }
    if (kind !== 'sqlite') for (const key of keys) await to.run(`alter table ${key[0]} add ${clause(key)}`);
    const job = { to, read: { table: '*' }, write: { table: '@table', ...keysOn, ...options }, channel: 3 };
    for (let run = Object.keys(options).length; run >= 0; run--)
      await copied(db, { ...job, setting: { verify: 'checksum' } });
    for (const table of Object.keys(shapes))
      expect(await lines(to, ALL(table))).toEqual(await lines(db, ALL(table)));
    expect(await stagingTables(to, kind)).toEqual([]);
  });
});
