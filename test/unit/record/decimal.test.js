import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatDecimal, parseDecimal, plainScale } from '../../../src/record/decimal.js';
import { roundDecimal } from '../../../src/record/values/rounding.js';

const plain = (text) => formatDecimal(parseDecimal(text));

test.each([
  ['+007.500', '7.5'],
  [' -.5 ', '-0.5'],
  ['5.', '5'],
  ['-0.0', '0'],
  ['1.5E3', '1500'],
  ['-12e-5', '-0.00012'],
  ['12345678901234567890.123456789012', '12345678901234567890.123456789012'],
])('%j is %s', (text, expected) => expect(plain(text)).toBe(expected));

test.each(['', '.', '-', 'e5', '1e', '1,5', '0x10', '1 2', 'NaN', '1e1001'])('%j is refused', (text) => {
  expect(() => parseDecimal(text)).toThrow(/not a number|exponent is out of range/);
});

test('every double keeps its value in plain notation', () => {
  fc.assert(
    fc.property(fc.double({ noNaN: true, noDefaultInfinity: true }), (value) => {
      const text = plain(value.toExponential());
      return !text.includes('e') && Number(text) === value;
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.each([
  ['1.005', 2, '1.01'],
  ['-2.5', 0, '-3'],
  ['99.996', 2, '100'],
  ['-0.004', 2, '0'],
  ['0.1', 5, '0.1'],
  ['9007199254740992.5', 0, '9007199254740993'],
])('%s to %d places is %s', (text, scale, rounded) => {
  expect(formatDecimal(roundDecimal(parseDecimal(text), scale))).toBe(rounded);
});

test('plainScale agrees with a regex, and looks only inside its cell', () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...'0019-.e'), maxLength: 5 }), (text) => {
      const match = text !== '-0' && /^-?(?:0|[1-9]\d*)(?:\.(\d+))?$/.exec(text);
      expect(plainScale(Buffer.from(`-${text}-1`), 1, text.length + 1)).toBe(
        match ? (match[1]?.length ?? 0) : -1,
      );
    }),
    { seed: 1, numRuns: 2000 },
  );
});
