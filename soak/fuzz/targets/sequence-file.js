import { deflateSync, gzipSync } from 'node:zlib';
import { bigEndian, hadoopSnappy, join, vlong } from '../encodings.js';
import { mutate, wrongNumber } from '../mutate.js';
import { assertRecords, Cursor, orUndefined } from '../oracle.js';
import { outcomeOf, readFile } from './files.js';

const MARKER = Buffer.alloc(16, 0xa5);
const SYNC = [bigEndian(-1, 4), MARKER];
const CODECS = { DefaultCodec: deflateSync, GzipCodec: gzipSync, SnappyCodec: hadoopSnappy };

function readVlong(input) {
  const first = input.take(1).readInt8();
  if (first >= -112) return BigInt(first);
  const magnitude = BigInt(`0x${input.take((first < -120 ? -120 : -112) - first).toString('hex')}`);
  return BigInt.asIntN(64, first < -120 ? ~magnitude : magnitude);
}

const text = (value) => join(vlong(Buffer.byteLength(value)), value);

/** How to make a value of each class, and how to read one. */
const WRITABLES = {
  Text: [(_, line) => text(line), (input) => input.take(readVlong(input)).toString()],
  BytesWritable: [
    (random) => join(bigEndian(5, 4), random.bytes(5)),
    (input) => input.take(input.take(4).readInt32BE()),
  ],
  IntWritable: [(random) => bigEndian(random.integer(32), 4), (input) => `${input.take(4).readInt32BE()}`],
  LongWritable: [
    (random) => bigEndian(random.integer(64), 8),
    (input) => `${input.take(8).readBigInt64BE()}`,
  ],
  VLongWritable: [(random) => vlong(random.integer(64)), (input) => `${readVlong(input)}`],
  NullWritable: [() => Buffer.of(), () => null],
};

/** Damages the values inside sound framing, or the lengths inside sound compression, or the whole file. */
export function make(random) {
  const layer = random.pick(['values', 'values', 'lengths', 'file']);
  const classes = random.list(2, 2, () => random.pick(Object.keys(WRITABLES)));
  const rows = random.table(random.shape());
  const flawShare = 0.4 / Math.max(rows.length, 4);
  const pairs = rows.map((row) =>
    classes.map((name) => {
      const bytes = WRITABLES[name][0](random, row.join());
      return layer === 'values' && random.chance(flawShare) ? mutate(random, bytes) : bytes;
    }),
  );
  const stated = (count) =>
    layer === 'lengths' && random.chance(flawShare) ? wrongNumber(random, count) : count;
  // Many records take too long if each is compressed alone.
  const [kind, codec] = [
    rows.length > 1000 ? random.pick([0, 2]) : random.below(3),
    random.pick(Object.keys(CODECS)),
  ];
  const pack = kind > 0 ? CODECS[codec] : (bytes) => bytes;
  const record = ([key, value]) => {
    const packed = pack(value);
    const lengths = [key.length + packed.length, key.length].map((count) => bigEndian(stated(count), 4));
    return [random.chance(0.2) ? SYNC : [], lengths, key, packed];
  };
  const section = (parts) => pack(join(parts));
  const block = () => [
    SYNC,
    vlong(stated(pairs.length)),
    [0, 1]
      .flatMap((side) => [
        pairs.map((pair) => vlong(stated(pair[side].length))),
        pairs.map((pair) => pair[side]),
      ])
      .map(section)
      .map((packed) => [vlong(stated(packed.length)), packed]),
  ];
  const bytes = join(
    'SEQ\x06',
    classes.map((name) => text(`org.apache.hadoop.io.${name}`)),
    Buffer.of(kind > 0, kind > 1),
    kind > 0 ? text(`org.apache.hadoop.io.compress.${codec}`) : [],
    [bigEndian(stated(1), 4), text('by'), text('fuzz'), MARKER],
    kind > 1 ? block() : pairs.map(record),
  );
  return {
    bytes: layer === 'file' ? mutate(random, bytes) : bytes,
    known: layer === 'values' ? { classes, pairs } : undefined,
    sequenceRecord: layer === 'values' ? 'keyValue' : random.pick(['keyValue', 'fields']),
    chunkSize: random.pieceOf(bytes, [5, 1 << 16]),
  };
}

function reference({ classes, pairs }) {
  return pairs.map((pair) =>
    pair.map((bytes, side) => {
      const input = new Cursor(bytes);
      return input.end(WRITABLES[classes[side]][1](input));
    }),
  );
}

export async function check({ bytes, known, sequenceRecord, chunkSize }) {
  const result = await readFile(bytes, { fileFormat: 'seq', sequenceRecord }, { chunkSize });
  const expected = known && orUndefined(() => reference(known));
  if (known && result.value) assertRecords(result.value, expected);
  return outcomeOf(result);
}
