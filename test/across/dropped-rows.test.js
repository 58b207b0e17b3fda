import { expect, test } from 'vitest';
import { copied, count, tables } from '../support/copy.js';
import { describePostgresql } from '../support/postgresql.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { describeEachTarget } from './targets.js';

const COLUMNS = 'id int primary key, v int';
const ROWS = '(1, 1), (2, 2), (3, 3)';
const ONE_DROPPED = { recordsRead: 3, recordsWritten: 2, recordsDropped: 1, recordsDirty: 0 };

describeEachTarget('dropped rows', ({ database, paths }) => {
  test.each(paths)('those that insert ignore skips are counted apart by %s', async (_, options) => {
    const db = await database();
    await tables(db, COLUMNS, ROWS);
    await db.run('insert into dst values (2, 0)');
    const { report } = await copied(db, { write: { writeMode: 'insert ignore', ...options } });
    expect(report).toMatchObject(ONE_DROPPED);
  });
});

describePostgresql('dropped rows', (server) => {
  const SIEVE =
    'create function sieve() returns trigger language plpgsql as $$ begin return case when new.id <> 2 then new end; end $$';
  const onRowsOf = (table) =>
    `create trigger sieve before insert on ${table} for each row execute function sieve()`;
  const PARTITIONED = [
    'drop table dst',
    `create table dst (${COLUMNS}) partition by range (id)`,
    'create table part partition of dst default',
  ];

  test.each([
    ['a trigger', 'insert', [onRowsOf('dst')]],
    ['a trigger', 'update', [onRowsOf('dst')]],
    ["a partition's trigger", 'insert', [...PARTITIONED, onRowsOf('part')]],
    [
      'a trigger under a view',
      'insert',
      ['alter table dst rename to base', 'create view dst as table base', onRowsOf('base')],
    ],
    ['a rule', 'insert', ['create rule r as on insert to dst where new.id = 2 do instead nothing']],
  ])('those that %s drops under %s are counted apart', async (_, writeMode, statements) => {
    const db = await server.database();
    await tables(db, COLUMNS, ROWS);
    await db.run(SIEVE, ...statements);
    expect((await copied(db, { write: { writeMode } })).report).toMatchObject(ONE_DROPPED);
    expect(await count(db)).toBe(2);
  });
});

test.each(['insert', 'replace', 'update'])(
  'rows that a SQLite trigger drops under %s are counted apart',
  async (writeMode) => {
    const db = createSqliteDatabase();
    await tables(db, COLUMNS, ROWS);
    await db.run('create trigger sieve before insert on dst when new.id = 2 begin select raise(ignore); end');
    expect((await copied(db, { write: { writeMode } })).report).toMatchObject(ONE_DROPPED);
  },
);

test('a row of a SQLite view is written if its trigger stores it', async () => {
  const db = createSqliteDatabase();
  await tables(db, COLUMNS, ROWS);
  await db.run(
    'create view front as select * from dst',
    'create trigger pass instead of insert on front when new.id <> 2 begin insert into dst values (new.id, new.v); end',
  );
  expect((await copied(db, { write: { table: 'front' } })).report).toMatchObject(ONE_DROPPED);
});
