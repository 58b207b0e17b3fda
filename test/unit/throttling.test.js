import { expect, test, vi } from 'vitest';
import { DataxError } from '../../src/errors.js';
import { retryOf } from '../../src/retry.js';

const THROTTLED = new DataxError('IO', 'slow down', { transient: true, throttled: true });
const CUT = new DataxError('IO', 'cut', { transient: true });

const policyOf = (retrySec) =>
  retryOf({ log: { warn() {} }, signal: new AbortController().signal, retrySec }).policy;

/** The pauses until the policy gives up on a server that always throttles. */
function pausesOf(policy) {
  const pauses = [];
  expect(() => {
    for (let failingMs = 0; ; failingMs += pauses.at(-1))
      pauses.push(policy(THROTTLED, pauses.length, failingMs));
  }).toThrow(THROTTLED);
  return pauses;
}

test.each([
  [0, [100, 200, 400], 10_000],
  [1, [200, 400, 800], 20_000],
])(
  'with the chance %d, pauses for a server that throttles double until retrySec is over',
  (chance, first, longest) => {
    vi.spyOn(Math, 'random').mockReturnValue(chance);
    const pauses = pausesOf(policyOf(300));
    expect([pauses.slice(0, 3), Math.max(...pauses)]).toEqual([first, longest]);
    expect(pauses.reduce((sum, pause) => sum + pause)).toBe(300_000);
  },
);

test('without retrySec, throttling gets the usual few attempts', () => {
  expect(pausesOf(policyOf(undefined))).toHaveLength(5);
});

test('throttling does not use up the attempts for other faults', () => {
  const policy = policyOf(60);
  for (let failures = 0; failures < 8; failures++) policy(THROTTLED, failures, 0);
  expect(policy(CUT, 8, 0)).toBe(200);
  expect(() => policy(CUT, 13, 0)).toThrow(CUT);
});

test('patient work tries again after any transient error until retrySec is over', () => {
  const context = { log: { warn() {} }, signal: new AbortController().signal, retrySec: 60 };
  const { policy } = retryOf({ ...context, isPatient: true });
  expect(policy(CUT, 20, 59_000)).toBeGreaterThan(0);
  expect(() => policy(CUT, 1, 60_000)).toThrow(CUT);
});
