// HDFS keeps a CRC for each few hundred bytes.

import { CRC32, CRC32C, crcOf, viewOf } from 'datax-ts/files';

/** Hadoop's numbers for the kinds. */
export const CHECKSUM_TYPE = { none: 0, crc32: 1, crc32c: 2 };
export const CHECKSUM_BYTES = 4;

const POLYNOMIALS = new Map([
  [CHECKSUM_TYPE.crc32, CRC32],
  [CHECKSUM_TYPE.crc32c, CRC32C],
]);

export function isKnownChecksum(type: number): boolean {
  return type === CHECKSUM_TYPE.none || POLYNOMIALS.has(type);
}

/** The sums of a packet's data, as the packet holds them. */
export function checksumsOf(type: number, data: Buffer, bytesPerChecksum: number): Buffer {
  if (type === CHECKSUM_TYPE.none) return Buffer.alloc(0);
  const polynomial = POLYNOMIALS.get(type) ?? 0;
  const view = viewOf(data);
  const sums = Buffer.allocUnsafe(Math.ceil(data.length / bytesPerChecksum) * CHECKSUM_BYTES);
  for (let start = 0, at = 0; start < data.length; start += bytesPerChecksum, at += CHECKSUM_BYTES)
    sums.writeInt32BE(crcOf(polynomial, view, start, Math.min(start + bytesPerChecksum, data.length)), at);
  return sums;
}
