import { expect, test } from 'vitest';
import { decodeHeader, encodeHeader, HEADER_BYTES } from '../../../src/file-channel/log/frame.js';
import { Inspector } from '../../../src/file-channel/log/inspect.js';
import { seeded } from '../../support/seeded.js';
import { FlakyDisk } from './flaky-disk.js';
import { backlogOf, idsIn, openLog, placeOn, put } from './helpers.js';

const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);
const segmentsOn = (disk) => [...disk.live.keys()].filter((path) => path.endsWith('.log'));

async function filled(count, settings) {
  const disk = new FlakyDisk(seeded(1));
  const log = await openLog(disk, settings);
  for (const id of upTo(count)) await put(log, id);
  await log.sync();
  return { disk, log };
}

test('reopening after a kill reads no more for a long backlog, in any number of segments', async () => {
  const bytesRead = [];
  for (const count of [30, 3000]) {
    const { disk } = await filled(count, { segmentBytes: 1 });
    disk.bytesRead = 0;
    const log = await openLog(disk);
    bytesRead.push(disk.bytesRead);
    expect(segmentsOn(disk)).toHaveLength(count);
    expect(await idsIn(log)).toEqual(upTo(count));
  }
  expect(bytesRead[1]).toBe(bytesRead[0]);
});

test('puts share their syncs, and none can be taken before its own', async () => {
  const { disk, log } = await filled(0, { segmentBytes: 1e6 });
  await Promise.all(upTo(100).map((id) => put(log, id)));
  expect(log.frameAt(0)).toBeUndefined();
  expect(await idsIn(log)).toEqual(upTo(100));
  expect(disk.syncs).toBeLessThanOrEqual(2);
});

test('segments go only when they are settled and both slots know it', async () => {
  const { disk, log } = await filled(50);
  const [before, frames] = [segmentsOn(disk).length, await backlogOf(log)];
  disk.beforeStep = (step) => step === 'remove' && disk.losePower();
  await log.settle(frames[39].end, true).catch(() => {});
  expect(segmentsOn(disk)).toHaveLength(before);
  disk.beforeStep = () => {};
  disk.live.delete('/checkpoint/log.0');
  const reopened = await openLog(disk);
  expect(await idsIn(reopened)).toEqual(upTo(50).slice(40));
  await reopened.close();
  expect(segmentsOn(disk).length).toBeLessThan(before / 3);
});

test('a transaction that spans checkpoints is undone whole', async () => {
  const { disk, log } = await filled(2, { checkpointMs: 0 });
  for (const id of upTo(20)) await put(log, 100 + id, false).then(() => log.sync());
  expect(await idsIn(await openLog(disk))).toEqual([1, 2]);
});

test('a frame may be larger than a segment', async () => {
  const { disk, log } = await filled(1, { segmentBytes: 100 });
  await log.put({ rows: 1, note: '', data: [Buffer.alloc(100_000)], commits: true, source: 1, ends: false });
  await log.close();
  expect(new Inspector(placeOn(disk)).verify()).toEqual({ frames: 2, rows: 2, damage: [] });
});

test('a write that fails leaves the log sound, and a sync that fails ends it', async () => {
  const { disk, log } = await filled(2);
  let writes = 0;
  disk.beforeStep = (step) => {
    if (step === 'write' && ++writes === 3) throw new Error('ENOSPC');
  };
  await expect(put(log, 7)).rejects.toThrow('ENOSPC');
  await put(log, 3);
  expect(await idsIn(log)).toEqual([1, 2, 3]);
  disk.beforeStep = (step) => {
    disk.beforeStep = step === 'sync' ? () => {} : disk.beforeStep;
    if (step === 'sync') throw new Error('EIO');
  };
  await put(log, 4);
  await expect(log.sync()).rejects.toThrow('cannot sync');
  await expect(put(log, 5)).rejects.toThrow('cannot sync');
});

test.each([true, false])(
  'any changed byte is noticed, and a repair costs only its frame, with slots: %s',
  async (hasSlots) => {
    const { disk, log } = await filled(6, { segmentBytes: 400 });
    const frames = await backlogOf(log);
    await log.close();
    for (const { id, start, end } of frames) {
      for (let at = start.at; at < end.at; at += 5) {
        const copy = new FlakyDisk(seeded(at + 1));
        for (const [path, { bytes }] of disk.live)
          if (hasSlots || path.endsWith('.log')) copy.live.set(path, { bytes: Buffer.from(bytes) });
        const startOf = (path) => parseInt(path.slice(-20));
        const path = segmentsOn(copy).findLast((one) => startOf(one) <= at);
        copy.live.get(path).bytes[at - startOf(path)] ^= 0x10;
        await expect(openLog(copy).then(idsIn)).rejects.toThrow(
          `${path}, offset ${start.at - startOf(path)}`,
        );
        const inspector = new Inspector(placeOn(copy));
        await inspector.patch(inspector.verify().damage.map(({ flaw }) => flaw));
        expect(await idsIn(await openLog(copy))).toEqual(upTo(6).map((one) => (one === id ? 'gap' : one)));
      }
    }
  },
);

test.each([
  ['no length', { end: { at: 0, rows: 1 } }],
  ['terabytes', { end: { at: 2 ** 42, rows: 1 } }],
  ['a note longer than itself', { noteBytes: 2 ** 32 - 1 }],
])('a header that states %s under a good checksum is damage', async (_, change) => {
  const { disk, log } = await filled(2);
  await log.close();
  const { bytes } = disk.live.get(segmentsOn(disk)[0]);
  encodeHeader({ ...decodeHeader(bytes.subarray(0, HEADER_BYTES), 0), ...change }).copy(bytes);
  expect(new Inspector(placeOn(disk)).verify().damage).toHaveLength(1);
  await expect(openLog(disk).then(idsIn)).rejects.toMatchObject({ code: 'CHANNEL' });
});
