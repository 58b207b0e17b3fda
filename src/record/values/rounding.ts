// Rounding to a coarser column: which numbers it would change, and into what.

import type { Column } from '../column.js';
import type { Rule } from '../convert.js';
import {
  formatDecimal,
  isPrintedFloat,
  parseDecimal,
  plainScale,
  SURE_DIGITS,
  type Decimal,
} from '../decimal.js';
import { floatsOf, screened } from '../screens.js';
import { formatFloat32 } from './float.js';

const NINE = 0x39;

/** Answers a question about one cell that is not NULL. */
export type Test = (bytes: Buffer, start: number, end: number) => boolean;

/** Makes a rule that refuses each value of which `alters` is true. `effect` says what the column would do to it. */
export type Refuse = (effect: string, alters: Test) => Rule;

/** Rounds half away from zero, as SQL's exact types do. */
export function roundDecimal({ negative, whole, fraction }: Decimal, scale: number): Decimal {
  const carry = fraction[scale] >= '5' ? 1n : 0n;
  const scaled = BigInt(`0${whole}${fraction.slice(0, scale).padEnd(scale, '0')}`) + carry;
  const digits = String(scaled).padStart(scale + 1, '0');
  const point = digits.length - scale;
  return parseDecimal(`${negative ? '-' : ''}${digits.slice(0, point)}.${digits.slice(point)}`);
}

export function mayHaveMoreDecimals(from: Column, scale: number): boolean {
  return (from.type === 'long' || from.type === 'bool' ? 0 : (from.scale ?? Infinity)) > scale;
}

/** A negative scale rounds to tens, hundreds and so on. */
function hasMoreDecimals(scale: number): Test {
  return (bytes, start, end) => {
    const plain = plainScale(bytes, start, end);
    // NaN and Infinity end in a letter.
    if ((plain >= 0 && plain <= scale) || bytes[end - 1] > NINE) return false;
    const { whole, fraction } = parseDecimal(bytes.toString('latin1', start, end));
    return scale < 0 ? /[1-9]/.test(whole.slice(scale) + fraction) : fraction.length > scale;
  };
}

/** Whether a float would round the number. Given its column `from`, a float that was printed at length passes too. */
export function losesDigits(text: string, float: 32 | 64 = 64, from?: Column): boolean {
  const number = float === 32 ? Math.fround(Number(text)) : Number(text);
  // What overflows is refused, not rounded.
  if (!Number.isFinite(number)) return false;
  // Most long numbers were printed from a float, and what follows is slow.
  if (String(number) === text || (from && float === 64 && isPrintedFloat(from, text))) return false;
  const stored = float === 32 ? [formatFloat32(number), String(number)] : [String(number)];
  const exact = formatDecimal(parseDecimal(text));
  return stored.every((form) => formatDecimal(parseDecimal(form)) !== exact);
}

/** The rules that refuse what a numeric column would round. */
export function refuseRounding(from: Column, { scale, float }: Column, refuse: Refuse): Rule[] {
  const rules: Rule[] = [];
  if (scale !== undefined && mayHaveMoreDecimals(from, scale))
    rules.push(refuse(`values are rounded to ${scale} decimals`, hasMoreDecimals(scale)));
  if (float && (from.float ?? Infinity) > float) {
    const alters: Test = (bytes, start, end) =>
      (end - start > SURE_DIGITS[float] || plainScale(bytes, start, end) < 0) &&
      losesDigits(bytes.toString('latin1', start, end), float, from);
    const rule = refuse('values are rounded to the nearest floating-point number', alters);
    rules.push(screened(rule, floatsOf(float)));
  }
  return rules;
}
