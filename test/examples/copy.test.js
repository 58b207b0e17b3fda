import { expect, test } from 'vitest';
import { pluginFiles } from '../plugins/helpers.js';
import { expectCopyExamples, hasCopyServers } from './copy.js';
import { examples, parsed } from './manual.js';
import { terminal } from './running.js';

test.skipIf(!hasCopyServers)('the one-line copies', () => expectCopyExamples());

test('--set and --print-job', async () => {
  const [script] = examples('docs/copy.md#any-other-setting', 'sh');
  const { run } = terminal({ 'old.csv': Buffer.from('id,name\n1,\xb6\xa9\n', 'latin1') });
  await run(script);
  expect(await run('cat new.jsonl')).toBe('{"id":1,"name":"订"}\n');
});

test("a stranger's reader is found by its scheme", async () => {
  const [keys] = examples('docs/copy.md#in-a-plugin', 'json');
  const text = { type: 'string' };
  const properties = {
    address: text,
    collection: text,
    username: text,
    password: { ...text, secret: true, environment: 'SHOP_KEY' },
  };
  const code = `({ options }) => ({
    columns: ['address', 'collection', 'username', 'password'].map((name) => ({ name, type: 'string' })),
    *read() { yield [options]; },
  })`;
  const manifest = { ...parsed(keys), options: { type: 'object', properties } };
  const { run } = terminal(pluginFiles('plugins/shopreader', 'reader', code, manifest));
  const command = 'datax copy --plugin-dir plugins shop://etl@127.0.0.1/a -';
  expect(await run(`${command} --table carts`, { SHOP_KEY: 'k' })).toBe(
    'address,collection,username,password\nshop://127.0.0.1/a,carts,etl,k\n',
  );
  await expect(run(`${command} --table carts --where x`)).rejects.toThrow(
    '--where does not apply to shopreader',
  );
});
