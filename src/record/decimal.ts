import type { Column } from './column.js';
import { BadValue } from './convert.js';

const NUMBER = /^([+-]?)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d+))?$/;
// A number is spelled out, so a few bytes of exponent could fill memory. No column can be declared with more digits.
const MAX_EXPONENT = 1000;
// The most digits that `toExponential` can print.
const MOST_PRINTED_DIGITS = 101;
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
const NINE = 0x39;

/** The decimal digits that a float of this many bits always keeps. */
export const SURE_DIGITS = { 32: 6, 64: 15 };

/** A decimal number as digits: no leading zeros in `whole`, no trailing zeros in `fraction`. */
export interface Decimal {
  negative: boolean;
  whole: string;
  fraction: string;
}

export function isDecimal(text: string): boolean {
  return NUMBER.test(text) && /^[+-]?\.?\d/.test(text);
}

export function parseDecimal(text: string): Decimal {
  const [, sign, whole = '', fraction = '', exponent = '0'] = NUMBER.exec(text.trim()) ?? [];
  if (whole === '' && fraction === '') throw new BadValue('not a number');
  const shift = Number(exponent);
  if (Math.abs(shift) > MAX_EXPONENT) throw new BadValue('the exponent is out of range');
  const point = Math.max(0, whole.length + shift);
  const digits = ('0'.repeat(Math.max(0, -whole.length - shift)) + whole + fraction).padEnd(point, '0');
  let end = digits.length;
  while (end > point && digits[end - 1] === '0') end--;
  return {
    negative: sign === '-',
    whole: digits.slice(0, point).replace(/^0+/, ''),
    fraction: digits.slice(point, end),
  };
}

export function formatDecimal({ negative, whole, fraction }: Decimal): string {
  const sign = negative && (whole || fraction) ? '-' : '';
  return `${sign}${whole || '0'}${fraction && '.'}${fraction}`;
}

/**
 * Whether a file's number is a 64-bit float that was printed with more digits than it needs, as `%.17g` prints 0.1.
 * A whole number without a point or an exponent is taken at its digits, as is any number of a declared decimal.
 */
export function isPrintedFloat({ dialect, scale }: Column, text: string): boolean {
  if (dialect !== undefined || scale !== undefined || !/[.e]/i.test(text)) return false;
  const digits = text.replace(/e.*|\D/gi, '').replace(/^0+/, '');
  if (digits.length <= SURE_DIGITS[64] || digits.length > MOST_PRINTED_DIGITS) return false;
  const printed = Math.abs(Number(text)).toExponential(digits.length - 1);
  return printed.replace(/e.*|\./g, '') === digits;
}

/** The digits after the point of a number in plain canonical form (`-12.50`), or -1 for any other text. */
export function plainScale(bytes: Buffer, start: number, end: number): number {
  const first = bytes[start] === MINUS ? start + 1 : start;
  let at = first;
  while (at < end && bytes[at] >= ZERO && bytes[at] <= NINE) at++;
  if (at === first || (bytes[first] === ZERO && at > first + 1)) return -1;
  if (at === end) return first > start && bytes[first] === ZERO ? -1 : 0;
  if (bytes[at] !== POINT || at + 1 === end) return -1;
  const point = at++;
  while (at < end && bytes[at] >= ZERO && bytes[at] <= NINE) at++;
  return at === end ? end - point - 1 : -1;
}
