// SQLite's records as cells of text.

import { BLOCK, byteAt, copy, LF, putByte } from './bytes';
import { CELL } from './cells';
import { DECLINED, OUTPUT_FULL } from './codes';
import { MINUS, putNatural } from './decimal-digits';
import { FLOAT_ROOM, putDouble } from './print-float';
import {
  BLOB_CLASS,
  BLOB_TYPE,
  HAS_REAL_AFFINITY,
  INTEGER_CLASS,
  IS_SKIPPED,
  NULL_TYPE,
} from './sqlite-format';
import { EXPONENT_MARK, HAS_EXPONENT } from './sqlite-format';
import { ONE_TYPE, REAL_CLASS, REAL_TYPE, SPELLS_OUT, TEXT_CLASS, ZERO_TYPE } from './sqlite-format';

// A column is three numbers: its field, its bits, and the classes that were found in it.
const COLUMN: usize = 12;
// A field is its type and its place. The first is the rowid, which is no part of the record.
const FIELD: usize = 8;
// The sizes of the types up to `REAL_TYPE`, in four bits each.
const SIZES: u32 = 0x88643210;
// The floats that are printed without an exponent.
const LEAST_PLAIN: f64 = 1e-6;
const MOST_PLAIN: f64 = 1e21;

let varintEnd: usize = 0;

export let decodedRows: usize = 0;

/**
 * `record` lists where each leaf cell starts, and where it must have ended. Those with a rowid from `low` to `high` become
 * rows. Returns where their text ends, `OUTPUT_FULL`, or `DECLINED` for damage or a column's default.
 */
export function decodeRecords(
  bytes: usize,
  record: usize,
  lastRecord: usize,
  low: i64,
  high: i64,
  hasDefaults: bool,
  columns: usize,
  lastColumn: usize,
  fields: usize,
  lastField: usize,
  cell: usize,
  lastCell: usize,
  text: usize,
  outputEnd: usize,
): usize {
  const rowBytes = ((lastColumn - columns) / COLUMN) * CELL;
  let to = text;
  let rowCount: usize = 0;
  for (; record < lastRecord; record += CELL) {
    const end = bytes + load<u32>(record, 4);
    const size = inline.always(readVarint(bytes + load<u32>(record)));
    const rowid = i64(inline.always(readVarint(varintEnd)));
    if (varintEnd > end || size > u64(end - varintEnd)) return DECLINED;
    if (rowid < low || rowid > high) continue;
    if (!inline.always(findFields(varintEnd, usize(size), fields + FIELD, lastField, hasDefaults)))
      return DECLINED;
    if (cell + rowBytes > lastCell) return OUTPUT_FULL;
    for (let column = columns; column < lastColumn; column += COLUMN, cell += CELL) {
      const field = fields + load<usize>(column) * FIELD;
      const bits = load<u32>(column, 4);
      const type = field === fields ? ONE_TYPE : load<i32>(field);
      const at = load<usize>(field, 4);
      const start = to;
      let separator = LF;
      store<i64>(cell, -1);
      if (type === NULL_TYPE) continue;
      if (type >= BLOB_TYPE) {
        noteClass(column, type & 1 ? TEXT_CLASS : BLOB_CLASS);
        if (bits & IS_SKIPPED) continue;
        if (u64(to) + sizeOfType(type) + BLOCK >= outputEnd) return OUTPUT_FULL;
        to = copy(at, at + sizeOfType(type), to);
      } else {
        if (to + FLOAT_ROOM >= outputEnd) return OUTPUT_FULL;
        const word = bswap(load<i64>(at));
        let integer = type >= ZERO_TYPE ? i64(type - ZERO_TYPE) : word >> i64(64 - sizeOfType(type) * 8);
        if (field === fields) integer = rowid;
        if (type === REAL_TYPE || bits & HAS_REAL_AFFINITY) {
          const real = type === REAL_TYPE ? reinterpret<f64>(word) : f64(integer);
          // SQLite reads it as NULL.
          if (isNaN(real)) continue;
          noteClass(column, REAL_CLASS);
          if (bits & IS_SKIPPED) continue;
          const magnitude = abs(real);
          if (
            bits & SPELLS_OUT &&
            isFinite(real) &&
            real !== 0 &&
            (magnitude < LEAST_PLAIN || magnitude >= MOST_PLAIN)
          ) {
            noteClass(column, HAS_EXPONENT);
            separator = EXPONENT_MARK;
          }
          to = putDouble(bits & SPELLS_OUT && real === 0 ? 0 : real, to);
        } else {
          noteClass(column, INTEGER_CLASS);
          if (bits & IS_SKIPPED) continue;
          store<u8>(to, MINUS);
          to = putNatural(u64(abs(integer)), to + usize(integer < 0));
        }
      }
      store<u32>(cell, start - text);
      store<u32>(cell, to - text, 4);
      // With a byte between them, the cells are UTF-8 if the whole text is.
      to = putByte(separator, to);
    }
    rowCount++;
  }
  decodedRows = rowCount;
  return to;
}

/** A record lacks the columns that were added after it. They are NULL, unless the table has defaults. */
function findFields(start: usize, size: usize, field: usize, lastField: usize, hasDefaults: bool): bool {
  const headerSize = inline.always(readVarint(start));
  if (headerSize > size || varintEnd > start + usize(headerSize)) return false;
  const headerEnd = start + usize(headerSize);
  let at = varintEnd;
  let value = headerEnd;
  for (; field < lastField && at < headerEnd; field += FIELD, at = varintEnd) {
    const stated = inline.always(readVarint(at));
    const type = i32(stated);
    if (stated > u64(i32.MAX_VALUE) || (type > ONE_TYPE && type < BLOB_TYPE)) return false;
    const length = sizeOfType(type);
    if (length > start + size - value) return false;
    store<i32>(field, type);
    store<u32>(field, value, 4);
    value += length;
  }
  if (at > headerEnd || (at === headerEnd && value !== start + size)) return false;
  if (field < lastField && hasDefaults) return false;
  for (; field < lastField; field += FIELD) store<u64>(field, NULL_TYPE);
  return true;
}

function sizeOfType(type: i32): usize {
  if (type >= BLOB_TYPE) return usize(type - BLOB_TYPE) >> 1;
  return type >= ZERO_TYPE ? 0 : usize(SIZES >> (type * 4)) & 0xf;
}

function noteClass(column: usize, bit: u32): void {
  store<u32>(column, load<u32>(column, 8) | bit, 8);
}

/** Seven bits a byte, highest first. A ninth byte has eight. */
function readVarint(at: usize): u64 {
  let value: u64 = 0;
  for (const ninth = at + 8; at < ninth;) {
    const byte = byteAt(at++);
    value = (value << 7) | u64(byte & 0x7f);
    varintEnd = at;
    if (byte < 0x80) return value;
  }
  varintEnd = at + 1;
  return (value << 8) | u64(byteAt(at));
}
