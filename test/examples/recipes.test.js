import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, inject, test } from 'vitest';
import { queryFile } from '../support/duckdb.js';
import { createDatabase } from '../support/mysql.js';
import { createPostgresqlDatabase } from '../support/postgresql.js';
import { ACCOUNT } from '../support/servers/account.js';
import { commandsIn, examples, localized } from './manual.js';
import { terminal } from './running.js';

const { mariadb, postgresql } = inject('servers');

/** A shop with 1,000 orders, an empty warehouse, and a shell that knows both by name. */
async function kitchen(files) {
  const [shop, dw] = [await createDatabase(mariadb), await createPostgresqlDatabase(postgresql)];
  await shop.run(
    'create table orders (id int primary key, day date, note text, updated_at datetime not null, key by_day (day))',
    `insert into orders select seq, '2025-04-01' + interval seq % 2 day, 'new', '2025-04-01' + interval seq second from seq_1_to_1000`,
  );
  const connections = localized(examples('docs/recipes.md', 'json')[0].replaceAll('etl@', ''), {
    'source:3306/shop': `127.0.0.1:${mariadb.port}/${shop.name}`,
    'target:5432/dw': `127.0.0.1:${postgresql.port}/${dw.name}`,
  }).replaceAll('://', `://${ACCOUNT.username}@`);
  const { cwd, run } = terminal({ 'datax/connections.json': connections, ...files });
  const env = { DB_PASSWORD: ACCOUNT.password, XDG_CONFIG_HOME: cwd, DATAX_CONFIG: undefined };
  const notes = () => dw.query('select note, count(*) from orders group by note order by note');
  return { shop, dw, cwd, notes, run: (script) => run(script, env) };
}

describe.skipIf(!mariadb || !postgresql)('the recipes', () => {
  test('a nightly refresh', async () => {
    const [command] = examples('docs/recipes.md#nightly-refresh', 'sh');
    const { shop, dw, notes, run } = await kitchen();
    await run(command);
    await dw.run("update orders set note = 'old'");
    expect(await run(command)).toBe('');
    await shop.run('delete from orders where id > 10');
    await expect(run(command)).rejects.toThrow('MIN_RECORDS');
    expect(await notes()).toEqual([['new', '1000']]);
  });

  test('a mirror', async () => {
    const [save, mirror, repair] = commandsIn(examples('docs/recipes.md#mirror', 'sh')[0]);
    const { shop, notes, run } = await kitchen();
    await run(`${save}; ${mirror}`);
    await shop.run(
      'delete from orders where id = 1',
      "update orders set note = 'dated', updated_at = '2025-04-02' where id = 2",
      "update orders set note = 'undated' where id = 3",
    );
    await run(mirror);
    expect((await notes()).join(' ')).toBe('dated,1 new,998');
    await run(repair);
    expect((await notes()).join(' ')).toBe('dated,1 new,997 undated,1');
  });

  test('a migration', async () => {
    const [script] = examples('docs/recipes.md#migration', 'sh');
    const { dw, notes, run } = await kitchen();
    expect(await run(script)).toContain('CREATE INDEX');
    expect(await notes()).toEqual([['new', '1000']]);
    expect(await dw.query("select count(*) from pg_indexes where tablename = 'orders'")).toEqual([['2']]);
  });

  test('a vendor folder', async () => {
    const [text] = examples('docs/recipes.md#vendor-folder', 'json');
    const { dw, cwd, run } = await kitchen({
      'job.json': text,
      'inbox/a.csv': 'Price;Article\n1.234,50;007\n',
    });
    await run('touch -d yesterday inbox/a.csv; datax job.json; datax job.json');
    expect(await dw.query('select * from prices')).toEqual([['007', '1234.50', 'a.csv']]);
    expect(readdirSync(join(cwd, 'loaded'))).toEqual(['a.csv']);
  });

  test('a lake export', async () => {
    const [text] = examples('docs/recipes.md#lake-export', 'json');
    const { cwd, run } = await kitchen({ 'job.json': text });
    await run('for day in 02 03 03; do datax job.json --date 2025-04-$day; done');
    for (const day of ['01', '02']) {
      const folder = join(cwd, `lake/orders/day=2025-04-${day}`);
      const [name, ...others] = readdirSync(folder);
      expect(others).toEqual([]);
      expect(await queryFile(readFileSync(join(folder, name)), 'select count(*) from FILE')).toEqual([
        ['500'],
      ]);
    }
  });
});
