// Hadoop's serialized keys and values.

import type { ValueType } from '../common/plain/value-types.js';
import { number, plainType, STRING, withLength } from '../common/records/decoders.js';
import type { Input } from '../common/records/input.js';
import { ALWAYS_NULL, NUMBER, type Decoder } from '../common/records/values.js';

export const LONGEST_VLONG = 9;

const PACKAGE = 'org.apache.hadoop.io.';

const signed = (bitWidth: number): ValueType =>
  plainType(bitWidth > 32 ? 'INT64' : 'INT32', { type: 'INTEGER', bitWidth, isSigned: true });

/** Puts `size` bytes that have the highest first into `NUMBER`, and fills it up with `sign`. */
function passReversed(input: Input, size: number, sign: number, flip = 0): void {
  const last = input.pass(size) + size - 1;
  for (let i = 0; i < 8; i++) NUMBER.bytes[i] = i < size ? input.bytes[last - i] ^ flip : sign;
}

/** The first byte is a small number, or else tells the sign and how many bytes follow. */
function passVlong(input: Input): void {
  const first = input.view.getInt8(input.pass(1));
  if (first >= -112) NUMBER.bytes.fill(first >> 7).writeInt8(first);
  else if (first >= -120) passReversed(input, -112 - first, 0);
  else passReversed(input, -120 - first, -1, -1);
}

/** A count or length. */
export function readVint(input: Input): number {
  if (input.bytes[input.at] < 0x80) return input.byte();
  passVlong(input);
  return NUMBER.view.getInt32(4, true) * 2 ** 32 + NUMBER.view.getUint32(0, true);
}

function ofSize(type: ValueType, size: number): Decoder {
  return number(type, (input) => passReversed(input, size, input.bytes[input.at] < 0x80 ? 0 : -1));
}

const readInt32 = (input: Input): number => input.int32();

const WRITABLES = new Map<string, Decoder>([
  ['Text', withLength(STRING, readVint)],
  ['BytesWritable', withLength(plainType('BYTE_ARRAY'), readInt32)],
  ['NullWritable', ALWAYS_NULL],
  ['BooleanWritable', ofSize(plainType('BOOLEAN'), 1)],
  ['ByteWritable', ofSize(signed(8), 1)],
  ['ShortWritable', ofSize(signed(16), 2)],
  ['IntWritable', ofSize(plainType('INT32'), 4)],
  ['LongWritable', ofSize(plainType('INT64'), 8)],
  ['VIntWritable', number(plainType('INT64'), passVlong)],
  ['VLongWritable', number(plainType('INT64'), passVlong)],
  ['FloatWritable', ofSize(plainType('FLOAT'), 4)],
  ['DoubleWritable', ofSize(plainType('DOUBLE'), 8)],
]);

export function writableDecoder(className: string): Decoder | undefined {
  return className.startsWith(PACKAGE) ? WRITABLES.get(className.slice(PACKAGE.length)) : undefined;
}

/** For the classes that can hold a line of text: how to read the length before it. */
export function lengthReader(className: string): ((input: Input) => number) | undefined {
  if (className === `${PACKAGE}Text`) return readVint;
  return className === `${PACKAGE}BytesWritable` ? readInt32 : undefined;
}
