import { expect, test } from 'vitest';
import { copied, sequence } from '../support/copy.js';
import { describeEachServer } from '../support/mysql.js';

const ROWS = 300;

describeEachServer('many bad rows for a table with a trigger', (server) => {
  test.each([
    ['logs each row', 'insert into @log (id) values (new.id)', ''],
    ['logs each key once', 'insert into @log (id) values (new.id)', 'primary key'],
    ['changes the key and fills a NULL', 'set new.id = (new.id + new.n) % 150, new.v = ifnull(new.v, 0)', ''],
    ['refuses some', "if new.n % 50 = 7 then signal sqlstate '45000'; end if", ''],
  ])('that %s end as single inserts would', async (_, body, logKey) => {
    const db = await server.database();
    await db.run(
      `create table src as select n, n % 110 as id, if(n % 7 = 0, null, n % 9) as v from ${sequence(ROWS)}`,
    );
    for (const table of ['dst', 'model'])
      await db.run(
        `create table ${table} (n int, id int primary key, v int not null, check (v <> 4))`,
        `create table ${table}_log (id int ${logKey})`,
        `create trigger ${table}_t before insert on ${table} for each row ${body.replace('@log', `${table}_log`)}`,
      );
    const querySql = 'select * from src order by n';
    let refused = 0;
    for (const row of await db.query(querySql))
      await db.run(`insert into model values (${row.map(String).join()})`).catch(() => refused++);

    const { report } = await copied(db, { read: { querySql }, setting: { errorLimit: { percentage: 1 } } });
    expect(report.recordsDirty).toBe(refused);
    for (const suffix of ['', '_log'])
      expect(await db.query(`select * from dst${suffix} order by id`)).toEqual(
        await db.query(`select * from model${suffix} order by id`),
      );
  });
});
