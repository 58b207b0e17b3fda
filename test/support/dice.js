import { createHash } from 'node:crypto';
import { seeded } from './seeded.js';

/** Random choices that depend only on `names`, such as a seed and a round's number. */
export function diceFor(...names) {
  const next = seeded((createHash('sha256').update(names.join(':')).digest().readUInt32LE() >>> 2) + 1);
  const int = (least, most) => least + Math.floor(next() * (most - least + 1));
  const pick = (...choices) => choices[int(0, choices.length - 1)];
  return {
    next,
    int,
    pick,
    chance: (probability) => next() < probability,
    /** One key of `{ key: weight }`, where weights are whole numbers. A false or undefined weight is 0. */
    weighted: (weights) => pick(...Object.entries(weights).flatMap(([key, n]) => Array(n || 0).fill(key))),
  };
}
