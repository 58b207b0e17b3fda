import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, inject, test } from 'vitest';
import { folderWith } from '../files/helpers.js';
import { job, runCommand } from '../support/datax.js';
import { createDatabase } from '../support/mysql.js';
import { createPostgresqlDatabase } from '../support/postgresql.js';
import { ACCOUNT } from '../support/servers/account.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { examples, localized, ROOT } from './manual.js';
import { constants, printedBy, terminal } from './running.js';

const { mariadb, postgresql } = inject('servers');

/** A source with two orders and an empty target, and the address of each. */
async function shops() {
  const [source, target] = [await createDatabase(mariadb), await createDatabase(mariadb)];
  for (const db of [source, target]) await db.run('create table orders (id int primary key, day date)');
  await source.run("insert into orders values (1, '2025-04-01'), (2, '2025-04-02')");
  const [from, to] = [source, target].map(({ name }) => `127.0.0.1:${mariadb.port}/${name}`);
  return { from, to, copied: async () => (await target.query('select id from orders')).flat() };
}

describe.skipIf(!mariadb || !postgresql)('the examples with a database', () => {
  test("the README's copy", async () => {
    const [command] = examples('README.md#a-real-copy', 'sh');
    const { from, to, copied } = await shops();
    const { cwd, run } = terminal();
    for (const name of ['bin', 'job']) symlinkSync(join(ROOT, name), join(cwd, name));
    const ours = { '…': ACCOUNT.password, etl: ACCOUNT.username, 'db1:3306/shop': from, 'db2:3306/shop': to };
    await run(localized(command, ours));
    expect(await copied()).toEqual(['1', '2']);
  });

  test('a whole job file', async () => {
    const [text] = examples('docs/jobs.md', 'json');
    const { from, to, copied } = await shops();
    const ours = { etl: ACCOUNT.username, 'source:3306/shop': from, 'target:3306/shop': to };
    const { run } = terminal({
      'job.json': localized(text, ours),
      'target.password': `${ACCOUNT.password}\n`,
    });
    expect(await run('datax -q job.json -p -Dday=2025-04-02', { SOURCE_PASSWORD: ACCOUNT.password })).toBe(
      '',
    );
    expect(await copied()).toEqual(['2']);
  });

  test('from MySQL into a file, and from there into PostgreSQL', async () => {
    const { from } = await shops();
    const target = await createPostgresqlDatabase(postgresql);
    const etl = ACCOUNT.username;
    const to = `127.0.0.1:${postgresql.port}/${target.name}`;
    const { run } = terminal({
      'dump.json': localized(examples('docs/mysql.md', 'json')[0], { etl, 'db:3306/shop': from }),
      'load.json': localized(examples('docs/postgresql.md', 'json')[0], { etl, 'db:5432/shop': to }),
    });
    const script = 'datax -q dump.json; mv out/orders__*.csv orders.csv; datax -q load.json';
    expect(await run(script, { DB_PASSWORD: ACCOUNT.password })).toBe('');
    expect(await target.query('select id, day::text from orders order by id')).toEqual([
      ['1', '2025-04-01'],
      ['2', '2025-04-02'],
    ]);
  });

  test.each([
    ['MariaDB', () => createDatabase(mariadb)],
    ['PostgreSQL', () => createPostgresqlDatabase(postgresql)],
    ['SQLite', createSqliteDatabase],
  ])('a progress table that is made by hand in %s', async (_, create) => {
    const [table] = examples('docs/checkpoints.md#the-progress-table', 'sql');
    const db = await create();
    await db.run(table, 'create table t (note text)');
    await printedBy({ reader: constants('a'), writer: db.writer({ table: 't' }) }, { args: ['--resume'] });
    expect(await db.query('select note from t')).toEqual([['a']]);
    expect(await db.query('select id from datax_progress')).not.toEqual([]);
  });

  test("a check's warning", async () => {
    const [warning] = examples('docs/verifying.md#check', 'text');
    const [source, target] = [await createDatabase(mariadb), await createPostgresqlDatabase(postgresql)];
    await source.run('create table orders (amount decimal(14,4))');
    await target.run('create table orders (amount numeric(14,2))');
    const content = job({
      reader: source.reader({ table: 'orders' }),
      writer: target.writer({ table: 'orders' }),
    });
    const cwd = folderWith({ 'jobs/orders.json': JSON.stringify(content) });
    expect((await runCommand(['check', 'jobs/'], { cwd })).stdout).toContain(warning);
  });
});
