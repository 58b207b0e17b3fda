// Takes the ordinary cells of each column through its screens. src/record/screens.ts writes the plan, and describes it.

import { BLOCK, byteAt, copy, repeated } from './bytes';
import { CELL, endOf, isNull, startOf } from './cells';
import { ASCII, DATES, EMPTY_IS_NULL, NUMBERS, SHORT_TEXTS, UNSIGNED, ZERO_FRACTIONS } from './codes';
import { EXPONENTS, FLOATS, INTEGERS } from './codes';
import {
  afterDigits,
  daysInMonth,
  digitsAt,
  digitValues,
  exponentOf,
  isPlainNumber,
  MINUS,
  PIECE,
  POINT,
  ZERO,
} from './digits';
import { fitsFloat, fitsInteger } from './number-limits';

// A column of the plan: its index, its size, its counts of left cells, NULLs and passed cells, and then its screens.
const COLUMN_HEAD: usize = 20;
// A screen: its size, its kind, its bits and three numbers, and then its words or layouts.
const SCREEN_HEAD: usize = 24;
// A word or its replacement: eight bytes, and its length.
const WORD: usize = 12;
// A layout: six numbers, and two pieces.
const OTHERS: usize = 24;
const PLACES: usize = OTHERS + PIECE;
const LAYOUT: usize = PLACES + PIECE;
// The longest layout, a fraction and a block to spare.
const MOST_WRITTEN: usize = 2 * PIECE + BLOCK;

/** The cell in hand. Its start is 0 once it has become NULL. */
let start: usize = 0;
let end: usize = 0;
let outputLimit: usize = 0;

export let screenedEnd: usize = 0;
export let hasReplaced = false;

/**
 * Replaced cells go to the output, and get their places there plus `shift`. For each column of the plan, `steps` gets a
 * byte for each row with the number of screens that its cell has passed.
 */
export function screenColumns(
  bytes: usize,
  cells: usize,
  rowCount: usize,
  width: usize,
  output: usize,
  outputEnd: usize,
  shift: usize,
  plan: usize,
  planEnd: usize,
  steps: usize,
  stepsEnd: usize,
): void {
  screenedEnd = output;
  outputLimit = outputEnd - MOST_WRITTEN;
  hasReplaced = false;
  for (let column = plan; column < planEnd && steps + rowCount <= stepsEnd; steps += rowCount) {
    const lastScreen = column + load<usize>(column, 4);
    let cell = cells + load<usize>(column) * CELL;
    const first = column + COLUMN_HEAD;
    if (load<i32>(first, 4) === NUMBERS && first + SCREEN_HEAD === lastScreen) {
      screenNumbers(column, bytes, cell, width * CELL, steps, steps + rowCount);
      column = lastScreen;
      continue;
    }
    let left = 0;
    let nulls = 0;
    let passed = 0;
    for (let row: usize = 0; row < rowCount; row++, cell += width * CELL) {
      if (isNull(cell)) {
        nulls++;
        continue;
      }
      const firstStart = (start = startOf(cell, bytes));
      const firstEnd = (end = endOf(cell, bytes));
      let step = 0;
      let screen = first;
      for (
        ;
        screen < lastScreen && start !== 0 && inline.always(passes(screen));
        screen += load<usize>(screen)
      )
        step++;
      store<u8>(steps + row, step);
      if (start === 0) nulls++;
      else {
        left += i32(screen < lastScreen);
        passed += i32(step > 0);
      }
      if (start === firstStart && end === firstEnd) continue;
      hasReplaced = true;
      const toOffset = start === firstStart ? 0 - bytes : shift;
      store<i32>(cell, start === 0 ? -1 : start + toOffset);
      store<i32>(cell, start === 0 ? -1 : end + toOffset, 4);
    }
    store<i32>(column, left, 8);
    store<i32>(column, nulls, 12);
    store<i32>(column, passed, 16);
    column = lastScreen;
  }
}

/** The commonest column of all, which has one screen of numbers, is three times as fast in a loop of its own. */
function screenNumbers(
  column: usize,
  bytes: usize,
  cell: usize,
  stride: usize,
  step: usize,
  stepsEnd: usize,
): void {
  const screen = column + COLUMN_HEAD;
  const bits = load<i32>(screen, 8);
  const rowCount = i32(stepsEnd - step);
  let left = 0;
  let nulls = 0;
  memory.fill(step, 1, rowCount);
  for (; step < stepsEnd; step++, cell += stride) {
    const from = startOf(cell, bytes);
    const to = endOf(cell, bytes);
    if (from !== to && inline.always(isNumber(from, to, screen))) continue;
    if (isNull(cell) || (from === to && bits & EMPTY_IS_NULL)) {
      if (!isNull(cell)) hasReplaced = true;
      store<i64>(cell, -1);
      nulls++;
    } else {
      store<u8>(step, 0);
      left++;
    }
  }
  store<i32>(column, left, 8);
  store<i32>(column, nulls, 12);
  store<i32>(column, rowCount - left - nulls, 16);
}

function isNumber(from: usize, to: usize, screen: usize): bool {
  if (load<i32>(screen, 8) & UNSIGNED && byteAt(from) === MINUS) return false;
  if (
    inline.always(
      isPlainNumber(from, to, load<u32>(screen, 12), load<u32>(screen, 16), load<u32>(screen, 20)),
    )
  )
    return true;
  return (
    (load<i32>(screen, 8) & EXPONENTS) !== 0 &&
    isPlainNumber(from, exponentOf(from, to), u32.MAX_VALUE >> 1, u32.MAX_VALUE >> 1, u32.MAX_VALUE >> 1)
  );
}

