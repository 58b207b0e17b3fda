import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import {
  crashingAt,
  expectExit,
  expectRefused,
  filesOf,
  folderTarget,
  kill,
  paced,
  rows,
  runTogether,
  spoolJob,
  sqliteTarget,
} from '../checkpoint/helpers.js';
import { expectFrozenOwnerFenced, FILE_TO_TAKE_OVER } from '../checkpoint/takeover.js';
import { testFormatsInSpool } from '../formats/remote-spool.js';
import { runDatax, startDatax } from '../support/datax.js';
import { seeded } from '../support/seeded.js';
import { sampledIf, sweepSteps } from '../support/sweep.js';
import { hdfsWriter } from './helpers.js';

export function testSpool(hdfs) {
  const jobOn = (spool, target, options, setting) =>
    spoolJob(hdfs.rpc + spool, target.writer(), options, setting);

  async function expectRetired(spool, names) {
    expect((await hdfs.visibleIn(spool)).sort()).toEqual(names.map((name) => `${name}.COMPLETED`).sort());
    expect(await hdfs.storage.names(`${spool}/.lock`)).toEqual([]);
  }

  async function hdfsTarget() {
    const folder = await hdfs.folderWith();
    const lines = async () => (await hdfs.contentsOf(folder)).join('').split('\n').sort();
    return {
      writer: () => hdfsWriter(hdfs, folder, { fieldDelimiter: ',' }),
      expectAll: async (count) => expect(await lines()).toEqual(rows(0, count).split('\n').sort()),
    };
  }

  testFormatsInSpool('seq', async (files) => ({ spoolDir: hdfs.webhdfs + (await hdfs.folderWith(files)) }));

  test('through SIGKILL at random moments', async () => {
    const files = { ...filesOf(10, 200), 'long.csv': rows(2000, 8000), 'z.gz': gzipSync(rows(8000, 14000)) };
    const [spool, target, random] = [await hdfs.folderWith(files), await sqliteTarget(), seeded(20261229)];
    const options = { commitCount: 300, consumeOrder: 'random' };
    for (let round = 0; round < 5; round++) {
      const run = startDatax(jobOn(spool, target, options, paced(2000, 2)));
      await target.waitForRows((await target.ids()).length + 1);
      expect(await kill(run, random() * 250)).toBe(true);
    }
    expectExit(await runDatax(jobOn(spool, target, options)));
    await target.expectAll(14000);
    await expectRetired(spool, Object.keys(files));
  });

  test('to HDFS, through a crash at each step of committing and retiring', async () => {
    const steps = await sweepSteps({ every: 7 }, async (step) => {
      const [spool, target] = [await hdfs.folderWith({ 'a.csv': rows(0, 5) }), await hdfsTarget()];
      const job = jobOn(spool, target, { commitCount: 3 });
      const { signal } = await runDatax(job, crashingAt(step));
      expectExit(await runDatax(job));
      await target.expectAll(5);
      await expectRetired(spool, ['a.csv']);
      return signal === 'SIGKILL';
    });
    expect(steps).toBeGreaterThanOrEqual(12);
  });

  test('with three processes racing, over RPC, WebHDFS and HttpFS', async () => {
    const files = filesOf(60, 100);
    const [spool, target] = [await hdfs.folderWith(files), await sqliteTarget()];
    const jobOver = (server) => {
      const job = spoolJob(server + spool, target.writer(), { commitCount: 100 }, paced(1000, 2));
      return { job: { ...job.job, name: 'race' } };
    };
    const results = await runTogether([hdfs.rpc, hdfs.webhdfs, hdfs.httpfs].map(jobOver));
    results.forEach((result) => expectExit(result));
    await target.expectAll(6000);
    await expectRetired(spool, Object.keys(files));
    const shares = results.map(({ report }) => report.files.loaded);
    expect(shares.reduce((a, b) => a + b)).toBe(60);
    expect(shares.filter(Boolean).length).toBeGreaterThan(1);
  });

  test.each([
    ['rpc', true],
    ['rpc', false],
    ['webhdfs', true],
  ])('when a frozen owner wakes, over %s with clocksInSync %s', async (server, clocksInSync) => {
    // Each protocol is taken once, and so is each setting.
    sampledIf(server === 'webhdfs' || !clocksInSync);
    const [spool, target] = [await hdfs.folderWith(FILE_TO_TAKE_OVER), folderTarget()];
    const jobWith = (options, setting) =>
      spoolJob(hdfs[server] + spool, target.writer(), { ...options, clocksInSync }, setting);
    await expectFrozenOwnerFenced(target, jobWith, 3);
    await expectRetired(spool, ['a.csv']);
  });

  test('and does not load its own output, written under another address', async () => {
    const spool = await hdfs.folderWith({ 'a.csv': rows(0, 5) });
    const job = spoolJob(hdfs.webhdfs + spool, hdfsWriter(hdfs, spool, { fieldDelimiter: ',' }));
    expectRefused(await runDatax(job, { args: ['--timeout', '40'] }), /read under another address/);
    const outputs = (await hdfs.visibleIn(spool)).filter((name) => name.startsWith('part__'));
    expect(outputs.length).toBeLessThan(2);
  });

  test('to the same path on another storage', async () => {
    const target = folderTarget();
    const path = target.folder;
    await hdfs.storage.makeFolder(path);
    for (const [name, text] of Object.entries({ 'a.csv': rows(0, 5), 'b.csv': rows(5, 9) })) {
      await hdfs.storage.createText(`${path}/${name}`, text);
      expectExit(await runDatax(jobOn(path, target)));
    }
    await target.expectAll(9);
  });

  test('archives, sets a bad file aside, and waits for one that is open', async () => {
    const files = { 'a.csv': rows(0, 5), 'bad.csv.gz': gzipSync(rows(0, 5)).subarray(0, 15) };
    const [spool, other, target] = [await hdfs.folderWith(files), await hdfs.folderWith(), folderTarget()];
    const finish = await hdfs.startWriting(`${spool}/open.csv`, rows(5, 7));
    const job = jobOn(spool, target, { archiveDir: `${other}/done`, badFilesDir: `${other}/bad` });
    expect((await runDatax(job)).report.files).toMatchObject({ loaded: 1, setAside: 1 });
    expect(await hdfs.visibleIn(spool)).toEqual(['open.csv']);
    expect(await hdfs.visibleIn(`${other}/bad`)).toEqual([
      'bad.csv.gz',
      expect.stringMatching(/^bad.csv.gz./),
    ]);
    await finish(rows(7, 9));
    expectExit(await runDatax(job));
    expect(await hdfs.visibleIn(`${other}/done`)).toEqual(['a.csv', 'open.csv']);
    await target.expectAll(9);
  });
}
