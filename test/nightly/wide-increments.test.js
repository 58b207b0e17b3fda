import { expect, test } from 'vitest';
import { expectExit, range } from '../checkpoint/helpers.js';
import { copyJob } from '../support/copy.js';
import { describeDatabases, following, machine } from './helpers.js';

describeDatabases('an incremental job', (server) => {
  test('tells the rows at its mark apart in a table of 1,000 columns without a key', async () => {
    const [db, to, here] = [await server.database(), await server.database(), machine()];
    const columns = ['step', ...range(1, 1000).map((index) => `c${index}`)].map((name) => `${name} integer`);
    await db.run(`create table src (${columns.join()})`);
    await to.run(`create table dst (${columns.join()})`);
    for (const last of [1, 2]) {
      await db.run(`insert into src (step, c999) values (1, ${last})`);
      expectExit(await here.run(copyJob(db, { to, read: { incremental: following('step', server) } })));
    }
    expect((await to.query('select c999 from dst order by c999')).flat().map(Number)).toEqual([1, 2]);
  });
});
