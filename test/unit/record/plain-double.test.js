import { expect, test } from 'vitest';
import { isShortestDouble, plainDouble } from '../../../src/record/values/plain-double.js';
import { seeded } from '../../support/seeded.js';

const onText = (read) => (text) => read(Buffer.from(`7${text}7`), 1, text.length + 1);
const [parse, isShortest] = [plainDouble, isShortestDouble].map(onText);

/** Floats printed with too few, just enough and too many digits. Those around a power of two have uneven gaps. */
function* texts(count) {
  const random = seeded(5);
  const upTo = (limit) => Math.floor(random() * limit);
  for (let i = 0; i < count; i++) {
    const nearPowerOfTwo = 2 ** (upTo(78) - 16) * (1 + (upTo(9) - 4) * 2 ** -53);
    const float = i % 4 ? (random() + random() / 2 ** 31) * 10 ** (upTo(23) - 4) : nearPowerOfTwo;
    const text = `${i % 3 ? '' : '-'}${i % 2 ? float : float.toPrecision(14 + upTo(6))}`;
    if (!text.includes('e')) yield* [text, text.slice(0, -1) + upTo(10)];
  }
}

test('a plain number is read as Number reads it, and is only called shortest if it is', () => {
  const all = [...texts(20_000), '0', '-0', '0.5', '9007199254740993', '9007199254740995'];
  const parsed = all.filter((text) => !Number.isNaN(parse(text)));
  expect(parsed.filter((text) => !Object.is(parse(text), Number(text)))).toEqual([]);
  expect(parsed.length / all.length).toBeGreaterThan(0.95);
  const shortest = all.filter(isShortest);
  expect(shortest.filter((text) => String(Number(text)) !== text)).toEqual([]);
  expect(shortest.length / all.length).toBeGreaterThan(0.3);
});

test.each(['', '-', 'NaN', '-Infinity', '1e5', '1.2.3', '12345678901234567890', `0.${'0'.repeat(22)}1`])(
  '"%s" is left to Number',
  (text) => {
    expect(parse(text)).toBeNaN();
    expect(isShortest(text)).toBe(false);
  },
);
