import { availableParallelism } from 'node:os';
import { expect, test } from 'vitest';
import { ON_THREADS, runProbe } from '../fixtures/probe.js';

const CORES = availableParallelism();
const perChannel = (channel) => ({ transport: { channel } });

/** The most by which `first` steps ever outnumbered `second` steps. */
function greatestLead(steps, first, second) {
  let lead = 0;
  return Math.max(...steps.map((step) => (lead += (step === first) - (step === second))));
}

test('a small job starts no thread, and runs as many tasks at once as it has channels', async () => {
  const { threads, steps, report } = await runProbe({
    reader: { tasks: 7, delayMs: 5 },
    setting: { speed: { channel: 3 } },
  });
  expect([threads, report.recordsWritten]).toEqual([[0], 70]);
  expect(greatestLead(steps, 'writer.open', 'writer.close')).toBe(3);
});

test.skipIf(CORES < 2)(
  'a large job runs on its own thread and another, and destroys its plugins on each',
  async () => {
    const { threads, steps, report } = await runProbe({
      reader: { estimatedRows: 1e6 },
      setting: { speed: { channel: 2 } },
    });
    expect([threads.length, threads.includes(0), report.recordsWritten]).toEqual([2, true, 20]);
    expect(steps.filter((step) => /writer.(prepare|post|destroy)/.test(step)).join()).toBe(
      'writer.prepare,writer.destroy,writer.post,writer.destroy',
    );
  },
);

test('a numeric taskGroup.channel is honoured', async () => {
  const { threads, report } = await runProbe({
    ...ON_THREADS,
    reader: { tasks: 5 },
    setting: { speed: { channel: 3 } },
  });
  expect(report.tasks.map(({ group }) => group)).toEqual([0, 1, 2, 0, 1]);
  expect([report.recordsWritten, threads.length, threads.includes(0)]).toEqual([
    50,
    Math.min(3, CORES),
    false,
  ]);
});

test('a slow writer holds the reader back', async () => {
  const { steps, report } = await runProbe({
    reader: { batches: 15, rows: 1000, width: 1000 },
    writer: { delayMs: 25 },
  });
  expect(report.recordsWritten).toBe(15_000);
  expect(greatestLead(steps, 'reader.read', 'writer.write')).toBeLessThanOrEqual(4);
  expect(report.tasks[0].phasesMs.WAIT_WRITE_TIME).toBeGreaterThan(0);
});

test("batches are cut to the writer's size, and the last position is reported", async () => {
  const { steps, report } = await runProbe({ reader: { batches: 2 }, writer: { maxRows: 4 } });
  expect(steps.filter((step) => step === 'writer.write')).toHaveLength(6);
  expect(report.tasks).toMatchObject([{ recordsWritten: 20, position: 2 }]);
});

// Each task has 100 records of 10 bytes, and each limit makes the job take 2 s, which dwarfs its work on any machine.
test.each([
  ['job records', { setting: { speed: { channel: 2, record: 100 } } }],
  ['job bytes', { setting: { speed: { channel: 2, byte: 1000 } } }],
  ['job records over threads', { ...ON_THREADS, setting: { speed: { channel: 2, record: 100 } } }],
  ['channel records', { setting: { speed: { channel: 2 } }, core: perChannel({ speed: { record: 50 } }) }],
  ['channel bytes', { setting: { speed: { channel: 2 } }, core: perChannel({ speed: { byte: 500 } }) }],
  [
    'both, which set the channels',
    { setting: { speed: { byte: 1000 } }, core: perChannel({ speed: { byte: 500 } }) },
  ],
])('a limit on %s throttles evenly', async (_, limits) => {
  const { report, steps } = await runProbe({ ...limits, reader: { rows: 100 } });
  expect(report).toMatchObject({ recordsWritten: 200, bytes: 2000, bottleneck: { side: 'limit' } });
  expect(report.transferMs).toBeGreaterThanOrEqual(1950);
  expect(steps.filter((step) => step === 'writer.write').length).toBeGreaterThanOrEqual(4);
});
