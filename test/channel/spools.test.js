import { appendFileSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  eventually,
  expectExit,
  filesOf,
  folderTarget,
  kill,
  paced,
  rows,
  spoolJob,
  statusOf,
  visibleIn,
} from '../checkpoint/helpers.js';
import { fileReader, folderWith } from '../files/helpers.js';
import { drop, textOf } from '../spool/helpers.js';
import { job, runDatax, startDatax, tempDir } from '../support/datax.js';
import { describePostgresql } from '../support/postgresql.js';
import { channelCommand, fillBacklog, newChannel, switchableTarget } from './helpers.js';

const BUFFERED = { retireOn: 'buffered', deletePolicy: 'immediate' };

describePostgresql('a spool over a file channel', (server) => {
  async function setUp(files, options) {
    const [spool, target, channel] = [folderWith(files), await switchableTarget(server), newChannel()];
    const inMemory = (setting, more) =>
      spoolJob(spool, target.writer(), { ...options, retireOn: undefined, ...more }, setting);
    const load = (setting, file, more) => channel.on(inMemory(setting, { ...options, ...more }), file);
    async function buffer(rows, ...args) {
      target.down();
      const result = await fillBacklog(load(...args), rows, { endsProcess: true });
      expectExit(result, 1);
      target.up();
      return result.report.backlog.rows;
    }
    /** Buffers until the spool shows only these names. */
    async function bufferUntil(names, setting) {
      target.down();
      const run = startDatax(load(setting, { writerRetrySec: 600 }));
      await eventually(() => expect(visibleIn(spool)).toEqual(names));
      run.child.kill('SIGTERM');
      expectExit(await run.finished, 143);
      target.up();
    }
    return { spool, target, channel, load, inMemory, buffer, bufferUntil };
  }

  test('buffers each file once however often it runs, and retires it when it is written', async () => {
    const { spool, target, load, buffer } = await setUp(filesOf(3, 10));
    expect(await buffer(30)).toBe(30);
    drop(spool, 'later', rows(30, 35));
    expect(await buffer(35)).toBe(35);
    expect(visibleIn(spool).every((name) => name.endsWith('.inprogress'))).toBe(true);
    expect(await statusOf(load())).toMatch(/Backlog: 35 row[^]*In progress: 4[^]*held by the file channel/);
    expect((await runDatax(load())).report.files).toEqual({ loaded: 4, skipped: 0, setAside: 0 });
    await target.expectAll(35);
    expect(visibleIn(spool).every((name) => name.endsWith('.COMPLETED'))).toBe(true);
  });

  test('drops the frames of files that another process has loaded since', async () => {
    const { target, load, inMemory, buffer } = await setUp(filesOf(3, 10));
    await buffer(30);
    expect((await runDatax(inMemory())).report.files.loaded).toBe(3);
    expect((await runDatax(load())).report).toMatchObject({
      status: 'succeeded',
      recordsWritten: 0,
      backlog: { rows: 0 },
    });
    await target.expectAll(30);
  });

  test('goes on in the file from a mark that lies inside a frame', async () => {
    const { target, load, inMemory, buffer } = await setUp({ a: rows(0, 3000) });
    await buffer(3000);
    const other = startDatax(inMemory(paced(1000), { commitCount: 70 }));
    await target.waitForRows();
    await kill(other);
    expectExit(await runDatax(load()));
    await target.expectAll(3000);
  });

  test.each([1, 3])(
    'retires early, keeps files of one name in order, and needs no spool for %d channel(s)',
    async (channel) => {
      const { spool, target, load, bufferUntil } = await setUp(filesOf(100, 2), BUFFERED);
      for (const from of [200, 210, 220, 200]) {
        drop(spool, 'same', rows(from, from + 10));
        await bufferUntil([], { speed: { channel: 2 } });
      }
      const gone = channel === 1;
      if (gone) rmSync(spool, { recursive: true });
      const result = await runDatax(load({ speed: { channel } }));
      expect(result.report).toMatchObject({ files: { loaded: 103, setAside: 1 }, backlog: { rows: 0 } });
      await target.expectAll(230);
      if (gone) expect(result.stderr).toContain('does not exist');
      else expect(readdirSync(join(spool, '.lock'))).toEqual([]);
    },
  );

  test('keeps a file that is buffered in part from other processes', async () => {
    const { target, load, inMemory, buffer } = await setUp(
      { a: rows(0, 200_000) },
      { ...BUFFERED, lockTimeoutSec: 0.01 },
    );
    const buffered = await buffer(1, undefined, { capacityBytes: 1_500_000 });
    expect(buffered).toBeGreaterThan(0);
    expect(buffered).toBeLessThan(200_000);
    expect((await runDatax(inMemory())).report.files.loaded).toBe(0);
    expect(await buffer(200_000)).toBe(200_000);
    expectExit(await runDatax(load()));
    await target.expectAll(200_000);
  });

  test('loads a file whole whose one commit is larger than the channel', async () => {
    const { target, load } = await setUp({ a: rows(0, 90_000), b: `${rows(100_000, 190_000)}x,y\n` });
    const result = await runDatax(load(undefined, { capacityBytes: 1000 }));
    expect(result.report.files).toMatchObject({ loaded: 1, setAside: 1 });
    await target.expectAll(90_000);
  });

  test('does not retire a file that it cannot read, and saves the rows of one that the target rejects', async () => {
    const files = {
      a: rows(0, 5),
      open: `${rows(50, 55)}1,"x`,
      dirty: 'x,y\n',
      long: `${rows(5, 10)}99,${'x'.repeat(101)}\n`,
      z: '\0\0\0',
    };
    const { spool, target, channel, load, bufferUntil } = await setUp(files, BUFFERED);
    await bufferUntil(['dirty.inprogress', 'open.inprogress', 'z.inprogress']);
    const result = await runDatax(load());
    expect(result.report).toMatchObject({
      error: { code: 'BAD_FILES' },
      files: { loaded: 1, setAside: 4 },
      backlog: { rows: 0 },
    });
    expect(textOf(spool, '.bad/open.reason.txt')).toContain('quote');
    await target.expectAll(5);

    const [saved] = channel.files(/set-aside.*jsonl$/);
    expect(result.stdout).toContain(saved);
    const reader = fileReader(saved, { fileFormat: 'dirty' });
    expectExit(
      await runDatax(job({ reader, writer: target.writer(), setting: { errorLimit: { record: 1 } } })),
    );
    await target.expectAll(10);
  });

  test('sets aside a file that has changed since it was buffered', async () => {
    const { spool, target, load, buffer } = await setUp({ a: rows(0, 5) });
    await buffer(5);
    appendFileSync(join(spool, 'a.inprogress'), rows(5, 7));
    expect((await runDatax(load())).stderr).toContain('changed after it had been read. 5 of its rows');
    drop(spool, 'a', rows(0, 7));
    expectExit(await runDatax(load()));
    await target.expectAll(7);
  });

  test.each(['written', 'buffered'])('buffers read-only inputs once, with retireOn %s', async (retireOn) => {
    const { target, load, buffer } = await setUp(filesOf(3, 10), {
      retireOn,
      trackingPolicy: 'tracker_dir',
      trackerDir: tempDir(),
    });
    expect([await buffer(30), await buffer(30)]).toEqual([30, 30]);
    for (let run = 0; run < 2; run++) expectExit(await runDatax(load()));
    await target.expectAll(30);
  });

  test('refuses another target while it has a backlog', async () => {
    const { spool, channel, buffer } = await setUp({ a: rows(0, 5) }, BUFFERED);
    await buffer(5);
    const other = folderTarget();
    const result = await runDatax(channel.on(spoolJob(spool, other.writer(), BUFFERED)));
    expect(result.stderr).toContain('for the target that this job had before');
    await other.expectAll(0);

    const moved = channel.on(spoolJob(spool, other.writer(), BUFFERED));
    expect(await statusOf(moved)).toContain('Backlog for another target: 5 row');
    const saved = folderWith({ rows: (await channelCommand('export', moved)).stdout });
    expectExit(
      await runDatax(job({ reader: fileReader(saved, { fileFormat: 'dirty' }), writer: other.writer() })),
    );
    await other.expectAll(5);
    expect((await runDatax(spoolJob(spool, other.writer()))).stdout).toContain(
      'has rows from this spool that are not delivered',
    );
  });

  test('a watch goes on buffering through outages', async () => {
    const { spool, target, load } = await setUp(
      {},
      { ...BUFFERED, watch: true, pollDelay: 20, minFileAgeSec: 0.05, maxBackoff: 100 },
    );
    target.down();
    const run = startDatax(load({ speed: { channel: 2 } }, { writerRetrySec: undefined }));
    for (const from of [0, 20]) {
      for (const name of ['a', 'b']) {
        const first = from + (name === 'a' ? 0 : 10);
        drop(spool, name, rows(first, first + 10));
        await eventually(() => expect(visibleIn(spool)).toEqual([]));
      }
      target.up();
      await eventually(() => target.expectAll(from + 20));
      target.down();
    }
    run.child.kill('SIGTERM');
    expectExit(await run.finished);
  });
});

test('retireOn buffered needs a file channel', async () => {
  const result = await runDatax(spoolJob(folderWith(), folderTarget().writer(), BUFFERED));
  expect(result.stderr).toContain('needs a file channel');
});
