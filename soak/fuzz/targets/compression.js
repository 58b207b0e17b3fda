import { execFileSync } from 'node:child_process';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { deflateSync, gzipSync } from 'node:zlib';
import { zipped } from '../../../src/sdk/files/compression/zip.js';
import { PLAIN_ALPHABETS } from '../../../test/support/shapes.js';
import { hadoopSnappy, join } from '../encodings.js';
import { mutate, overwrite } from '../mutate.js';
import { assertRows } from '../oracle.js';
import { outcomeOf, readFile } from './files.js';

const LINES = Array.from({ length: 40 }, (_, index) => `line ${index * 7919} é${'x'.repeat(index % 9)}`);
const plainOf = (lines) => Buffer.from(lines.map((line) => `${line}\n`).join(''));

const program = (input, name, ...flags) =>
  execFileSync(name, ['-c', ...flags], { input, maxBuffer: Infinity });

/** The way to pack it, and whether it has a checksum. */
const KINDS = [
  ['gzip', gzipSync, true],
  ['deflate', deflateSync, true],
  ['bzip2', (plain) => program(plain, 'bzip2', '-1'), true],
  ['zstd', (plain) => program(plain, 'zstd'), true],
  ['zstd', (plain) => program(plain, 'zstd', '--no-check', `--stream-size=${plain.length}`), false],
  ['hadoop-snappy', hadoopSnappy, false],
  ['zip', (plain) => buffer(zipped(Readable.from([plain]), 'in.txt')), true],
];
const samples = new Map();

export async function make(random) {
  const kind = random.pick(KINDS);
  const [compress, pack, isSummed] = kind;
  if (!samples.has(kind)) samples.set(kind, await pack(plainOf(LINES)));
  const shape = random.shape(PLAIN_ALPHABETS);
  const lines = shape.isLarge ? random.table(shape).map((row) => `line ${row}`) : LINES;
  const sample = shape.isLarge ? await pack(plainOf(lines)) : samples.get(kind);
  // Most of the framing lies at the two ends.
  const [from, to] = random.pick([
    [0, 16],
    [sample.length - 80, sample.length],
    [0, sample.length],
  ]);
  const changed = random.pick([mutate, overwrite])(random, sample.subarray(from, to));
  const bytes = join(sample.subarray(0, from), changed, sample.subarray(to));
  return { bytes, lines, compress, isSummed, chunkSize: random.pieceOf(bytes, [50, 1 << 16]) };
}

export async function check({ bytes, lines, compress, isSummed, chunkSize }) {
  const result = await readFile(bytes, { fileFormat: 'line', compress }, { chunkSize });
  const expected = lines.map((line) => [line]);
  if (result.value && isSummed) assertRows(result.value.rows, expected);
  return outcomeOf(result);
}
