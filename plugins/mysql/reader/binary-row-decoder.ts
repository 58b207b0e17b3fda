import type { Schema } from 'datax-ts/plugin';
import { malformed, RowDecoder } from 'datax-ts/sql';
import type { Field } from '../driver.js';
import { FLAG, TYPE } from './fields.js';
import { floatPrinter } from './floats.js';

/** Adds one cell to the row, and returns where the next begins. */
type CellReader = (bytes: Buffer, at: number, end: number) => number;

const INTEGER_SIZES: Record<number, number> = {
  [TYPE.TINY]: 1,
  [TYPE.SHORT]: 2,
  [TYPE.YEAR]: 2,
  [TYPE.INT24]: 4,
  [TYPE.LONG]: 4,
};
// The NULL bitmap of a row leaves its first two bits unused.
const BITMAP_SHIFT = 2;
const NULL_CELL = 0xfb;
const TWO_BYTE_LENGTH = 0xfc;
const THREE_BYTE_LENGTH = 0xfd;
const DATE_LENGTHS = [0, 4, 7, 11];
const TIME_LENGTHS = [0, 8, 12];
const TWO_DIGITS = Array.from({ length: 256 }, (_, value) => String(value).padStart(2, '0'));

/** Decodes the binary protocol. It costs us more than text, but there the server prints a FLOAT with six digits. */
export class BinaryRowDecoder extends RowDecoder {
  private readonly readers: CellReader[];

  constructor(schema: Schema, fields: Field[]) {
    super(schema);
    this.readers = fields.map((field) => this.readerFor(field));
  }

  add(bytes: Buffer, start: number, end: number): void {
    const { readers } = this;
    const bitmap = start + 1;
    let at = bitmap + ((readers.length + BITMAP_SHIFT + 7) >> 3);
    for (let column = 0; column < readers.length; column++) {
      const bit = column + BITMAP_SHIFT;
      if (bytes[bitmap + (bit >> 3)] & (1 << (bit & 7))) this.builder.addCell(null);
      else at = readers[column](bytes, at, end);
    }
    if (at !== end) malformed();
    this.builder.endRow();
  }

  private readerFor(field: Field): CellReader {
    const { columnType, flags, decimals } = field;
    const printFloat = floatPrinter(field);
    const unsigned = (flags & FLAG.UNSIGNED) !== 0;
    const fixed =
      (size: number, read: (bytes: Buffer, at: number) => string): CellReader =>
      (bytes, at, end) => {
        if (at + size > end) malformed();
        this.builder.addCell(read(bytes, at));
        return at + size;
      };
    const sized =
      (lengths: number[], read: (bytes: Buffer, at: number, length: number) => string): CellReader =>
      (bytes, at, end) => {
        if (at + 1 + bytes[at] > end || !lengths.includes(bytes[at])) malformed();
        this.builder.addCell(read(bytes, at + 1, bytes[at]));
        return at + 1 + bytes[at];
      };
    const size = INTEGER_SIZES[columnType];
    if (size)
      return fixed(size, (bytes, at) =>
        String(unsigned ? bytes.readUIntLE(at, size) : bytes.readIntLE(at, size)),
      );
    switch (columnType) {
      case TYPE.LONGLONG:
        return fixed(8, (bytes, at) => {
          if (bytes.readUInt32LE(at + 4) === 0) return String(bytes.readUInt32LE(at));
          return String(unsigned ? bytes.readBigUInt64LE(at) : bytes.readBigInt64LE(at));
        });
      case TYPE.FLOAT:
        return fixed(4, (bytes, at) => printFloat(bytes.readFloatLE(at)));
      case TYPE.DOUBLE:
        return fixed(8, (bytes, at) => printFloat(bytes.readDoubleLE(at)));
      case TYPE.DATE:
        return sized(DATE_LENGTHS, dateText);
      case TYPE.DATETIME:
      case TYPE.TIMESTAMP:
        return sized(
          DATE_LENGTHS,
          (bytes, at, length) =>
            `${dateText(bytes, at, length)} ${clockText(bytes, at + 4, length - 4, 0, decimals)}`,
        );
      case TYPE.TIME:
        return sized(TIME_LENGTHS, (bytes, at, length) => {
          const sign = length > 0 && bytes[at] ? '-' : '';
          return (
            sign + clockText(bytes, at + 5, length - 5, length > 0 ? bytes.readUInt32LE(at + 1) : 0, decimals)
          );
        });
      default:
        return (bytes, at, end) => {
          const extra = extraLengthBytes(bytes[at]);
          const start = at + 1 + extra;
          const cellEnd = start + (extra === 0 ? bytes[at] : readLongLength(bytes, at + 1, extra, end));
          if (!(cellEnd <= end) || bytes[at] === 0xfb || bytes[at] === 0xff) malformed();
          this.builder.addBytes(bytes, start, cellEnd);
          return cellEnd;
        };
    }
  }
}

/** How many bytes follow the first byte of a length. */
function extraLengthBytes(first: number): number {
  return first < NULL_CELL ? 0 : first === TWO_BYTE_LENGTH ? 2 : first === THREE_BYTE_LENGTH ? 3 : 8;
}

function readLongLength(bytes: Buffer, at: number, size: number, end: number): number {
  if (at + size > end) malformed();
  return size === 8 ? Number(bytes.readBigUInt64LE(at)) : bytes.readUIntLE(at, size);
}

// The server leaves out the trailing parts of a date or time that are zero.

function dateText(bytes: Buffer, at: number, length: number): string {
  if (length === 0) return '0000-00-00';
  return `${String(bytes.readUInt16LE(at)).padStart(4, '0')}-${TWO_DIGITS[bytes[at + 2]]}-${TWO_DIGITS[bytes[at + 3]]}`;
}

function clockText(bytes: Buffer, at: number, length: number, days: number, decimals: number): string {
  const hours = days * 24 + bytes[at];
  const clock =
    length > 0
      ? `${TWO_DIGITS[hours] ?? hours}:${TWO_DIGITS[bytes[at + 1]]}:${TWO_DIGITS[bytes[at + 2]]}`
      : '00:00:00';
  if (decimals === 0) return clock;
  const microseconds = length > 3 ? bytes.readUInt32LE(at + 3) : 0;
  if (microseconds > 999_999) malformed();
  return `${clock}.${String(microseconds).padStart(6, '0').slice(0, decimals)}`;
}
