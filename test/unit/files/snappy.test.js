// Our snappy against the library's.

import { compressSync, uncompressSync } from 'snappy';
import { expect, test } from 'vitest';
import { packSnappy, SnappyReader } from '../../../src/sdk/files/compression/snappy.js';
import { diceFor } from '../../support/dice.js';
import { sampleSize } from '../../support/sweep.js';

const dice = diceFor('snappy');
const unpack = (packed) => new SnappyReader(packed).whole();

/** Noise and copies of earlier bytes, in pieces up to a length and from up to a distance that are drawn for each text. */
function textOf(size) {
  const [longest, farthest] = [dice.pick(5, 20, 70, 3000, 100_000), dice.pick(1, 3, 17, 2100, 70_000)];
  const [noiseShare, highest] = [dice.pick(0.1, 0.5, 1), dice.pick(1, 255)];
  const text = Buffer.alloc(size);
  for (let at = 0; at < size;) {
    const end = Math.min(size, at + dice.int(1, longest));
    const distance = dice.chance(noiseShare) ? Infinity : dice.int(1, farthest);
    for (; at < end; at++) text[at] = distance <= at ? text[at - distance] : dice.int(0, highest);
  }
  return text;
}

test('each of the two unpacks what the other has packed', () => {
  const edges = [1 << 16, 9 << 17, 3 << 19].flatMap((size) => [size - 1, size, size + 1]);
  const drawn = Array.from({ length: sampleSize(100, 1000) }, () => dice.int(0, dice.pick(300, 150_000)));
  for (const size of [...Array(140).keys(), ...edges, ...drawn]) {
    const text = textOf(size);
    expect(uncompressSync(packSnappy(text)).equals(text), `packing ${size}`).toBe(true);
    expect(unpack(compressSync(text)).equals(text), `unpacking ${size}`).toBe(true);
  }
});

test('ours packs about as tightly', () => {
  const words = 'the parcel was sent to a customer who asked for a refund of the invoice'.split(' ');
  const text = Buffer.from(Array.from({ length: 50_000 }, () => dice.pick(...words)).join(' '));
  expect(packSnappy(text).length).toBeLessThan(compressSync(text).length * 1.1);
});

test('a large text comes in steps', () => {
  const reader = new SnappyReader(compressSync(textOf(3 << 20)));
  while (reader.left > 0) expect(reader.next().length).toBeLessThanOrEqual(1 << 19);
});

test.each([
  ['a copy from far back', 60_000],
  ['a literal of megabytes', 2_400_000],
])('%s, which few compressors write, is unpacked too', (_, literalBytes) => {
  const withNumber = (tag, number) => Buffer.of(tag, ...new Uint8Array(Uint32Array.of(number).buffer));
  const literals = Array.from({ length: 2_400_000 / literalBytes }, () => [
    withNumber(0xfc, literalBytes - 1),
    textOf(literalBytes),
  ]);
  // 2,400,064 bytes, of which the last 64 repeat those from 2,000,000 before.
  const packed = Buffer.concat([Buffer.of(0xc0, 0xbe, 0x92, 1), ...literals.flat(), withNumber(0xff, 2e6)]);
  expect(unpack(packed).equals(uncompressSync(packed))).toBe(true);
});

test('damaged data is refused or unpacked as the library does it', () => {
  const outcome = (work) => {
    try {
      return work().toString('hex');
    } catch (error) {
      expect(error.message).not.toMatch(/kernel|bounds/);
      return 'refused';
    }
  };
  let refused = 0;
  for (let left = sampleSize(3000, 30_000); left > 0; left--) {
    const sound = Buffer.from(compressSync(textOf(dice.int(130, 600))));
    const packed = dice.chance(0.1) ? sound.subarray(0, dice.int(2, sound.length)) : sound;
    if (packed.length > 2) packed[dice.int(2, packed.length - 1)] = dice.int(0, 255);
    const expected = outcome(() => uncompressSync(packed));
    expect(outcome(() => unpack(packed))).toBe(expected);
    refused += Number(expected === 'refused');
  }
  expect(refused).toBeGreaterThan(500);
});

test('a large text gives no step if the library would refuse it', () => {
  const sound = Buffer.from(compressSync(textOf(1_300_000)));
  const refuses = (work) => {
    try {
      work();
      return false;
    } catch {
      return true;
    }
  };
  const refused = Array.from({ length: 40 }, (_, round) => {
    const packed = Buffer.from(round === 0 ? sound.subarray(0, -1) : sound);
    packed[dice.int(4, packed.length - 1)] = dice.int(0, 255);
    const expected = refuses(() => uncompressSync(packed));
    expect(refuses(() => new SnappyReader(packed).next())).toBe(expected);
    return expected;
  });
  expect(new Set(refused)).toEqual(new Set([true, false]));
});
