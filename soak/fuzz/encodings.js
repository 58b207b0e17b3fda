// The numbers and frames that binary formats are made of.

import { compressSync } from 'snappy';

export function varint(value) {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Buffer.of(...bytes, Number(rest));
}

export const zigzag = (value) => varint((BigInt(value) << 1n) ^ (BigInt(value) >> 63n));

export function littleEndian(value, size) {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(BigInt.asUintN(64, BigInt(value)));
  return bytes.subarray(0, size);
}

export const bigEndian = (value, size) => littleEndian(value, size).reverse();

export const join = (...parts) => Buffer.concat(parts.flat(Infinity).map((part) => Buffer.from(part)));

export function vlong(number) {
  const value = BigInt(number);
  if (value >= -112n && value < 128n) return bigEndian(value, 1);
  const magnitude = value < 0n ? ~value : value;
  const size = Math.ceil(magnitude.toString(16).length / 2);
  return join(bigEndian((value < 0n ? -120 : -112) - size, 1), bigEndian(magnitude, size));
}

export function hadoopSnappy(plain) {
  const packed = compressSync(plain);
  return join(bigEndian(plain.length, 4), plain.length > 0 ? [bigEndian(packed.length, 4), packed] : []);
}
