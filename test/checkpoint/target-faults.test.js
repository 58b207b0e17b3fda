import { describe, expect, inject, onTestFinished, test } from 'vitest';
import { newChannel } from '../channel/helpers.js';
import { fileReader, folderWith } from '../files/helpers.js';
import { connectAsRoot } from '../support/connection.js';
import { job, runDatax, startDatax } from '../support/datax.js';
import { serverEndpoint } from '../support/jobs.js';
import { describeEachServer } from '../support/mysql.js';
import { connectAsPostgres } from '../support/postgresql-connection.js';
import { startProxy } from '../support/proxy.js';
import { startServer } from '../support/servers/start.js';
import { sampledOn } from '../support/sweep.js';
import {
  COLUMNS,
  describeServerTargets,
  eventually,
  expectExit,
  filesOf,
  kill,
  paced,
  rows,
  spoolJob,
  tableTarget,
  throughProxy,
  visibleIn,
} from './helpers.js';

describeServerTargets('a target that fails', (newTarget, server) => {
  const through = (proxy) => throughProxy(server, proxy);
  const jobs = {
    spool: (folder, writer) => spoolJob(folder, writer, { commitCount: 200 }, paced(800)),
    'resumable run': (folder, writer) =>
      job({
        reader: fileReader(folder, { column: COLUMNS }),
        writer,
        setting: { ...paced(600), resume: true },
      }),
  };
  for (const [kind, plain] of Object.entries(jobs))
    jobs[`${kind} with a file channel`] = (...args) =>
      newChannel().on(plain(...args), { writerRetrySec: 30 });

  test.each([
    ['spool', ['mariadb']],
    ['resumable run', ['mysql']],
    ['spool with a file channel', ['mysql']],
    ['resumable run with a file channel', ['postgresql']],
  ])('a lost COMMIT reply repeats no row of a %s', async (kind, sample) => {
    sampledOn(server, ...sample);
    const [target, proxy] = [await newTarget(), await startProxy(server)];
    const folder = folderWith({ ...filesOf(10, 50), 'long.csv': rows(500, 3000) });
    const run = startDatax(jobs[kind](folder, target.writer(through(proxy))));
    await target.waitForRows();
    for (let drop = 0; drop < 3; drop++) await proxy.drop({ afterClientSends: /commit\b/i });
    const result = await run.finished;
    expectExit(result);
    expect(result.stdout).toContain('Trying again from the last commit');
    expect(result.report).toMatchObject({ recordsRead: 3000, recordsWritten: 3000 });
    await target.expectAll(3000);
  });

  test('the waits double up to maxBackoff, and a signal cuts them short', async () => {
    sampledOn(server, 'mariadb');
    const [target, proxy] = [await newTarget(), await startProxy(server)];
    const spool = folderWith({ 'a.csv': rows(0, 5000) });
    const options = { commitCount: 100, maxBackoff: 700 };
    const run = startDatax(spoolJob(spool, target.writer(through(proxy)), options, paced(1000)));
    await target.waitForRows();
    proxy.refuse();
    await run.waitFor(/in 250 ms[^]*in 500 ms[^]*in 700 ms/);
    run.child.kill('SIGTERM');
    expectExit(await run.finished, 143);
    expect(visibleIn(spool)).toEqual(['a.csv.inprogress']);
  });

  test('a watch waits for a target that is down at its start', async () => {
    sampledOn(server, 'mysql', 'postgresql');
    const [target, proxy] = [await newTarget(), await startProxy(server)];
    proxy.refuse();
    const run = startDatax(
      spoolJob(folderWith({ a: rows(0, 5) }), target.writer(through(proxy)), { watch: true }),
    );
    await run.waitFor(/Trying again from the last commit/);
    proxy.accept();
    await eventually(() => target.expectAll(5));
  });

  test('after retrySec the job fails, and the next run goes on from the mark', async () => {
    sampledOn(server, 'mariadb', 'postgresql');
    const [target, proxy] = [await newTarget(), await startProxy(server)];
    const spool = folderWith({ 'a.csv': rows(0, 5000) });
    const options = { commitCount: 100 };
    const run = startDatax(
      spoolJob(spool, target.writer(through(proxy)), options, { ...paced(1000), retrySec: 0.3 }),
    );
    await target.waitForRows();
    proxy.refuse();
    const failed = await run.finished;
    expectExit(failed, 1);
    expect(failed.stderr).toContain('job.setting.retrySec');
    expectExit(await runDatax(spoolJob(spool, target.writer(), options)));
    await target.expectAll(5000);
  });
});

describe.each(['mariadb', 'mysql', 'postgresql'])('%s', (flavor) => {
  test.skipIf(!inject('servers')[flavor])(
    'a job outlives a crash of its database',

    async () => {
      sampledOn({ flavor }, 'mariadb', 'postgresql');
      const server = await startServer(flavor);
      onTestFinished(server.stop);
      const isPostgres = flavor === 'postgresql';
      async function query(sql, database = 'shop') {
        const connection = await (isPostgres ? connectAsPostgres : connectAsRoot)(server.port, database);
        try {
          if (isPostgres && database === 'shop') await connection.run(`set role ${server.username}`);
          return await connection.query(sql);
        } finally {
          await connection.close();
        }
      }
      await query(
        `create database shop ${isPostgres ? `owner ${server.username}` : 'character set utf8mb4'}`,
        isPostgres ? 'postgres' : 'mysql',
      );
      const target = await tableTarget({ query, run: query, ...serverEndpoint(server, 'shop') });
      const load = (first) =>
        spoolJob(
          folderWith({ ...filesOf(20, 100, first), 'long.csv': rows(first + 2000, first + 5000) }),
          target.writer(),
          { commitCount: 150, maxBackoff: 500 },
          paced(800, 2),
        );
      const runs = [startDatax(load(0)), startDatax(newChannel().on(load(5000), { writerRetrySec: 120 }))];
      await target.waitForRows(1500);
      // A server that is back before the next write would not be missed.
      await server.restart('SIGKILL', () =>
        Promise.all(runs.map(({ waitFor }) => waitFor(/Trying again from the last commit/))),
      );
      for (const result of await Promise.all(runs.map(({ finished }) => finished))) expectExit(result);
      await target.expectAll(10_000);
    },
  );
});

describeEachServer('a table without transactions', (server) => {
  test('needs consent, and then a crash repeats at most maxOutstanding rows', async () => {
    const target = await tableTarget(await server.database());
    await target.db.run('alter table t engine = MyISAM');
    const spool = folderWith({ 'a.csv': rows(0, 3000) });
    const options = { commitCount: 500, maxOutstanding: 100 };
    const refused = await runDatax(spoolJob(spool, target.writer(), options));
    expectExit(refused, 1);
    expect(refused.stderr).toContain('"at-least-once"');
    expect(visibleIn(spool)).toEqual(['a.csv']);

    const consenting = (setting) =>
      spoolJob(spool, target.writer(), options, { ...setting, delivery: 'at-least-once' });
    const run = startDatax(consenting(paced(1000)));
    await eventually(async () => expect((await target.ids()).length).toBeGreaterThan(450));
    expect(await kill(run)).toBe(true);
    expectExit(await runDatax(consenting()));
    const ids = await target.ids();
    expect(new Set(ids).size).toBe(3000);
    expect(ids.length).toBeLessThanOrEqual(3100);
    expect(await target.db.query('show tables')).toEqual([['t']]);
  });
});
