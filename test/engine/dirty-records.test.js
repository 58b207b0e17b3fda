import { expect, test } from 'vitest';
import { PLACES, runProbe } from '../fixtures/probe.js';

const dirtyLines = (stdout) =>
  [...stdout.matchAll(/DirtyRecord - (.*)/g)].map(([, json]) => JSON.parse(json));

test.each(PLACES)("both sides' dirty records are counted and shown, on %s", async (_, place) => {
  const { code, report, stdout } = await runProbe({
    ...place,
    setting: { ...place.setting, errorLimit: { record: 6 } },
    reader: { dirty: 1 },
    writer: { dirty: 2 },
  });
  expect(code).toBe(0);
  expect(report).toMatchObject({ recordsRead: 22, recordsWritten: 16, recordsDirty: 6 });
  expect(report.dirtySamples).toContainEqual({
    side: 'writer',
    column: 'value',
    reason: 'too long',
    record: ['0000000001'],
  });
  expect(dirtyLines(stdout)).toEqual(report.dirtySamples);
  expect(stdout).toContain('| Error 6 records, 46 bytes |');
});

test.each([
  [{ record: 2 }, null],
  [
    { record: 1 },
    '2 dirty record(s), more than job.setting.errorLimit.record (1). The first: column "value": too long',
  ],
  [{ percentage: 0.2 }, null],
  [{ percentage: 0.19 }, '2 of 10 records are dirty'],
  [{}, 'job.setting.errorLimit'],
])('errorLimit %j with 2 of 10 dirty', async (errorLimit, problem) => {
  const { code, report, steps } = await runProbe({
    setting: { errorLimit },
    writer: { dirty: 2 },
  });
  expect(report.error).toEqual(problem && { code: 'DIRTY_LIMIT', message: expect.stringContaining(problem) });
  expect([code, steps.includes('writer.post'), report.warnings]).toEqual([problem ? 1 : 0, !problem, []]);
});

test.each(PLACES)('errorLimit.record stops an endless job on %s', async (_, place) => {
  const setting = { ...place.setting, errorLimit: { record: 5 } };
  const { report } = await runProbe({ ...place, setting, reader: { batches: 1e9, dirty: 1 } });
  expect(report.error.code).toBe('DIRTY_LIMIT');
});

test.each([
  [3, 3],
  [-1, 12],
])('maxDirtyNumber %d shows %d of 12', async (maxDirtyNumber, shown) => {
  const core = { statistics: { collector: { plugin: { maxDirtyNumber } } } };
  expect(
    dirtyLines(
      (await runProbe({ core, setting: { errorLimit: { record: 12 } }, reader: { dirty: 12 } })).stdout,
    ),
  ).toHaveLength(shown);
});

test('a record larger than byteCapacity is dirty, and its neighbours arrive', async () => {
  const values = ['a', 'x'.repeat(101), 'y'.repeat(100), 'z'.repeat(200)];
  const { report } = await runProbe({
    core: { transport: { channel: { byteCapacity: 100 } } },
    setting: { errorLimit: { record: 2 } },
    reader: { values },
  });
  expect(report).toMatchObject({
    recordsRead: 4,
    recordsWritten: 2,
    recordsDirty: 2,
    bytes: 101,
    tasks: [{ position: 1 }],
  });
  expect(report.dirtySamples[0].reason).toMatch(/101 bytes.*byteCapacity \(100\)/);
});

test('minRecords fails an empty load before post', async () => {
  const { code, stderr, steps } = await runProbe({ reader: { batches: 0 }, setting: { minRecords: 1 } });
  expect([code, steps.includes('writer.post')]).toEqual([1, false]);
  expect(stderr).toContain('[MIN_RECORDS] only 0 record(s) were written');
});
