// A file has no server to refuse what a column's type cannot hold.

import { formatDecimal, parseDecimal, plainScale, SURE_DIGITS } from '../../../record/decimal.js';
import { secondsOf } from '../../../record/time/datetime-cell.js';
import { isShortestDouble } from '../../../record/values/plain-double.js';
import { losesDigits, roundDecimal } from '../../../record/values/rounding.js';
import { isZeroDate, replaceZeroDate } from '../../../record/values/zero-date.js';
import { BadValue, type Column, type Rule } from '../../plugin/index.js';

const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
const NINE = 0x39;
const DIGITS_OF_LARGEST_FLOAT = 39;

/** Hears of a value with more digits than its column, and throws. Absent if the job lets values be rounded. */
type OnRounding = ((effect: string) => never) | undefined;

/** The rules that hold cells of `from`, once cast, to the size of `to`. They leave a decimal without exponent or excess digits. */
export function limitRules(from: Column, to: Column, round = false): Rule[] {
  const wider = to.type === 'date' ? 'timestamp or string' : 'decimal(p,s) with enough digits, or string';
  const rounds: OnRounding = round
    ? undefined
    : (effect) => {
        const remedy = `Declare the type ${wider} in "column", or accept that with "round": true in the writer`;
        throw new BadValue(`the value would be ${effect}. ${remedy}`);
      };
  if (to.bits) return [withinBits(to.bits, to.unsigned ?? false)];
  if (to.precision) return [withinDigits(to.precision, to.scale ?? 0, rounds)];
  if (to.type === 'string' && to.length !== undefined) return [withinLength(to.length)];
  if (to.type === 'date')
    return [...calendarRules(to), ...(to.temporal === 'date' ? [] : [withinSeconds(to.scale ?? 0, rounds)])];
  const { float } = to;
  if (!float || (from.float ?? Infinity) <= float) return [];
  const fits = withinFloat(float);
  if (!rounds) return [fits];
  const check: Rule = (bytes, start, end, row) => {
    const isShort = end - start <= SURE_DIGITS[float];
    if (isShort && plainScale(bytes, start, end) >= 0) return undefined;
    // Most long numbers were printed from a double, which one look shows.
    if (float === 64 && !isShort && isShortestDouble(bytes, start, end)) return undefined;
    fits(bytes, start, end, row);
    if (losesDigits(bytes.toString('latin1', start, end), float, from))
      rounds('rounded to the nearest floating-point number');
    return undefined;
  };
  return [check];
}

function withinBits(bits: number, unsigned: boolean): Rule {
  const least = unsigned ? 0n : -(1n << BigInt(bits - 1));
  const most = least + (1n << BigInt(bits)) - 1n;
  const leastText = Buffer.from(String(least));
  const mostText = Buffer.from(String(most));
  const sureLength = unsigned ? 0 : mostText.length - 1;
  return (bytes, start, end) => {
    if (end - start <= sureLength) return undefined;
    const limit = bytes[start] === MINUS ? leastText : mostText;
    let excess = end - start - limit.length;
    for (let i = 0; excess === 0 && i < limit.length; i++) excess = bytes[start + i] - limit[i];
    if (excess > 0) throw new BadValue(`the number is not between ${least} and ${most}`);
    return undefined;
  };
}

function withinDigits(precision: number, scale: number, rounds: OnRounding): Rule {
  const mostWhole = precision - scale;
  return (bytes, start, end) => {
    const decimals = plainScale(bytes, start, end);
    const whole = end - start - Number(bytes[start] === MINUS) - (decimals && decimals + 1);
    if (decimals >= 0 && decimals <= scale && whole <= mostWhole) return undefined;
    const exact = parseDecimal(bytes.toString('latin1', start, end));
    const isFiner = exact.fraction.length > scale;
    const number = isFiner ? roundDecimal(exact, scale) : exact;
    if (number.whole.length > mostWhole)
      throw new BadValue(`the number does not fit decimal(${precision},${scale})`);
    if (isFiner) rounds?.(`rounded to ${scale} decimals`);
    return formatDecimal(number);
  };
}

function withinFloat(bits: 32 | 64): Rule {
  return (bytes, start, end) => {
    // NaN and Infinity end in a letter.
    if (bytes[end - 1] > NINE) return undefined;
    if (end - start < DIGITS_OF_LARGEST_FLOAT && plainScale(bytes, start, end) >= 0) return undefined;
    const number = Number(bytes.toString('latin1', start, end));
    if (Number.isFinite(bits === 32 ? Math.fround(number) : number)) return undefined;
    throw new BadValue(`the number is too large for a floating-point number of ${bits} bits`);
  };
}

function withinLength(length: number): Rule {
  return (bytes, start, end) => {
    if (end - start <= length) return undefined;
    let characters = 0;
    for (let at = start; at < end; at++) if (bytes[at] >> 6 !== 0b10) characters++;
    if (characters > length) throw new BadValue(`the text is longer than ${length} characters`);
    return undefined;
  };
}

/** It cuts, since rounding up could change the day or the year. */
function withinSeconds(scale: number, rounds: OnRounding): Rule {
  return (bytes, start, end) => {
    let point = end - 1;
    while (point > start && bytes[point] >= ZERO && bytes[point] <= NINE) point--;
    const cut = point + 1 + scale;
    if (bytes[point] !== POINT || cut >= end) return undefined;
    if (bytes.subarray(cut, end).some((digit) => digit !== ZERO))
      rounds?.(`cut to ${scale} decimals of a second`);
    return bytes.subarray(start, scale > 0 ? cut : point);
  };
}

/** The rule, if the job asks for it, that makes `0000-00-00` NULL. It comes before any cast. */
export function zeroDateToNull({ zeroDateIsNull }: Column): Rule[] {
  return zeroDateIsNull ? [replaceZeroDate(null)] : [];
}

/** Parquet and Hive have only the real dates of the years 0 to 9999, and the times of one day. */
function calendarRules({ type, temporal }: Omit<Column, 'name'>): Rule[] {
  return type === 'date' ? [temporal === 'time' ? withinOneDay : onCalendar] : [];
}

const onCalendar: Rule = (bytes, start, end) => {
  if (isOrdinaryDay(bytes, start, end) || !Number.isNaN(secondsOf(bytes, start, end))) return undefined;
  const advice = isZeroDate(bytes, start)
    ? ", or make it NULL with zeroDateTimeBehavior=convertToNull in the reader's jdbcUrl"
    : '';
  throw new BadValue(`not a real date in the years 0 to 9999. Declare the type string in "column"${advice}`);
};

/** A day that every month has, in a year of four digits. */
function isOrdinaryDay(bytes: Buffer, start: number, end: number): boolean {
  if (bytes[start + 4] !== MINUS || bytes[end - 1] > ZERO + 9) return false;
  const month = twoDigits(bytes, start + 5);
  const day = twoDigits(bytes, start + 8);
  return month >= 1 && month <= 12 && day >= 1 && day <= 28;
}

const withinOneDay: Rule = (bytes, start) => {
  const hasTwoDigits = bytes[start] !== MINUS && bytes[start + 2] > ZERO + 9;
  if (hasTwoDigits && twoDigits(bytes, start) < 24) return undefined;
  throw new BadValue('the time is not within one day. Declare the type string in "column"');
};

function twoDigits(bytes: Buffer, at: number): number {
  return (bytes[at] - ZERO) * 10 + bytes[at + 1] - ZERO;
}
