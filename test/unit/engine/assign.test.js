import { availableParallelism } from 'node:os';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { assignTasks, countChannels, countGroups } from '../../../src/engine/steps/assign.js';

const tasksOn = (hosts, estimatedRows) =>
  [...hosts].map((resource, id) => ({ id, split: { resource, estimatedRows } }));
const core = (channel) => ({ container: { taskGroup: { channel } } });

test.each([
  [
    7,
    'aaabbcc',
    [
      { ids: [0, 5, 4, 2], channels: 4 },
      { ids: [3, 1, 6], channels: 3 },
    ],
  ],
  [
    11,
    'a'.repeat(12),
    [
      { ids: [0, 3, 6, 9], channels: 4 },
      { ids: [1, 4, 7, 10], channels: 4 },
      { ids: [2, 5, 8, 11], channels: 3 },
    ],
  ],
])('%d channels over the hosts %s are dealt as in DataX', (count, hosts, expected) => {
  const tasks = tasksOn(hosts);
  const groups = assignTasks(tasks, count, countGroups({ tasks, bytes: 0 }, count, {}, core('5')), {});
  expect(groups.map((group) => ({ ids: group.tasks.map(({ id }) => id), channels: group.channels }))).toEqual(
    expected,
  );
});

test('every task, channel and share of a limit is given out once', () => {
  const size = fc.integer({ min: 1, max: 20 });
  fc.assert(
    fc.property(
      fc.array(fc.constantFrom('a', 'b', undefined), { minLength: 1 }),
      size,
      size,
      (hosts, wanted, perGroup) => {
        const tasks = tasksOn(hosts);
        const channels = Math.min(wanted, tasks.length);
        const groups = assignTasks(tasks, channels, Math.ceil(channels / perGroup), { record: 1000 });
        const sum = (of) => groups.reduce((total, group) => total + of(group), 0);
        expect(groups.flatMap((group) => group.tasks).sort((a, b) => a.id - b.id)).toEqual(tasks);
        expect(sum((group) => group.channels)).toBe(channels);
        expect(sum((group) => group.rates.record)).toBeCloseTo(1000);
      },
    ),
    { seed: 1 },
  );
});

test.each([
  [{}, {}, 1],
  [{ channel: 3 }, { byte: 10 }, 3],
  [{ channel: 3, byte: 100 }, { byte: -1 }, 3],
  [{ channel: 3, byte: 100 }, { byte: 15 }, 6],
  [{ byte: 100, record: 40 }, { byte: 10, record: 20 }, 2],
  [{ record: 5 }, { record: 10 }, 1],
  [{ channel: -1, record: 5 }, {}, 1],
  [{ byte: 1e9 }, { byte: 1 }, 1024],
])('speed %j with %j per channel gives %d channels', (speed, perChannel, channels) => {
  expect(countChannels(speed, perChannel)).toBe(channels);
});

test('no channels and no limit is an error', () => {
  expect(() => countChannels({ channel: 0 }, {})).toThrow('must be at least 1, not 0');
});

test.each([
  ['a small job', 10, {}, 1],
  ['a large job', 1e6, {}, Math.min(4, availableParallelism())],
  ['a job of unknown size', undefined, {}, Math.min(4, availableParallelism())],
  ['a throttled job', 1e6, { byte: 1 }, 1],
])('automatic groups for %s', (_, rows, speed, groups) => {
  expect(countGroups({ tasks: tasksOn('aaaa', rows), bytes: 0 }, 4, speed, core('auto'))).toBe(groups);
});

test('channels share a thread if their writer says so', () => {
  expect(countGroups({ tasks: tasksOn('aaaa', 1e6), bytes: 0 }, 3, {}, core('auto'), 3)).toBe(1);
});