function passes(screen: usize): bool {
  const kind = load<i32>(screen, 4);
  const bits = load<i32>(screen, 8);
  if (start === end && bits & EMPTY_IS_NULL) {
    start = 0;
    return true;
  }
  if (kind === NUMBERS) return isNumber(start, end, screen);
  if (kind === INTEGERS) return fitsInteger(start, end, load<u32>(screen, 12), (bits & UNSIGNED) !== 0);
  if (kind === FLOATS) return fitsFloat(start, end, load<u32>(screen, 12));
  if (kind === SHORT_TEXTS) return end - start <= load<u32>(screen, 12) && (!(bits & ASCII) || isAscii());
  if (kind === ZERO_FRACTIONS) return dropZeroFraction();
  if (screenedEnd > outputLimit) return false;
  return kind === DATES ? passesAsDate(screen) : passesAsWord(screen);
}

function isAscii(): bool {
  for (let at = start; at < end; at += BLOCK) {
    const highBits = i8x16.bitmask(v128.load(at));
    if (highBits !== 0) return at + usize(ctz(highBits)) >= end;
  }
  return true;
}

function passesAsWord(screen: usize): bool {
  const length = end - start;
  if (length - 1 > 7) return false;
  const text = load<u64>(start) & (u64.MAX_VALUE >> u64(64 - length * 8));
  for (let word = screen + SCREEN_HEAD; word < screen + load<usize>(screen); word += 2 * WORD) {
    if (text !== load<u64>(word) || length !== load<usize>(word, 8)) continue;
    const replacement = word + WORD;
    if (load<usize>(replacement, 8) === 0) return true;
    store<u64>((start = screenedEnd), load<u64>(replacement));
    end = screenedEnd += load<usize>(replacement, 8);
    return true;
  }
  return false;
}

/** The first layout is the one to write. */
function passesAsDate(screen: usize): bool {
  const written = screen + SCREEN_HEAD;
  for (let layout = written + LAYOUT; layout < screen + load<usize>(screen); layout += LAYOUT) {
    const fraction = start + load<usize>(layout);
    const suffix = load<i32>(layout, 8);
    const fractionEnd = end - usize(suffix !== 0);
    const mostDecimals = load<usize>(layout, 4);
    if (mostDecimals === 0 ? fraction !== fractionEnd : fractionEnd - fraction - 2 >= mostDecimals) continue;
    if (!inline.always(hasForm(layout)) || (suffix !== 0 && byteAt(fractionEnd) !== suffix)) continue;
    if (mostDecimals > 0 && (byteAt(fraction) !== POINT || afterDigits(fraction + 1) < fractionEnd)) continue;
    const digits = v128.or(
      i8x16.swizzle(digitValues(start), v128.load(layout, PLACES)),
      i8x16.swizzle(digitValues(start + BLOCK), v128.load(layout, PLACES + BLOCK)),
    );
    if (!isDate(digits, screen)) return false;
    if (!load<i32>(layout, 20)) putDate(digits, written, fraction, fractionEnd);
    return true;
  }
  return false;
}

function hasForm(layout: usize): bool {
  const same =
    i8x16.bitmask(i8x16.eq(v128.load(start), v128.load(layout, OTHERS))) |
    (i8x16.bitmask(i8x16.eq(v128.load(start, BLOCK), v128.load(layout, OTHERS + BLOCK))) << 16);
  return ((~digitsAt(start) & load<u32>(layout, 12)) | (~same & load<u32>(layout, 16))) === 0;
}

/** `digits` are those of yyyyMMddHHmmss. The screen has the first and last day as yyyyMMdd, and whether a time is allowed. */
function isDate(digits: v128, screen: usize): bool {
  const pairs = i16x8.add(
    i16x8.mul(v128.and(digits, i16x8.splat(0xff)), i16x8.splat(10)),
    i16x8.shr_u(digits, 8),
  );
  const most = load<i32>(screen, 20)
    ? i16x8(99, 99, 12, 31, 23, 59, 59, 0)
    : i16x8(99, 99, 12, 31, 0, 0, 0, 0);
  if (v128.any_true(v128.or(i16x8.gt_s(pairs, most), i16x8.lt_s(pairs, i16x8(0, 0, 1, 1, 0, 0, 0, 0)))))
    return false;
  const year = i32(i16x8.extract_lane_u(pairs, 0)) * 100 + i32(i16x8.extract_lane_u(pairs, 1));
  const month = i32(i16x8.extract_lane_u(pairs, 2));
  const day = i32(i16x8.extract_lane_u(pairs, 3));
  const date = year * 10000 + month * 100 + day;
  if (date < load<i32>(screen, 12) || date > load<i32>(screen, 16)) return false;
  // The length of any month but February needs no branch, and so it is asked first.
  return day + i32(month === 2) * 2 <= 30 + ((month + (month >> 3)) & 1) || day <= daysInMonth(year, month);
}

function dropZeroFraction(): bool {
  let at = end - 1;
  while (at > start && byteAt(at) === ZERO) at--;
  if (at > start && byteAt(at) === POINT) end = at;
  return true;
}

function putDate(digits: v128, layout: usize, fraction: usize, fractionEnd: usize): void {
  const text = i8x16.add(digits, repeated(ZERO));
  let to = (start = screenedEnd);
  v128.store(to, v128.or(v128.load(layout, OTHERS), i8x16.swizzle(text, v128.load(layout, PLACES))));
  const rest = i8x16.swizzle(text, v128.load(layout, PLACES + BLOCK));
  v128.store(to, v128.or(v128.load(layout, OTHERS + BLOCK), rest), BLOCK);
  to += load<usize>(layout);
  if (load<usize>(layout, 4) > 0) to = copy(fraction, fractionEnd, to);
  store<u8>(to, load<i32>(layout, 8));
  end = screenedEnd = to + usize(load<i32>(layout, 8) !== 0);
}
