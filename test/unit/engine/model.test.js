// The real engine between a fake source and target, on a fake clock, with each kind of fault at each step.

import { AsyncLocalStorage } from 'node:async_hooks';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { loadJob } from '../../../src/config/load.js';
import { DataxError } from '../../../src/errors.js';
import * as loader from '../../../src/loader/load-module.js';
import { JobLog } from '../../../src/log/job-log.js';
import { NoteLedger } from '../../../src/progress/note-ledger.js';
import * as durable from '../../../src/storage/durable.js';
import { FolderLedger } from '../../../src/storage/folder-ledger.js';
import { Clock } from './model/clock.js';
import { ALL_ROWS, Process, World } from './model/world.js';

const COMMIT_INTERVAL_MS = 1000;
const SILENCE_MS = 5 * COMMIT_INTERVAL_MS;
const CONTENT = {
  reader: { name: 'streamreader', parameter: { sliceRecordCount: 1, column: [{ value: 1 }] } },
  writer: { name: 'streamwriter' },
};
const CONFIG = await loadJob(
  {
    location: 'the model',
    text: JSON.stringify({ job: { content: [CONTENT] } }),
    jobId: 0,
    variables: new Map(),
    pluginFolders: [],
  },
  new JobLog(() => {}),
  new AbortController().signal,
);

const clock = new Clock();
const current = new AsyncLocalStorage();
const { change: changeNote, save: saveNote } = NoteLedger.prototype;
let restoreClock, stateRoot;

beforeEach(() => {
  stateRoot = mkdtempSync(join(tmpdir(), 'datax-model-'));
  // The ledger in the state folder is the world's too, so that faults reach it and no disk is waited for.
  for (const method of ['open', 'get', 'list', 'change'])
    vi.spyOn(FolderLedger.prototype, method).mockImplementation((...values) =>
      current.getStore().ledger[method](...values),
    );
  // A note is a real file. The world hears of its run's phase, and a process that is dead saves nothing.
  vi.spyOn(NoteLedger.prototype, 'change').mockImplementation(function (changes) {
    this.process = current.getStore();
    if (!this.process.isDead) this.process.world.hearOfNote(changes[0]?.value);
    return changeNote.call(this, changes);
  });
  vi.spyOn(NoteLedger.prototype, 'save').mockImplementation(function (phase) {
    if (!this.process.isDead) saveNote.call(this, phase);
  });
  vi.spyOn(durable, 'syncPath').mockResolvedValue();
  vi.spyOn(loader, 'loadFactory').mockImplementation((spec) => spec.create);
  restoreClock = clock.install();
});

afterEach(() => {
  restoreClock();
  current.disable();
  rmSync(stateRoot, { recursive: true });
});

const lost = () => new DataxError('CONNECTION_LOST', 'the connection was lost', { transient: true });
const sorted = (rows) => rows.toSorted();

function newWorld(kind) {
  clock.forgetTimers();
  // A target that keeps the ledger needs no state folder.
  vi.stubEnv(
    'DATAX_STATE_DIR',
    kind.writer === 'transactional' ? '/dev/null/state' : mkdtempSync(join(stateRoot, 'state-')),
  );
  return new World(clock, CONFIG, kind);
}

/** No row is in the target more often than runs have begun that were to write it. */
function expectNoRepeats(world, runs = world.readerKind === 'splits' ? world.finishedRuns + 1 : 1) {
  expect(
    ALL_ROWS.filter((row) => world.rows.filter((one) => one === row).length > runs),
    'repeated rows',
  ).toEqual([]);
}

async function runProcess(world, options) {
  const process = new Process(world, options);
  const result = await current.run(process, () => process.run());
  if (!result.error)
    expect(new Set(world.rows), 'a run that succeeds has delivered every row').toEqual(new Set(ALL_ROWS));
  expect(result.error?.code, result.error?.message).not.toBe('INTERNAL');
  return { ...result, process };
}

const resuming = ({ writerKind }) => ({
  resume: true,
  delivery: writerKind === 'at-least-once' ? writerKind : 'exactly-once',
});

const FAULTS = {
  'a crash before': ({ process }) => process.kill(),
  'a crash after': async ({ effect, process }) => (await effect(), process.kill()),
  'a lost request': () => Promise.reject(lost()),
  'a lost reply': async ({ effect }) => (await effect(), Promise.reject(lost())),
  SIGTERM: ({ effect, process }) => (process.terminate(), effect()),
  /** The process stands still in this step, while a copy on another machine resumes the job. */
  async 'a rival'({ effect, process }) {
    process.freeLocks();
    const rival = runProcess(process.world, resuming(process.world));
    process.world.rivals.push(rival);
    await rival;
    return effect();
  },
  async 'a quiet source'({ name, effect, process }) {
    if (name !== 'read') return effect();
    const inHand = [...process.yielded];
    await clock.sleep(COMMIT_INTERVAL_MS + 100);
    process.overdue = inHand.filter((row) => !process.world.rows.includes(row));
    await clock.sleep(SILENCE_MS);
    return effect();
  },
};

