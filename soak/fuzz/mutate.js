// Damage that favours what parsers trust: lengths, counts and varints at their edges.

import { bigEndian, join, littleEndian, varint, zigzag } from './encodings.js';

const EDGES = [0, 1, 0x7f, 0x80, 0xfb, 0xfc, 0xfd, 0xfe, 0xff, 0x7fff, 0xffff, 0xffffff]
  .concat([2 ** 26, 2 ** 29, 2 ** 30, 2 ** 31 - 1, 2 ** 31, 2 ** 32 - 1, 2 ** 32, 2 ** 53, -1, -2])
  .map(BigInt);

/** Another value for a length or count. */
export const wrongNumber = (random, right) =>
  random.chance(0.5) ? random.pick(EDGES) : BigInt(right) + BigInt(random.pick([-2, -1, 1, 2, 64]));

/** Each gives what to put at a place, and how many bytes that replaces. */
const EDITS = [
  (random, rest) => [Buffer.of(rest[0] ^ (1 << random.below(8))), 1],
  (random, rest) => [Buffer.of(rest[0] + random.pick([-2, -1, 1, 2])), 1],
  (random) => [random.bytes(1), 1],
  (random) => [random.bytes(random.below(4)), random.below(4)],
  (random) => {
    const size = random.pick([1, 2, 4, 4, 8]);
    return [random.pick([littleEndian, bigEndian])(random.pick(EDGES), size), size];
  },
  (random) => {
    const bytes = random.pick([varint, zigzag])(random.pick(EDGES));
    return [bytes, random.pick([1, bytes.length])];
  },
  (random, rest) => [rest.subarray(0, random.below(30)), 0],
  (random, rest) => [Buffer.of(), random.pick([1, random.below(30), rest.length])],
];

/** One to three edits. `words` are tokens of the format. */
export function mutate(random, bytes, words = []) {
  for (let left = random.pick([1, 1, 2, 3]); left > 0; left--) {
    const at = random.below(bytes.length + 1);
    const [put, removed] =
      words.length > 0 && random.chance(0.8)
        ? [random.pick(words), random.pick([0, 0, 1, 2])]
        : random.pick(EDITS)(random, bytes.subarray(at));
    bytes = join(bytes.subarray(0, at), put, bytes.subarray(at + removed));
  }
  return bytes;
}

export const mutateText = (random, text, words) => mutate(random, Buffer.from(text), words).toString();

/** Like `mutate`, for bytes whose length something else states. */
export function overwrite(random, bytes) {
  const changed = Buffer.from(bytes);
  for (let left = random.pick([1, 1, 2]); left > 0; left--) {
    const at = random.below(bytes.length);
    random.pick(EDITS)(random, bytes.subarray(at))[0].copy(changed, at);
  }
  return changed;
}
