import { readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, inject } from 'vitest';
import { queryFile } from '../support/duckdb.js';
import { createDatabase } from '../support/mysql.js';
import { createPostgresqlDatabase } from '../support/postgresql.js';
import { ACCOUNT } from '../support/servers/account.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { commandsIn, examples } from './manual.js';
import { terminal } from './running.js';

const { mariadb, postgresql } = inject('servers');
export const hasCopyServers = Boolean(mariadb && postgresql);

/** Runs the first block of the page, with the `datax` of the folder `bin` if one is given. */
export async function expectCopyExamples(bin) {
  const [shop, dw] = [await createPostgresqlDatabase(postgresql), await createDatabase(mariadb)];
  const { username, password } = ACCOUNT;
  const shopAt = `${username}@127.0.0.1:${postgresql.port}/${shop.name}`;
  const connections = {
    shop: { url: `postgres://${shopAt}`, password: '${env:PGPASSWORD}' },
    dw: { url: `mysql://${username}@127.0.0.1:${mariadb.port}/${dw.name}`, password: '${file:dw.password}' },
  };
  const others = Array.from({ length: 30_000 }, (_, index) => `${index + 3},1.25,box\n`).join('');
  const { cwd, run } = terminal({
    'orders.csv': `id,total,note\n1,250.75,\n2,9.25,""\n${others}`,
    'a.csv.gz': gzipSync('code,n\n007,1\n'),
    'datax/connections.json': JSON.stringify(connections),
    'datax/dw.password': password,
  });
  const env = { PGPASSWORD: password, XDG_CONFIG_HOME: cwd, DATAX_CONFIG: undefined };
  if (bin) env.PATH = bin + delimiter + process.env.PATH;
  const [load, query, tables, stdin, stdout] = commandsIn(examples('docs/copy.md', 'sh')[0]);
  const notes = 'select id, note from orders where id < 3 order by id';
  const expectedNotes = [
    ['1', null],
    ['2', ''],
  ];

  expect(load).toContain('://etl@db/shop ');
  await run(load.replace('etl@db/shop', shopAt), env);
  expect(await shop.query(notes)).toEqual(expectedNotes);

  await run(query, env);
  const parquet = readFileSync(join(cwd, 'out.parquet'));
  expect(await queryFile(parquet, 'select id, total::double from read_parquet(FILE)')).toEqual([
    ['1', '250.75'],
  ]);

  await shop.run('create table order_lines as select 5 as n', 'create table stock (n int)');
  await run(tables, env);
  expect((await dw.query('show tables')).flat().sort()).toEqual(['datax_progress', 'order_lines', 'orders']);
  expect(await dw.query(notes)).toEqual(expectedNotes);
  expect(await dw.query('select count(*) from orders')).toEqual([['30002']]);

  await run(stdin, env);
  expect(await createSqliteDatabase(join(cwd, 'a.db')).query('select * from a')).toEqual([['007', 1n]]);

  const lines = (await run(`{ ${stdout}; } 2> errors`, env)).trim().split('\n');
  expect(lines).toHaveLength(10);
  expect(Object.keys(JSON.parse(lines[0]))).toEqual(['id', 'total', 'note']);
  expect(readFileSync(join(cwd, 'errors'), 'utf8')).toBe('');
}