/** Runs the job again as its user would: as it is, and if that is refused with --resume. */
async function finish(world, mayHaveRepeats) {
  const isAsked = world.readerKind !== 'splits';
  if (!isAsked && world.finishedRuns > 0) {
    const isUnfinished = [...world.entries.values()].some(
      ({ value }) => value.phase && value.phase !== 'finished',
    );
    if (!isUnfinished) return;
  }
  const before = [...world.rows];
  const { error } = await runProcess(world, isAsked ? resuming(world) : {});
  if (!error) return;
  expect([isAsked, error.code, sorted(world.rows)], error.message).toEqual([false, 'STATE', sorted(before)]);
  if (world.writerKind === 'transactional')
    expect(error.message).toContain(
      `committed ${before.length - world.finishedRuns * ALL_ROWS.length} row(s)`,
    );
  if (!mayHaveRepeats) expectNoRepeats(world);
  expect((await runProcess(world, resuming(world))).error).toBeUndefined();
}

async function play(kind, faultsOfRuns) {
  const world = newWorld(kind);
  const isExact = kind.writer !== 'at-least-once';
  const results = [];
  for (const [index, faults] of faultsOfRuns.entries()) {
    if (world.finishedRuns > 0) break;
    const setting = index === 0 && kind.reader === 'splits' ? {} : resuming(world);
    results.push(await runProcess(world, { ...setting, faults }));
    await Promise.all(world.rivals);
    if (isExact) expectNoRepeats(world);
  }
  const hasResumed = faultsOfRuns.length > 1 || Object.values(faultsOfRuns[0]).includes(FAULTS['a rival']);
  await finish(world, !isExact && hasResumed);
  const runs = kind.reader === 'splits' ? world.finishedRuns : 1;
  if (isExact) expect(sorted(world.rows)).toEqual(sorted(Array(runs).fill(ALL_ROWS).flat()));
  else expect(new Set(world.rows)).toEqual(new Set(ALL_ROWS));
  return { world, results };
}

describe.each([
  { reader: 'splits', writer: 'transactional' },
  { reader: 'splits', writer: 'token' },
  { reader: 'splits', writer: 'at-least-once' },
  { reader: 'incremental', writer: 'transactional' },
  { reader: 'source', writer: 'transactional' },
  { reader: 'source', writer: 'token' },
])('from $reader to a $writer target', (kind) => {
  const stepsOfCleanRun = async () => (await clock.until(runProcess(newWorld(kind), {}))).process.steps;

  test.each(Object.entries(FAULTS))('%s each step loses and repeats nothing', async (fault, wrap) => {
    const steps = await stepsOfCleanRun();
    expect(steps.filter((name) => name === 'read')).toHaveLength(6);
    for (const [at, name] of steps.entries()) {
      if (fault === 'a quiet source' && name !== 'read') continue;
      const { world, results } = await clock.until(play(kind, [{ [at]: wrap }])).catch((error) => {
        throw Object.assign(error, { message: `At step ${at}, ${name}: ${error.message}` });
      });
      const [{ error, process, written }] = results;
      if (fault === 'a quiet source') expect([error, process.overdue], `step ${at}`).toEqual([undefined, []]);
      if (fault.startsWith('a lost') && name === 'read')
        expect([error, written, world.served.length], 'each good page is asked for once').toEqual([
          undefined,
          12,
          6,
        ]);
      if (fault === 'SIGTERM' && name === 'read')
        expect([error.code, written >= process.yielded.length], `step ${at}`).toEqual(['INTERRUPTED', true]);
    }
  });

  test('so do several faults in several runs', async () => {
    const { length } = await stepsOfCleanRun();
    const faults = fc.dictionary(fc.nat(length).map(String), fc.constantFrom(...Object.keys(FAULTS)), {
      maxKeys: 3,
    });
    const wrapped = (named) =>
      Object.fromEntries(Object.entries(named).map(([at, name]) => [at, FAULTS[name]]));
    const property = fc.asyncProperty(fc.array(faults, { minLength: 1, maxLength: 3 }), async (runs) => {
      await clock.until(play(kind, runs.map(wrapped)));
    });
    await fc.assert(property, { seed: 16, numRuns: Number(process.env.MODEL_RUNS ?? 40) });
  });
});
