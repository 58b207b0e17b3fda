import { expect, test } from 'vitest';
import { describeEachTarget, lines } from '../across/targets.js';
import { eventually } from '../checkpoint/helpers.js';
import { column, copied, copy, copyJob, sequence } from '../support/copy.js';
import { startDatax } from '../support/datax.js';
import {
  generations,
  MANY,
  otherSession,
  poll,
  REPLACE,
  ROWS,
  stagingTables,
  stateOf,
  swapper,
} from './helpers.js';

const SWAPPED = 'by a swap of tables';
const NEW = `${MANY}:2:2`;

/** On a MySQL server that other tests share, one of their transactions may stand in the way. */
function swapped(db, options) {
  return eventually(async () => {
    const result = await copied(db, options);
    expect(result.output).not.toMatch(/older than the new rows|does not renew/);
    return result;
  }).then(({ output }) => expect(output).toContain(SWAPPED));
}

describeEachTarget('swapping tables', ({ kind, flavor, database }) => {
  if (kind === 'sqlite') return void test.skip('SQLite copies the rows');

  test.runIf(flavor === 'mariadb')(
    'a table that is too wide for innodb_strict_mode is staged too',
    async () => {
      const db = await database();
      const texts = Array.from({ length: 400 }, (_, index) => `text${index} longtext`);
      await db.run('set innodb_strict_mode = off');
      await generations(db, 5, 7, `${ROWS}, ${texts}`);
      await copied(db, { write: { ...REPLACE, matchByName: true } });
      expect(await stateOf(db)).toBe('7:2:2');
    },
  );

  test('a transaction that is older than the new rows keeps the old ones', async () => {
    const db = await database();
    await generations(db, 50, MANY);
    const client = await otherSession(db, kind);
    const write = { ...REPLACE, ...(await swapper(db, kind)), batchSize: 500 };
    const { finished } = startDatax(copyJob(db, { write, setting: { speed: { channel: 1, record: MANY } } }));
    await eventually(async () => {
      const [stage] = await stagingTables(db, kind);
      expect(await column(db, `select id from ${stage} limit 1`)).toHaveLength(1);
    });
    await client.run('begin');
    await client.query('select count(*) from src');
    const { code, output } = await finished;
    expect([code, output]).toEqual([0, expect.stringContaining('a transaction that is older')]);
    expect([await stateOf(client), await stateOf(db)]).toEqual(['50:1:1', NEW]);
    await client.run('commit');
  });

  test('a reader that holds the table is not waited for', async () => {
    const db = await database();
    await generations(db, 50, MANY);
    const client = await db.connect();
    await client.run(
      ...(kind === 'mysql' ? ['set transaction isolation level read committed'] : []),
      'begin',
    );
    await stateOf(client);
    const { output } = await copied(db, { write: { ...REPLACE, ...(await swapper(db, kind)) } });
    expect([output, await stateOf(client)]).toEqual([expect.stringContaining('in one transaction'), NEW]);
    await client.run('commit');
  });

  test.runIf(kind === 'mysql')('the table keeps its definition, counter, views and grants', async () => {
    const db = await database();
    const columns = `id int auto_increment primary key, gen int not null default 3 comment 'it''s',
      note varchar(20) character set latin1, index by_note (note), check (gen > 0)`;
    await generations(db, 50, MANY, columns);
    const reader = (await swapper(db, kind)).username;
    await db.run(
      'create view shown as select * from dst',
      'alter table dst auto_increment = 900000',
      `grant select on dst to ${reader}`,
    );
    const describe = async () => [
      await lines(db, 'show create table dst'),
      await lines(db, `show grants for ${reader}`),
    ];
    const before = await describe();
    await swapped(db, { write: { ...REPLACE, ...(await swapper(db, kind)) } });
    expect([await describe(), await stateOf(db, 'shown'), await stagingTables(db, kind)]).toEqual([
      before,
      NEW,
      [],
    ]);
  });

  test.runIf(kind === 'mysql')('an account that cannot see transactions copies the rows', async () => {
    const db = await database();
    await generations(db, 50, MANY);
    const { output } = await copied(db, { write: REPLACE });
    expect([output, await stateOf(db)]).toEqual([
      expect.stringContaining('only an account with PROCESS'),
      NEW,
    ]);
  });

  test.runIf(kind === 'mysql')(
    'a key of a table that the account cannot see stays, and deletes nothing',
    async () => {
      const [db, hidden] = [await database(), await database()];
      await generations(db, 50, MANY, `${ROWS}, extra int`);
      await hidden.run(
        `create table child (id int, foreign key (id) references ${db.name}.dst (id) on delete cascade)`,
        'insert into child values (7)',
      );
      await copied(db, {
        write: { ...REPLACE, ...(await swapper(db, kind)), column: ['id', 'gen', 'note'] },
      });
      expect(await lines(hidden, 'select * from child')).toEqual(['7']);
      expect((await lines(hidden, 'show create table child'))[0]).toContain('`dst` (`id`)');
    },
  );

  test.runIf(kind === 'mysql')('an account without DROP is told beforehand', async () => {
    const db = await database();
    await generations(db, 5, 5);
    const account = await swapper(db, kind);
    await db.run(`revoke drop on ${db.name}.* from ${account.username}`);
    const { stderr } = await copy(db, { write: { ...REPLACE, ...account } });
    expect([stderr, await stagingTables(db, kind)]).toEqual([expect.stringMatching(/check: .*DROP/), []]);
  });

  const CATALOG = `select pg_get_indexdef(indexrelid) || coalesce(obj_description(indexrelid), '') from pg_index where indrelid = 'dst'::regclass
    union all select conname || pg_get_constraintdef(oid) from pg_constraint where conrelid = 'dst'::regclass
    union all select concat(relowner, reloptions, obj_description(oid), relpersistence) from pg_class where oid = 'dst'::regclass
    union all select aclexplode(relacl)::text from pg_class where oid = 'dst'::regclass
    union all select concat(attname, col_description(attrelid, attnum), pg_get_serial_sequence('dst', attname))
      from pg_attribute where attrelid = 'dst'::regclass and attnum > 0 and not attisdropped order by 1`;

  test.runIf(kind === 'postgresql').each(['serial', 'int generated always as identity'])(
    'the table keeps its indexes, constraints, grants, comments and options, and its %s',
    async (type) => {
      const db = await database();
      await db.run(
        `create table src as select n id, 2 gen, 'a' || n note from ${sequence(MANY)}`,
        `create table dst (gone int, id ${type} constraint own_key primary key, gen int constraint positive check (gen > 0), note text unique) with (fillfactor = 90)`,
        'alter table dst drop gone',
        'create index "By Gen" on dst (gen) where gen > 1; create index lowered on dst (lower(note))',
        "comment on table dst is 'it''s'; comment on column dst.gen is 'g'; comment on index lowered is 'i'",
        'grant select on dst to public; grant insert on dst to pg_monitor with grant option',
        'alter default privileges grant delete on tables to public',
        "select setval(pg_get_serial_sequence('dst', 'id'), 900000)",
      );
      const before = await lines(db, CATALOG);
      await swapped(db, { write: REPLACE });
      expect([await lines(db, CATALOG), await stateOf(db)]).toEqual([before, NEW]);
      expect(await lines(db, 'insert into dst (gen) values (1) returning id')).toEqual(['900001']);
    },
  );

  test.runIf(kind === 'postgresql')(
    'views follow the swap with their options and grants, under a reader',
    async () => {
      const db = await database();
      await generations(db, 50, MANY);
      await db.run(
        'create view shown with (security_barrier) as select * from dst where gen > 0 with check option',
        'create view grouped as select id, gen from dst group by id',
        'create view above as select shown.* from shown join dst using (id)',
        "grant select on shown to public; comment on view shown is 'kept'",
      );
      const views = () =>
        lines(
          db,
          "select oid, reloptions, relacl, obj_description(oid), pg_get_viewdef(oid) from pg_class where relname in ('shown', 'grouped', 'above') order by 1",
        );
      const before = await views();
      const client = await poll(db, kind, 'above');
      await swapped(db, { write: REPLACE });
      expect([await client.stop(), await stateOf(db, 'grouped'), await views()]).toEqual([
        ['50:1:1', NEW],
        NEW,
        before,
      ]);
    },
  );

  test.runIf(kind === 'postgresql').each([
    ['a materialized view', 'create materialized view shown as select * from dst', 'depends on it'],
    ['a view of another role', 'reset role; create view shown as select * from dst', 'depends on it'],
    [
      'a function of its type',
      "create function f(dst[]) returns int language sql as 'select 1'",
      'depends on it',
    ],
    ['a grant on a column', 'grant select (id) on dst to public', 'has settings'],
    ['a policy', 'create policy own on dst using (true)', 'depends on it'],
    ['a check that is not valid', 'alter table dst add check (gen > 1) not valid', 'is not defined like'],
  ])('a table with %s stays itself', async (_, sql, reason) => {
    const db = await database();
    await generations(db, 50, MANY);
    await db.run(sql);
    const id = () => lines(db, "select 'dst'::regclass::oid");
    const before = await id();
    const { output } = await copied(db, { write: REPLACE });
    expect([output, await id(), await stateOf(db)]).toEqual([expect.stringContaining(reason), before, NEW]);
  });

  test.runIf(kind === 'postgresql')(
    'one partition of a table is replaced, beside a publication of all',
    async () => {
      const db = await database();
      await db.run(
        `create table src as select n id, 2 gen from ${sequence(30)}`,
        'create table dst (id int primary key, gen int) partition by range (id)',
        'create table low partition of dst for values from (1) to (100); create table high partition of dst default',
        'insert into dst values (50, 1), (500, 1)',
        'reset role; create publication everything for all tables',
      );
      await copied(db, { write: { ...REPLACE, replaceWhere: 'id < 100' }, setting: { resume: true } });
      expect([await stateOf(db, 'low'), await stateOf(db, 'high')]).toEqual(['30:2:2', '1:1:1']);
    },
  );
});
