import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { newChannel } from '../channel/helpers.js';
import { folderWith } from '../files/helpers.js';
import { runDatax, startDatax } from '../support/datax.js';
import { seeded } from '../support/seeded.js';
import { sampledIf, sweepSteps } from '../support/sweep.js';
import {
  crashingAt,
  describeEachTarget,
  expectExit,
  filesOf,
  kill,
  paced,
  rows,
  runTogether,
  spoolJob,
  visibleIn,
} from './helpers.js';
import { expectFrozenOwnerFenced, FILE_TO_TAKE_OVER } from './takeover.js';

// For each way: the targets on which `npm test` takes each fault, and for crashes one step in how many.
// The file channel is the same for every target, so even the full run crashes it with only some.
const WAYS = [
  [
    'the memory channel',
    undefined,
    {
      kills: ['mysql', 'files'],
      crashes: { mariadb: 4, postgresql: 5, sqlite: 1, files: 4 },
      races: ['mariadb', 'files'],
      freezes: ['mariadb', 'postgresql', 'files'],
    },
  ],
  [
    'a file channel',
    'written',
    { kills: ['postgresql'], crashes: { sqlite: 4 }, races: ['postgresql'], freezes: ['mysql'] },
  ],
  [
    'a file channel that retires early',
    'buffered',
    { kills: ['sqlite'], crashes: { mariadb: 5 }, races: ['sqlite'] },
  ],
];

function expectRetired(spool, names) {
  expect(visibleIn(spool)).toEqual(names.map((name) => `${name}.COMPLETED`).sort());
  expect(readdirSync(join(spool, '.lock'))).toEqual([]);
}

describeEachTarget('a spool delivers each row once', (newTarget, { flavor }) => {
  describe.each(WAYS)('over %s', (_, retireOn, { kills, crashes, races, freezes = [] }) => {
    /** Builds the jobs of one machine, which share a channel. */
    function machine(target) {
      const channel = newChannel();
      return (spool, options, setting) => {
        const job = spoolJob(spool, target.writer(), { retireOn, ...options }, setting);
        return retireOn ? channel.on(job, { maxFileSize: 20_000, writerRetrySec: 30 }) : job;
      };
    }

    test('through SIGKILL at random moments', async () => {
      sampledIf(kills.includes(flavor));
      const files = {
        ...filesOf(40, 50),
        'long.csv': rows(2000, 8000),
        'long.csv.gz': gzipSync(rows(8000, 14000)),
      };
      const [spool, target, random] = [folderWith(files), await newTarget(), seeded(20261226)];
      const job = machine(target).bind(null, spool, { commitCount: 300, consumeOrder: 'random' });
      const counts = new Set();
      for (let round = 0; round < 6; round++) {
        const run = startDatax(job(paced(4000, 2)));
        await run.waitFor(/task\(s\) over/);
        // On a busy machine, every kill might come before the first commit.
        if (round === 1) await target.waitForRows([...counts][0] + 1);
        expect(await kill(run, 50 + random() * 250)).toBe(true);
        counts.add((await target.ids()).length);
      }
      expect(counts.size).toBeGreaterThan(1);
      expectExit(await runDatax(job()));
      await target.expectAll(14000);
      expectRetired(spool, Object.keys(files));
    });

    test.runIf(flavor in crashes)('through a crash at each step of committing and retiring', async () => {
      const target = await newTarget();
      const steps = await sweepSteps({ every: crashes[flavor] }, async (step, round) => {
        const first = round * 7;
        const spool = folderWith({ 'a.csv': rows(first, first + 5), 'b.csv': rows(first + 5, first + 7) });
        const job = machine(target)(spool, { commitCount: 3 });
        const { signal } = await runDatax(job, crashingAt(step));
        expectExit(await runDatax(job));
        await target.expectAll(first + 7);
        expectRetired(spool, ['a.csv', 'b.csv']);
        return signal === 'SIGKILL';
      });
      expect(steps).toBeGreaterThanOrEqual(8);
    });

    test('with three processes racing', async () => {
      sampledIf(races.includes(flavor));
      const files = filesOf(150, 40);
      const [spool, target] = [folderWith(files), await newTarget()];
      const job = () => machine(target)(spool, { commitCount: 100 }, paced(1500, 2));
      const results = await runTogether([job(), job(), job()]);
      results.forEach((result) => expectExit(result));
      await target.expectAll(6000);
      expectRetired(spool, Object.keys(files));
      const shares = results.map(({ report }) => report.files.loaded);
      expect(shares.reduce((a, b) => a + b)).toBe(150);
      expect(shares.filter(Boolean).length).toBeGreaterThan(1);
    });

    // A frozen process may hold SQLite's one write lock, and a bound file is never taken over.
    test.skipIf(flavor === 'sqlite' || retireOn === 'buffered')(
      'when a frozen owner wakes after a takeover',
      async () => {
        sampledIf(freezes.includes(flavor));
        const [spool, target] = [folderWith(FILE_TO_TAKE_OVER), await newTarget()];
        const jobWith = (options, setting) =>
          machine(target)(spool, { ...options, clocksInSync: flavor !== 'files' }, setting);
        await expectFrozenOwnerFenced(target, jobWith, 2);
        expectRetired(spool, ['a.csv']);
      },
    );
  });
});
