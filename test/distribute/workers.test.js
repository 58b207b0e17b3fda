import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventually, expectExit, folderTarget, rows, tableTarget } from '../checkpoint/helpers.js';
import { fileReader, folderWith } from '../files/helpers.js';
import { PLUGINS, streamJob } from '../fixtures/probe.js';
import { job } from '../support/datax.js';
import { describeCluster, slowly, sourceTable, targetDatabase } from './helpers.js';

// Its mounts are its own, as if it were another machine.
const ELSEWHERE = ['unshare', '--map-root-user', '--mount'];
const hasNamespaces = spawnSync(ELSEWHERE[0], [...ELSEWHERE.slice(1), 'true']).status === 0;

const expectFailure = ({ report, output }, code, message) =>
  expect(report.error, output).toEqual({ code, message: expect.stringMatching(message) });

describeCluster('workers', (cluster) => {
  test('one that is told to stop passes its group on, and a prepare step is never repeated', async () => {
    const queue = 'stopping';
    const [source, target] = [await sourceTable(3000), await tableTarget(await targetDatabase())];
    const copy = (hooks, core) =>
      job({ reader: source.reader({ table: 't' }), writer: target.writer(hooks), core });
    const first = await cluster.worker({ queue });
    const run = cluster.start(copy({}, slowly(500, 600)), { queue });
    await target.waitForRows(100);
    first.signalAll('SIGTERM');
    expect(await first.exited).toEqual([0, null]);
    const second = await cluster.worker({ queue });
    expectExit(await run.finished);
    await target.expectAll(3000);

    await target.db.run('create sequence calls');
    const calls = async () =>
      (await target.db.query('select case when is_called then last_value else 0 end::int from calls'))[0][0];
    const stuck = cluster.start(copy({ preSql: ["select nextval('calls'), pg_sleep(60)"] }, slowly(500, 6)), {
      queue,
    });
    await eventually(async () => expect(Number(await calls())).toBe(1));
    second.signalAll('SIGSTOP');
    await cluster.worker({ queue });
    expectFailure(await stuck.finished, 'STALLED', /^the prepare step timed out/);
    expect(Number(await calls())).toBe(1);
  });

  test.runIf(process.platform === 'linux')(
    'a step that freezes while its worker lives is run again',
    async () => {
      const queue = 'frozen-step';
      const [source, target] = [await sourceTable(1500), await tableTarget(await targetDatabase())];
      const { pid } = (await cluster.worker({ queue })).child;
      const copy = job({
        reader: source.reader({ table: 't' }),
        writer: target.writer(),
        core: slowly(500, 3),
      });
      const run = cluster.start(copy, { queue });
      await target.waitForRows(1);
      process.kill(parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8')), 'SIGSTOP');
      const result = await run.finished;
      expectExit(result);
      expect(result.stdout).toMatch(/Task group 0 goes on/);
      await target.expectAll(1500);
    },
  );

  test('one that lacks a plugin, a variable, the key or the version says so', async () => {
    const queue = 'lacking';
    const worker = await cluster.worker({ queue, env: { DATAX_CLUSTER_KEY: undefined } });
    const env = { DATAX_CLUSTER_KEY: undefined, ONLY_HERE: 'x' };
    const there = `worker pid ${worker.child.pid} `;
    const probe = job({ reader: { name: 'probereader' }, writer: { name: 'streamwriter' } });
    expectFailure(
      await cluster.run(probe, { queue, env, args: ['--plugin-dir', PLUGINS] }),
      'PLUGIN',
      `no reader named "probereader".*${there}`,
    );
    const variable = streamJob({ reader: { column: [{ value: '${env:ONLY_HERE}' }] } });
    expectFailure(await cluster.run(variable, { queue, env }), 'CONFIG', `ONLY_HERE is not set.*${there}`);
    expectFailure(
      await cluster.run(streamJob(), { queue }),
      'CONFIG',
      `${there}.*DATAX_CLUSTER_KEY is not set`,
    );

    const order = { version: '0.0.1', job: '', workerTimeoutSec: 30 };
    const old = (await cluster.client()).workflow.execute('dataxRun', {
      workflowId: 'old',
      taskQueue: queue,
      args: [order],
    });
    const { cause } = await old.catch((error) => error);
    expect(cause.cause.message).toMatch(new RegExp(`${there}.* runs datax-ts .* submitted with 0.0.1`));
  });

  test('one that makes something else of the job does not take part in it', async () => {
    const queue = 'differing';
    const [source, target] = [await sourceTable(3000), await tableTarget(await targetDatabase())];
    const reader = source.reader({ table: 't', where: 'id < ${env:BOUND}' });
    const first = await cluster.worker({ queue, env: { BOUND: '3000' } });
    const run = cluster.start(job({ reader, writer: target.writer(), core: slowly(300) }), { queue });
    await target.waitForRows(1);
    first.child.kill('SIGTERM');
    await cluster.worker({ queue, env: { BOUND: '2000' } });
    expectFailure(await run.finished, 'CONFIG', /another value for an \$\{env:\}/);
  });

  test.skipIf(!hasNamespaces)('one on another machine takes only the paths that it shares', async () => {
    const [queue, target, input] = [
      'elsewhere',
      folderTarget(),
      folderWith({ a: rows(0, 5), b: rows(5, 9) }),
    ];
    const args = ['--shared', input, join(target.folder, '..')];
    const foreign = await cluster.worker({ queue, args, launcher: ELSEWHERE });
    const copy = (from) =>
      job({ reader: fileReader(from), writer: target.writer(), setting: { speed: { channel: 2 } } });
    const local = folderWith({ c: rows(9, 12), d: rows(12, 15) });
    expectFailure(await cluster.run(copy(local), { queue }), 'CONFIG', `uses ${local} .* does not share`);
    expectFailure(await cluster.run(streamJob(), { queue }), 'CONFIG', /keeps its marks in/);
    expect(existsSync(target.folder)).toBe(false);
    expectExit(await cluster.run(copy(input), { queue }));

    const before = foreign.output();
    await cluster.worker({ queue, args: ['--channels', '1'] });
    expectExit(await cluster.run(copy('.'), { queue, cwd: local }));
    expect(foreign.output()).toBe(before);
    await target.expectAll(15);
  });
});
