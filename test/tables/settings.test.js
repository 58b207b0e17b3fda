import { expect, test } from 'vitest';
import { describeEachTarget, lines } from '../across/targets.js';
import { copied, copy } from '../support/copy.js';
import { sampleMysqlRepeats } from '../support/sweep.js';

describeEachTarget("the writer's tables", ({ flavor, database }) => {
  sampleMysqlRepeats({ flavor });
  async function shop() {
    const [db, to] = [await database(), await database()];
    for (const table of ['items', 'events']) {
      await db.run(
        `create table ${table} (id int not null primary key, note varchar(9))`,
        `insert into ${table} values (1, 'new'), (2, 'new')`,
      );
    }
    await to.run(
      'create table products (sku int not null primary key, title varchar(9))',
      "insert into products values (1, 'old'), (3, 'old')",
    );
    return [db, to];
  }
  const options = (to, tables, write) => ({
    to,
    read: { table: '*' },
    write: { table: '@table', createTable: true, tables, ...write },
  });

  test('one table has a name, columns and a writeMode of its own', async () => {
    const [db, to] = await shop();
    await copied(db, {
      ...options(to, { ITEMS: { table: 'products', column: ['sku', 'title'], writeMode: 'update' } }),
      channel: 2,
    });
    expect(await lines(to, 'select * from products order by 1')).toEqual(['1:new', '2:new', '3:old']);
    expect(await lines(to, 'select * from events order by 1')).toEqual(['1:new', '2:new']);
  });

  test('one table has a replaceWhere of its own', async () => {
    const [db, to] = await shop();
    await copied(
      db,
      options(to, { items: { table: 'products', replaceWhere: 'sku < 3' } }, { loadMode: 'replace' }),
    );
    expect(await lines(to, 'select * from products order by 1')).toEqual(['1:new', '2:new', '3:old']);
  });

  test.each([
    [{ item: { table: 'products' } }, {}, /tables has "item", but the job reads no table of that name/],
    [{ items: { writeMode: 'merge' } }, {}, /writeMode must be/],
    [{ items: { table: 'products' } }, { table: 'products' }, /table must have @table in it/],
    [
      { items: { table: 'products' }, events: { table: 'products' } },
      { loadMode: 'replace' },
      /names it twice/,
    ],
  ])('%j is refused', async (tables, write, message) => {
    const [db, to] = await shop();
    expect((await copy(db, options(to, tables, write))).stderr).toMatch(message);
  });
});
