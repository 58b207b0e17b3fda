import { malformed, RowDecoder } from 'datax-ts/sql';

const NULL_CELL = 0xfb;
const TWO_BYTE_LENGTH = 0xfc;
const THREE_BYTE_LENGTH = 0xfd;

/** How many bytes follow the first byte of a length. */
export function extraLengthBytes(first: number): number {
  return first < NULL_CELL ? 0 : first === TWO_BYTE_LENGTH ? 2 : first === THREE_BYTE_LENGTH ? 3 : 8;
}

export function readLongLength(bytes: Buffer, at: number, size: number, end: number): number {
  if (at + size > end) malformed();
  return size === 8 ? Number(bytes.readBigUInt64LE(at)) : bytes.readUIntLE(at, size);
}

/** The text protocol sends each cell as a length and its text, so cells only point into the kept row. */
export class TextRowDecoder extends RowDecoder {
  add(bytes: Buffer, start: number, end: number): void {
    const { builder } = this;
    const shift = this.keep(bytes, start, end);
    let at = start;
    for (let left = this.schema.length; left > 0; left--) {
      let length = bytes[at++];
      if (length === NULL_CELL) {
        builder.addSpan(-1, -1);
        continue;
      }
      if (length > NULL_CELL) {
        const size = extraLengthBytes(length);
        length = readLongLength(bytes, at, size, end);
        at += size;
      }
      builder.addSpan(at + shift, at + shift + length);
      at += length;
    }
    if (at !== end) malformed();
    builder.endRow();
  }
}
