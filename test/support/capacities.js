// The sizes of the product's buffers, runs and statements, and the tables that end just before, at and after each.
// They are read from the source's text, so that a new or changed one is tried without anybody listing it.

import { readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { MOST_COLUMNS } from './shapes.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const NUMBER = /\bconst ([A-Z][A-Z_\d]*)(?:: \w+)? = ((?:[\d_ *<+-]+)|0x[\da-f]{5,});|\b(\d+ << \d+)\b/g;
const NO_CAPACITY =
  /_MS$|_SEC|DAY|EPOCH|VERSION|CHARSET|DENIED|TIMEOUT|SHOWN|DEPTH|DIGITS|^AS_|^MOST_WARNINGS$/;
const COUNTS_BYTES = /BYTES|LENGTH|LONGEST|COPY|PAYLOAD|PACKET|SLACK|BLOCK|LOOKAHEAD|KEPT|OUTPUT/;
// Smaller numbers are passed by every table, and larger ones are limits at which a job is refused.
const [SMALLEST, LARGEST] = [16, 32 << 20];
const MOST_CELLS = 1 << 18;

/** The `value` and `names` of each capacity in these files and folders, and whether it only `countsBytes`. */
export function capacitiesIn(paths) {
  const found = new Map();
  for (const file of paths.flatMap((path) => sourcesIn(join(ROOT, path)))) {
    const code = readFileSync(file, 'utf8').replace(/\/\*[^]*?\*\/|\/\/.*/g, '');
    for (const [, name = basename(file), ...texts] of code.matchAll(NUMBER)) {
      // A cell has two offsets.
      const value = new Function(`return ${texts.join('')}`)() / (name.endsWith('OFFSETS') ? 2 : 1);
      if (NO_CAPACITY.test(name) || value < SMALLEST || value > LARGEST) continue;
      const { names = [], countsBytes = true } = found.get(value) ?? {};
      found.set(value, {
        value,
        names: [...new Set([...names, name])],
        countsBytes: countsBytes && COUNTS_BYTES.test(name),
      });
    }
  }
  return [...found.values()].sort((a, b) => a.value - b.value);
}

function sourcesIn(path) {
  if (!statSync(path).isDirectory()) return path.endsWith('.ts') ? [path] : [];
  return readdirSync(path).flatMap((name) => sourcesIn(join(path, name)));
}

/** The shapes around the capacities in these files and folders that have at most so many cells and bytes. */
export function edgeShapes(paths, { mostCells, mostBytes }) {
  return capacitiesIn(paths)
    .filter(({ value }) => value <= mostBytes)
    .flatMap((capacity) => shapesAround(capacity))
    .filter(({ width, rowCount }) => width * rowCount <= mostCells);
}

/** `overhead` is what a format adds to a plain cell, such as its delimiter or its length. */
export function shapesAround({ value, countsBytes }, overhead = 1) {
  const around = (middle) => [middle - 1, middle, middle + 1];
  const short = { cellBytes: 1, isEven: true, alphabet: 'digits' };
  // Of short cells, some sizes below too, since a format's own bytes may count.
  const sizes = value > 1 << 16 ? around(value) : Array.from({ length: 11 }, (_, step) => value - 9 + step);
  const ofCells = { width: 1, rowCount: sizes.length + 1, cellBytes: 9, alphabet: 'letters', sizes };
  const ofAllBytes = around(value).map((total) => {
    const cellBytes = Math.min(100, value >> 3);
    const rowCount = Math.floor(total / (cellBytes + overhead)) - 1;
    const first = total - rowCount * overhead - (rowCount - 1) * cellBytes;
    return { width: 1, rowCount, cellBytes, isEven: true, alphabet: 'letters', sizes: [first] };
  });
  if (countsBytes || value > MOST_CELLS) return [ofCells, ...ofAllBytes];
  return [
    ofCells,
    ...ofAllBytes,
    ...around(value).map((rowCount) => ({ ...short, width: 1, rowCount })),
    // Seven divides no capacity, so a row lies across its end.
    ...[...around(Math.ceil(value / 7)), Math.ceil((value * 2) / 7) + 1].map((rowCount) => ({
      ...short,
      width: 7,
      rowCount,
      constants: 1,
      constantBytes: 1,
    })),
    ...around(value)
      .filter((width) => width <= MOST_COLUMNS + 1)
      .map((width) => ({ ...short, width, rowCount: Math.ceil(10_000 / width), nullShare: 0.1 })),
  ];
}
