import { expect, test } from 'vitest';
import { parseDuration } from '../../src/cli/flags.js';

test.each([
  ['90', 90],
  ['90s', 90],
  ['0.5', 0.5],
  ['15m', 900],
  ['1.5h', 5400],
  ['1h30m', 5400],
  ['1d2h3m4s', 93_784],
])('%s is %d seconds', (text, seconds) => {
  expect(parseDuration(text).milliseconds).toBe(seconds * 1000);
});

test.each(['', '0', '0h0m', '-5', '5ms', '1h30', '30m1h', 'h', '1e3', '1.2.3', '1 h', '2M'])(
  '"%s" is no duration',
  (text) => expect(() => parseDuration(text)).toThrow('Use a time above zero'),
);
