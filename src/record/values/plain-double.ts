// Decimal text as a 64-bit float, from its bytes. Making a string for `Number` costs ten times as much.

const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
/** Below this, one more digit still gives an exact `number`. */
const ROOM_FOR_DIGIT = 1e14;
const MOST_LATER_DIGITS = 4;
/** The powers that a `number` holds exactly. */
const POWERS_OF_TEN = Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));
const SPLITTER = 2 ** 27 + 1;
/** A margin far above the error of the arithmetic here. Closer calls are left to `Number`. */
const MARGIN = 1e-6;

/** Of the last number that `plainDouble` gave: the text less the float, in units of its last digit; and 1 in those units. */
const last = { excess: 0.5, one: 0.5 };

/** What rounding took from the product of `a` and `b` (Dekker). */
function productError(a: number, b: number): number {
  const aHigh = a * SPLITTER - (a * SPLITTER - a);
  const bHigh = b * SPLITTER - (b * SPLITTER - b);
  const aLow = a - aHigh;
  const bLow = b - bHigh;
  return aHigh * bHigh - a * b + aHigh * bLow + aLow * bHigh + aLow * bLow;
}

/** The float nearest to a number like `-12.50`. NaN if the text has another form or is a hard case. */
export function plainDouble(bytes: Uint8Array, start: number, end: number): number {
  const first = bytes[start] === MINUS ? start + 1 : start;
  let head = 0;
  let tail = 0;
  let tailDigits = 0;
  let decimals = 0;
  for (let at = first; at < end; at++) {
    const digit = bytes[at] - ZERO;
    if (digit < 0 || digit > 9) {
      if (bytes[at] !== POINT || decimals > 0) return NaN;
      decimals = end - at - 1;
    } else if (head < ROOM_FOR_DIGIT) head = head * 10 + digit;
    else if (++tailDigits > MOST_LATER_DIGITS) return NaN;
    else tail = tail * 10 + digit;
  }
  if (first === end || decimals >= POWERS_OF_TEN.length) return NaN;
  const one = POWERS_OF_TEN[decimals];
  const shift = POWERS_OF_TEN[tailDigits];
  const guess = (head * shift) / one;
  const excess = head * shift - guess * one - productError(guess, one) + (productError(head, shift) + tail);
  const step = excess / one;
  const nearest = guess + step * (1 + MARGIN);
  if (nearest !== guess + step * (1 - MARGIN)) return NaN;
  last.excess = excess - (nearest - guess) * one;
  last.one = one;
  return first === start ? nearest : -nearest;
}

/** True only if the text is how its float is printed: no other of its length is nearer, and no shorter one would do. */
export function isShortestDouble(bytes: Uint8Array, start: number, end: number): boolean {
  const float = Math.abs(plainDouble(bytes, start, end));
  const { excess, one } = last;
  if (Number.isNaN(float) || Math.abs(excess) > 0.5 - MARGIN) return false;
  const toShorterBelow = excess - (bytes[end - 1] - ZERO);
  const scale = (1 - MARGIN) / one;
  return float + toShorterBelow * scale !== float && float + (toShorterBelow + 10) * scale !== float;
}
