import { setImmediate } from 'node:timers/promises';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { MemoryChannel } from '../../../src/engine/task/memory-channel.js';
import { untilStopped } from '../../../src/stopping.js';
import { Throttle } from '../../../src/engine/task/pace.js';
import { batchOf } from '../../fixtures/batches.js';

const isWaiting = (promise) => Promise.race([promise.then(() => false), setImmediate(true)]);

afterEach(() => vi.restoreAllMocks());

describe('MemoryChannel', () => {
  const open = (limits, { signal } = new AbortController()) =>
    new MemoryChannel({ byteCapacity: 64 << 20, ...limits }, signal);

  test.each([
    ['capacity', { capacity: 3 }, 1, 3],
    ['byteCapacity', { byteCapacity: 25 }, 10, 2],
    ['a batch over every bound', { byteCapacity: 5 }, 10, 1],
    ['full batches', {}, 1 << 20, 2],
    ['tiny batches', {}, 1, 16],
  ])('%s: a put waits until one is taken', async (_, limits, bytes, fitting) => {
    const channel = open(limits);
    const put = (position) => channel.put({ batch: batchOf([['x'.repeat(bytes)]], { position }) });
    for (let position = 0; position < fitting; position++) expect(await isWaiting(put(position))).toBe(false);
    const blocked = put(fitting);
    expect(await isWaiting(blocked)).toBe(true);

    const taken = [(await channel.take()).batch.position];
    await blocked;
    channel.end();
    for (let item; (item = await channel.take());) taken.push(item.batch.position);
    expect(taken).toEqual([...Array(fitting + 1).keys()]);
  });

  test('an abort ends the waits of both sides, and is never taken for the end', async () => {
    const stopper = new AbortController();
    const [empty, full] = [open({}, stopper), open({ capacity: 1 }, stopper)];
    await full.put({ batch: batchOf([['a']]) });
    const waits = Promise.allSettled([empty.take(), full.put({ batch: batchOf([['b']]) })]);
    stopper.abort('why');
    expect((await waits).map(({ reason }) => reason)).toEqual(['why', 'why']);
    empty.end();
    await expect(empty.take()).rejects.toBe('why');
  });
});

describe('Throttle', () => {
  test.each([
    [{ record: 100 }, [100, 200]],
    [{ byte: 1000 }, [500, 1000]],
    [{ record: 10, byte: 1000 }, [1000, 2000]],
    [{ record: -1, byte: 0 }, [0, 0]],
  ])('%j books 10 records of 500 bytes at %j', (rates, times) => {
    vi.spyOn(performance, 'now').mockReturnValue(0);
    const throttle = new Throttle(rates);
    expect(times.map(() => throttle.book(10, 500))).toEqual(times);
  });

  test('a long pause earns only a short burst', () => {
    const now = vi.spyOn(performance, 'now').mockReturnValue(0);
    const throttle = new Throttle({ record: 100 });
    throttle.book(1, 0);
    now.mockReturnValue(60_000);
    expect(throttle.book(100, 0)).toBe(60_750);
  });
});

test.each([
  ['hangs', () => new Promise(() => {})],
  ['fails because of the stop', () => setImmediate().then(() => Promise.reject(new Error('effect')))],
  ['succeeds too late', () => setImmediate()],
])('stopped work that %s gives the reason for the stop', async (_, work) => {
  const stopper = new AbortController();
  const result = untilStopped(work(), stopper.signal, 20);
  stopper.abort('why');
  await expect(result).rejects.toBe('why');
});
