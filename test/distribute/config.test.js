import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventually, expectExit, expectRefused, paced } from '../checkpoint/helpers.js';
import { clockAt, configWith, connectionTo, named } from '../support/config.js';
import { column, count } from '../support/copy.js';
import { job, runDatax, tempDir } from '../support/datax.js';
import { startWorker } from '../support/worker.js';
import { describeCluster, KEY, sourceTable, targetDatabase } from './helpers.js';

const NO_KEY = { DATAX_CLUSTER_KEY: undefined };

describeCluster('the config folder and dates in a distributed run', (cluster) => {
  const coreOf = (taskQueue) => ({
    'core.json': JSON.stringify({ core: { temporal: { address: '${file:address}', taskQueue } } }),
    address: cluster.address,
  });
  let shared;
  beforeAll(async () => void (shared = await cluster.lastingWorker()));
  afterAll(() => shared?.stop());

  async function databases(rows = 10) {
    const [source, target] = [await sourceTable(rows), await targetDatabase()];
    await target.run('create table t (id bigint, note text)');
    const content = job({
      reader: named('mysqlreader', 'shop', { table: 't', column: ['*'] }),
      writer: named('postgresqlwriter', 'dw', { table: 't', column: ['*'] }),
    });
    return { source, target, content };
  }

  test("a worker takes its settings from its own folder, and names and defaults from the submitter's", async () => {
    const { source, target, content } = await databases();
    const other = await sourceTable(3);
    const [shop, dw] = [connectionTo(source), connectionTo(target)];
    const theirs = configWith({ shop: connectionTo(other), dw }, coreOf('own'));
    const workerEnv = { SHOP_PW: shop.password, DW_PW: dw.password, SHOP_URL: other.url };
    const worker = await startWorker(['--config', theirs.DATAX_CONFIG], { env: workerEnv });
    try {
      const connections = {
        shop: { ...shop, password: '${env:SHOP_PW}' },
        dw: { ...dw, password: '${env:DW_PW}' },
        unused: { ...dw, password: 'Plum-4471-Pear' },
      };
      const args = ['-mode', 'distribute'];
      const result = await runDatax(content, { args, env: configWith(connections, coreOf('own')) });
      expectExit(result);
      expect(await count(target, 't')).toBe(10);
      const { readable } = await cluster.historyOf(result);
      expect(readable).toContain('${env:SHOP_PW}');
      for (const secret of ['Plum-4471-Pear', shop.password, dw.password])
        expect(readable).not.toContain(secret);

      const byVariable = { ...connections, shop: { ...connections.shop, url: '${env:SHOP_URL}' } };
      const env = { ...configWith(byVariable, coreOf('own')), SHOP_URL: source.url };
      expectRefused(await runDatax(content, { args, env }), 'names another server here');
      const lacking = configWith({ dw: connections.dw }, coreOf('own'));
      expectRefused(
        await runDatax(content, { args, env: lacking }),
        'no connection named "shop" in the submitter',
      );
      expect(await count(target, 't')).toBe(10);
    } finally {
      await worker.stop();
    }
  });

  test.each([
    { url: 'mysql://etl@127.0.0.1:1/shop', password: 'Plum-4471' },
    { url: '${env:URL}', password: '${env:PW:-Plum-4471}' },
    { url: '${env:URL}', accessId: 'Plum-4471' },
    'mysql://etl:Plum-4471@127.0.0.1:1/shop',
    'mysql://etl:Plum/4471@127.0.0.1:1/shop',
    'mysql://127.0.0.1:1/shop?password=Plum-4471',
  ])('the secret of %j is not sent without a key', async (shop) => {
    const content = job({ reader: named('mysqlreader', 'shop'), writer: { name: 'streamwriter' } });
    expectRefused(
      await cluster.run(content, { env: { ...configWith({ shop }), ...NO_KEY } }),
      "Temporal's history",
    );
  });

  test("a literal password travels under the key, and the submitter's core.json holds", async () => {
    const { source, target, content } = await databases();
    const core = { plugin: { reader: { '*': { parameter: { where: 'id < 4' } } } } };
    const connections = { shop: connectionTo(source), dw: connectionTo(target) };
    const result = await cluster.run(content, {
      env: { ...configWith(connections, { 'core.json': JSON.stringify(core) }), ...KEY },
    });
    expectExit(result);
    expect(await count(target, 't')).toBe(4);
    expect((await cluster.historyOf(result)).readable).not.toContain(connections.dw.password);
  });

  test('all steps have one date, which a cancelled run keeps without a state folder', async () => {
    const [source, target] = [await sourceTable(3000), await targetDatabase()];
    await target.run(
      'create table t_0501 (id bigint, day text)',
      'create table t_0502 (id bigint, day text)',
    );
    const dated = (setting) =>
      job({
        reader: source.reader({ table: 't', column: ['id', "'${date:MMdd HHmmssSSS}'"], splitPk: 'id' }),
        writer: target.writer({ table: 't_${date:MMdd}' }),
        setting,
      });
    const on = (day) => ({
      env: { ...clockAt(`2024-05-0${day}T12:00:00Z`), DATAX_STATE_DIR: join(tempDir(), 'state') },
    });
    const first = cluster.start(dated(paced(300, 2)), on(1));
    await eventually(async () => expect(await count(target, 't_0501')).toBeGreaterThan(0));
    first.child.kill('SIGTERM');
    expectExit(await first.finished, 143);
    expectExit(await cluster.run(dated({ speed: { channel: 2 } }), on(2)));
    expect([await count(target, 't_0501'), await count(target, 't_0502')]).toEqual([3000, 0]);
    expect(await column(target, 'select distinct day from t_0501')).toEqual([
      expect.stringMatching(/^0501 1200/),
    ]);
    expectExit(await cluster.run(dated(), { args: ['--date', '2024-05-02'] }));
    expect(await column(target, 'select distinct day from t_0502')).toEqual(['0502 000000000']);
  });
});
