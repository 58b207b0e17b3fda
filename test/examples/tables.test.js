import { join } from 'node:path';
import { expect, test } from 'vitest';
import { lines } from '../across/targets.js';
import { sequence } from '../support/copy.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { examples } from './manual.js';
import { terminal } from './running.js';

function withJob(text) {
  const { cwd, run } = terminal({ 'job.json': text });
  const [shop, reports] = ['shop.db', 'reports.db'].map((name) => createSqliteDatabase(join(cwd, name)));
  return { run, shop, reports };
}

test('refreshing a table', async () => {
  const [text, commands] = examples('docs/refreshing.md', 'json sh');
  const { run, shop, reports } = withJob(text);
  for (const [db, note] of [
    [shop, 'new'],
    [reports, 'old'],
  ])
    await db.run(
      'create table sales (id integer primary key, day date, note text)',
      `insert into sales select n, '2024-01-0' || (1 + n % 3), '${note}' from ${sequence(60)}`,
    );
  const states = [];
  for (const command of commands.trim().split('\n')) {
    await run(command);
    states.push(
      (await lines(reports, 'select distinct day, note from sales order by 1'))
        .join()
        .replaceAll('2024-01-', ''),
    );
  }
  expect(states).toEqual(['01:old,02:new,03:old', '01:new,02:new,03:new']);
});

test('a source that has gained a column', async () => {
  const { run, shop, reports } = withJob(...examples('docs/schema-changes.md', 'json'));
  await shop.run(
    'create table customers (id integer primary key, mail text)',
    "insert into customers values (1, 'a')",
  );
  await reports.run('create table customers (id integer primary key)', 'insert into customers values (1)');
  expect(await run('datax ddl job.json')).toContain('ADD COLUMN "mail" TEXT;');
  await run('datax job.json');
  expect(await lines(reports, 'select * from customers')).toEqual(['1:a']);
});
