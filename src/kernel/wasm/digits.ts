// Numbers and dates as text. A cell is looked at in one piece, as two blocks.

import { atMost, BLOCK, byteAt, repeated } from './bytes';

export const MINUS: i32 = 0x2d;
export const PLUS: i32 = 0x2b;
export const LOWER_E: i32 = 0x65;
export const POINT: i32 = 0x2e;
export const ZERO: i32 = 0x30;
/** The most bytes that `digitsAt` describes. */
export const PIECE: usize = 2 * BLOCK;

/** The values of the digits in a block. Other bytes give more than 9. */
export function digitValues(at: usize): v128 {
  return i8x16.sub(v128.load(at), repeated(ZERO));
}

/** A bit for each digit among the bytes of a piece. */
export function digitsAt(at: usize): u32 {
  const nine = i8x16.splat(9);
  return (
    i8x16.bitmask(atMost(digitValues(at), nine)) |
    (i8x16.bitmask(atMost(digitValues(at + BLOCK), nine)) << 16)
  );
}

/** The place after a run of digits. */
export function afterDigits(at: usize): usize {
  for (let run = BLOCK; run === BLOCK; at += run)
    run = usize(ctz(~i8x16.bitmask(atMost(digitValues(at), i8x16.splat(9)))));
  return at;
}

/** Whether a cell is a number such as `-12.50` within these counts of digits, with no leading zero and no `-0`. */
export function isPlainNumber(
  start: usize,
  end: usize,
  mostWhole: u32,
  mostScale: u32,
  mostDigits: u32,
): bool {
  const length = u32(end - start);
  const sign = u32(byteAt(start) === MINUS);
  const others = ~inline.always(digitsAt(start)) & (u32.MAX_VALUE >> (PIECE - length)) & ~sign;
  // What varies at random within a column is combined without branches.
  const mayStart = i32(byteAt(start + sign) !== ZERO);
  if (length > PIECE) return false;
  if (others === 0)
    return bool(
      (mayStart | i32(length === 1)) & i32(length - sign - 1 < min(mostWhole, mostDigits)) & i32(length > 0),
    );
  const point = u32(ctz(others));
  const whole = point - sign;
  const isFraction =
    (others & (others - 1)) === 0 && byteAt(start + point) === POINT && length - point - 2 < mostScale;
  return (
    isFraction &&
    whole - 1 < mostWhole &&
    length - sign - 1 <= mostDigits &&
    point < length &&
    bool(mayStart | i32(whole === 1))
  );
}

/** The place of a last `e` with perhaps a sign and with 1 to 3 digits, or else `start`. */
export function exponentOf(start: usize, end: usize): usize {
  let at = end;
  while (at > start && u32(byteAt(at - 1) - ZERO) < 10) at--;
  if (at === end || end - at > 3 || at === start) return start;
  if (byteAt(at - 1) === MINUS || byteAt(at - 1) === PLUS) at--;
  return at > start && byteAt(at - 1) === LOWER_E ? at - 1 : start;
}

export function daysInMonth(year: i32, month: i32): i32 {
  if (month !== 2) return 30 + ((month + (month >> 3)) & 1);
  return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 29 : 28;
}
