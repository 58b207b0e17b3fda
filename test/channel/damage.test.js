import { appendFileSync, readFileSync, rmSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { COLUMNS, expectExit, paced, range, rows, spoolJob } from '../checkpoint/helpers.js';
import { fileReader, folderWith } from '../files/helpers.js';
import { job, runDatax } from '../support/datax.js';
import { describePostgresql } from '../support/postgresql.js';
import { channelCommand, damage, fillBacklog, newChannel, switchableTarget } from './helpers.js';

describePostgresql('a damaged file channel', (server) => {
  /** A backlog of 1,000 rows in frames of 100, three or so to a segment. */
  async function withBacklog(kind) {
    const [folder, target, channel] = [
      folderWith({ a: rows(0, 1000) }),
      await switchableTarget(server),
      newChannel(),
    ];
    const plain =
      kind === 'run'
        ? job({
            reader: fileReader(folder, { column: COLUMNS }),
            writer: target.writer(),
            setting: paced(1000),
          })
        : spoolJob(folder, target.writer(), { retireOn: kind, batchSize: 100 });
    const load = channel.on(plain, { maxFileSize: 7000, writerRetrySec: kind === 'run' ? 0.5 : 0 });
    target.down();
    expect((await fillBacklog(load, 1000, { endsProcess: kind !== 'run' })).report.backlog.rows).toBe(1000);
    target.up();
    return { folder, target, channel, load };
  }

  const segmentWith = (channel, text) => channel.segments().find((path) => readFileSync(path).includes(text));

  test.each([
    ['buffered', false],
    ['written', true],
    ['run', true],
    ['run', false],
  ])('stops a job (%s), and after a repair the source fills the gap: %s', async (kind, hasSource) => {
    const { folder, target, channel, load } = await withBacklog(kind);
    expect(await channelCommand('verify', load)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('1,000 row(s), and 0 damaged'),
    });
    const segment = segmentWith(channel, '😀 450');
    damage(segment, '😀 450');
    for (let run = 0; run < 2; run++) {
      const stopped = await runDatax(load);
      expectExit(stopped, 1);
      expect(stopped.stderr).toMatch(new RegExp(`\\[CHANNEL\\].*${segment}, offset \\d+`));
    }
    expectExit(await channelCommand('verify', load), 1);
    const repaired = await channelCommand('repair', load);
    expectExit(repaired);
    expect(repaired.stdout).toContain(`100 row(s), from line 401 of ${folder}/a to line 500 of`);
    expect(readFileSync(channel.files(/\.frames$/)[0], 'utf8')).toContain('😀 451');
    expectExit(await channelCommand('verify', load));

    if (!hasSource) rmSync(join(folder, 'a'), { force: true });
    const result = await runDatax(load);
    expectExit(result, hasSource ? 0 : 1);
    expect(result.stderr.includes('that a repair took out')).toBe(!hasSource);
    if (!hasSource) expectExit(await runDatax(load));
    expect(await target.ids()).toEqual(range(0, 1000).filter((id) => hasSource || id < 400 || id >= 500));
  });

  test.each([
    ['a segment is missing', (channel) => rmSync(channel.segments()[1])],
    ['the first segment is missing', (channel) => rmSync(channel.segments()[0])],
    ['the last segment is cut short', (channel) => truncateSync(channel.segments().at(-1), 100)],
    ['a header is damaged', (channel) => damage(channel.segments()[1], 'DXC')],
    [
      'the slots are lost and the last frame is damaged',
      (channel) => {
        channel.files(/checkpoint-/).forEach((path) => rmSync(path));
        damage(channel.segments().at(-1), 'contentId');
      },
    ],
  ])('is noticed and repaired when %s', async (_, harm) => {
    const { target, channel, load } = await withBacklog('written');
    harm(channel);
    expect((await runDatax(load)).report.error.code).toBe('CHANNEL');
    expect((await channelCommand('repair', load)).stdout).toMatch(/It held any rows after .* and before /);
    expectExit(await runDatax(load));
    await target.expectAll(1000);
  });

  test('a gap is not skipped for a source that is only down', async () => {
    const [source, target, channel] = [
      await switchableTarget(server),
      await switchableTarget(server),
      newChannel(),
    ];
    await source.db.run(
      "insert into t select id, 'é😀 ' || id from generate_series(0, 999) id",
      'alter table t add primary key (id)',
    );
    const { connection, ...parameter } = source.writer().parameter;
    const reader = { name: 'postgresqlreader', parameter: { ...parameter, connection } };
    const load = channel.on(job({ reader, writer: target.writer(), setting: paced(2000) }), {
      writerRetrySec: 0.5,
    });
    target.down();
    await fillBacklog(load, 1000);
    damage(channel.segments()[0], '😀 450');
    expectExit(await channelCommand('repair', load));
    target.up();
    source.down();
    expect((await runDatax(load)).report.error.code).toMatch(/^CONNECT/);
    source.up();
    expectExit(await runDatax(load));
    await target.expectAll(1000);
  });

  test('a torn tail is cut, and a torn slot or manifest gives way to the other', async () => {
    const { target, channel, load } = await withBacklog('buffered');
    appendFileSync(channel.segments().at(-1), readFileSync(channel.segments()[0]).subarray(0, 300));
    damage(channel.files(/manifest$/)[0], 'fingerprint');
    const [slot] = channel.files(/checkpoint-/);
    truncateSync(slot, statSync(slot).size / 8);
    expectExit(await channelCommand('verify', load));
    expectExit(await runDatax(load));
    await target.expectAll(1000);
  });
});
