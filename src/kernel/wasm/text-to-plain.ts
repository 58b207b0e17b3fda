// From the text of cells to Parquet's plain values.

import { BLOCK, byteAt, copy } from './bytes';
import { CELL, endOf, isNull, startOf } from './cells';
import { DECLINED, OUTPUT_FULL } from './codes';
import { MINUS, powerOfTen, readNatural } from './decimal-digits';
import { isPlainNumber } from './digits';
import { fitsFloat, holdsInteger } from './number-limits';
import { BIG_ENDIAN, BOOL, BYTES, DATE, FLOAT, SIGNED, TIME, TIMESTAMP, UNSIGNED } from './plain-codes';
import { storeBigEndian } from './plain-decimals';
import { DATE_LENGTH, DAY, isRealDate, isTimeOfDay, JULIAN_EPOCH, NANOSECOND_DIGITS } from './plain-times';
import { readDate, readTime } from './plain-times';
import { readDouble } from './read-float';
import { storeDoubles } from './store-doubles';

const LOWER_T: i32 = 0x74;
/** Nanoseconds in 64 bits cover so many whole days before and after 1970. */
const DAYS_OF_NANOS: i64 = 106_750;

/**
 * `cell` is a column's first. Each of the flags becomes 1 unless its row has NULL. Without a `width`, each value gets its
 * length before it. Returns where the values end, or `OUTPUT_FULL`.
 *
 * A `limit` is an integer's or float's bits, a decimal's digits, one more than a text's bytes, or 1. With one, a cell that may not fit gives
 * `DECLINED`. Without, every cell must fit.
 */
export function storeValues(
  form: i32,
  scale: i32,
  width: usize,
  limit: u32,
  bytes: usize,
  cell: usize,
  rowWidth: usize,
  flag: usize,
  flagsEnd: usize,
  to: usize,
  outputEnd: usize,
): usize {
  if (form === FLOAT && width === 8)
    return storeDoubles(limit > 0, bytes, cell, rowWidth, flag, flagsEnd, to, outputEnd);
  // The form that takes the least time for a value gets a loop without the others' cases.
  if (form === SIGNED)
    return inline.always(
      storeEach(SIGNED, 0, width, limit, bytes, cell, rowWidth, flag, flagsEnd, to, outputEnd),
    );
  return storeEach(form, scale, width, limit, bytes, cell, rowWidth, flag, flagsEnd, to, outputEnd);
}

function storeEach(
  form: i32,
  scale: i32,
  width: usize,
  limit: u32,
  bytes: usize,
  cell: usize,
  rowWidth: usize,
  flag: usize,
  flagsEnd: usize,
  to: usize,
  outputEnd: usize,
): usize {
  for (; flag < flagsEnd; flag++, cell += rowWidth * CELL) {
    if (isNull(cell)) {
      store<u8>(flag, 0);
      continue;
    }
    store<u8>(flag, 1);
    const start = startOf(cell, bytes);
    const end = endOf(cell, bytes);
    if (form === BYTES) {
      if (outputEnd - to < 4 + (end - start) + BLOCK) return OUTPUT_FULL;
      if (limit > 0 && end - start >= limit) return DECLINED;
      store<u32>(to, end - start);
      to = copy(start, end, to + 4);
    } else {
      if (outputEnd - to < BLOCK) return OUTPUT_FULL;
      if (!inline.always(storeValue(form, scale, width, limit, start, end, to))) return DECLINED;
      to += width;
    }
  }
  return to;
}

/** It writes at most a block. */
function storeValue(
  form: i32,
  scale: i32,
  width: usize,
  limit: u32,
  start: usize,
  end: usize,
  to: usize,
): bool {
  switch (form) {
    case SIGNED:
    case UNSIGNED: {
      const sign = u32(byteAt(start) === MINUS);
      const magnitude = inline.always(readNatural(start + sign, end));
      store<u64>(to, (magnitude ^ -i64(sign)) + sign);
      return (
        limit === 0 || inline.always(holdsInteger(limit, form === UNSIGNED, sign, magnitude, end - start))
      );
    }
    case FLOAT:
      store<f32>(to, f32(readDouble(start, end)));
      return limit === 0 || fitsFloat(start, end, limit);
    case BIG_ENDIAN:
      if (limit > 0 && !isPlainNumber(start, end, limit - scale, scale, limit)) return false;
      storeBigEndian(start, end, scale, width, to);
      return true;
    case DATE:
      store<i32>(to, i32(inline.always(readDate(start))));
      return limit === 0 || (end - start === DATE_LENGTH && inline.always(isRealDate(start)));
    case TIME:
      store<i64>(to, readTime(start, end, scale));
      return limit === 0 || isTimeOfDay(start, end, scale);
    case TIMESTAMP:
      return inline.always(storeTimestamp(scale, width, limit > 0, start, end, to));
    case BOOL:
      store<bool>(to, byteAt(start) === LOWER_T);
  }
  return true;
}

function storeTimestamp(
  scale: i32,
  width: usize,
  isChecked: bool,
  start: usize,
  end: usize,
  to: usize,
): bool {
  const time = start + DATE_LENGTH + 1;
  const day = inline.always(readDate(start));
  const ticks = inline.always(readTime(time, end, scale));
  store<i64>(to, width === 8 ? day * DAY * i64(powerOfTen(scale)) + ticks : ticks);
  store<i32>(to, i32(day + JULIAN_EPOCH), 8);
  if (!isChecked) return true;
  if (width === 8 && scale === NANOSECOND_DIGITS && abs(day) > DAYS_OF_NANOS) return false;
  return inline.always(isRealDate(start)) && inline.always(isTimeOfDay(time, end, scale));
}

/** How many of the flags that `storeValues` has set stand for NULL. */
export function countNulls(flag: usize, flagsEnd: usize): u32 {
  let nulls: u32 = 0;
  for (; flag < flagsEnd; flag += BLOCK) {
    const zeros = i8x16.bitmask(i8x16.eq(v128.load(flag), i8x16.splat(0)));
    nulls += popcnt(zeros & ((1 << i32(min(flagsEnd - flag, BLOCK))) - 1));
  }
  return nulls;
}
