import { expect, inject, test } from 'vitest';
import { database, has, lines } from '../schemas/helpers.js';
import { countObjects, createLibrary } from '../schemas/library.js';
import { ACCOUNT } from '../support/servers/account.js';
import { examples, parsed } from './manual.js';
import { printedBy } from './running.js';

test.skipIf(!has('mariadb', 'postgresql'))('a whole schema', async () => {
  const { mariadb, postgresql } = inject('servers');
  const [text] = examples('docs/schemas.md', 'json');
  const [source, target] = [await database('mariadb'), await database('postgresql')];
  await createLibrary(source, 20);
  await source.run('rename table author to Author');
  const content = parsed(text, {
    'old-db/library': `127.0.0.1:${mariadb.port}/${source.name}`,
    'new-db/library': `127.0.0.1:${postgresql.port}/${target.name}`,
    '"etl"': `"${ACCOUNT.username}"`,
  });
  await printedBy(content, { env: { DB_PASSWORD: ACCOUNT.password } });
  expect((await countObjects(target))['foreign keys']).toBe(9);
  expect(await lines(target, 'select pg_typeof(summary), name from book, author limit 1')).toEqual([
    'character varying|Zoë 1',
  ]);
});
