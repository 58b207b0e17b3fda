import { execFileSync } from 'node:child_process';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { deflateSync, gzipSync } from 'node:zlib';
import { compressSync } from 'snappy';
import { zipped } from '../../../plugins/common/format/compression/zip.js';
import { bigEndian, join, mutate, overwrite } from '../mutate.js';
import { assertRows } from '../oracle.js';
import { outcomeOf, readFile } from './files.js';

const LINES = Array.from({ length: 40 }, (_, index) => `line ${index * 7919} é${'x'.repeat(index % 9)}`);
const PLAIN = Buffer.from(LINES.map((line) => `${line}\n`).join(''));

export function hadoopSnappy(plain) {
  const packed = compressSync(plain);
  return join(bigEndian(plain.length, 4), plain.length > 0 ? [bigEndian(packed.length, 4), packed] : []);
}

const program = (name, ...flags) => execFileSync(name, ['-c', ...flags], { input: PLAIN });

/** The way to pack it, and whether it has a checksum. */
const KINDS = [
  ['gzip', () => gzipSync(PLAIN), true],
  ['deflate', () => deflateSync(PLAIN), true],
  ['bzip2', () => program('bzip2'), true],
  ['zstd', () => program('zstd'), true],
  ['zstd', () => program('zstd', '--no-check', `--stream-size=${PLAIN.length}`), false],
  ['hadoop-snappy', () => hadoopSnappy(PLAIN), false],
  ['zip', () => buffer(zipped(Readable.from([PLAIN]), 'in.txt')), true],
];
const samples = new Map();

export async function make(random) {
  const kind = random.pick(KINDS);
  const [compress, pack, isSummed] = kind;
  if (!samples.has(kind)) samples.set(kind, await pack());
  const sample = samples.get(kind);
  // Most of the framing lies at the two ends.
  const [from, to] = random.pick([
    [0, 16],
    [sample.length - 80, sample.length],
    [0, sample.length],
  ]);
  const changed = random.pick([mutate, overwrite])(random, sample.subarray(from, to));
  const bytes = join(sample.subarray(0, from), changed, sample.subarray(to));
  return { bytes, compress, isSummed, chunkSize: random.pick([50, 1 << 16]) };
}

export async function check({ bytes, compress, isSummed, chunkSize }) {
  const result = await readFile(bytes, { fileFormat: 'line', compress }, { chunkSize });
  const expected = LINES.map((line) => [line]);
  if (result.value && isSummed) assertRows(result.value.rows, expected);
  return outcomeOf(result);
}
