// A file has no server to refuse what a column's type cannot hold.

import { formatDecimal, parseDecimal, plainScale, SURE_DIGITS } from '../../../record/decimal.js';
import { dates, floatsOf, integersOf, plainNumbers, screened, shortTexts } from '../../../record/screens.js';
import { secondsOf } from '../../../record/time/datetime-cell.js';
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
  const { bits, unsigned = false, precision, scale = 0, length } = to;
  if (bits) return [screened(withinBits(bits, unsigned), integersOf(bits, unsigned))];
  if (precision)
    return [
      screened(withinDigits(precision, scale, rounds), plainNumbers({ whole: precision - scale, scale })),
    ];
  if (to.type === 'string' && length !== undefined)
    return [screened(withinLength(length), shortTexts(length))];
  if (to.type === 'date') return calendarRules(to, rounds);
  const { float } = to;
  if (!float || (from.float ?? Infinity) <= float) return [];
  const fits = withinFloat(float);
  if (!rounds) return [screened(fits, plainNumbers({ whole: DIGITS_OF_LARGEST_FLOAT - 1 }))];
  const check: Rule = (bytes, start, end, row) => {
    if (end - start <= SURE_DIGITS[float] && plainScale(bytes, start, end) >= 0) return undefined;
    fits(bytes, start, end, row);
    if (losesDigits(bytes.toString('latin1', start, end), float, from))
      rounds('rounded to the nearest floating-point number');
    return undefined;
  };
  return [screened(check, floatsOf(float))];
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
export function zeroDateToNull({ type, zeroDateIsNull }: Column): Rule[] {
  return type === 'date' && zeroDateIsNull ? [screened(replaceZeroDate(null), dates())] : [];
}

/** Parquet and Hive have only the real dates of the years 0 to 9999, and the times of one day. */
function calendarRules({ temporal, scale = 0 }: Column, rounds: OnRounding): Rule[] {
  const cut = withinSeconds(scale, rounds);
  if (temporal === 'time') return [withinOneDay, cut];
  // One rule, since each screen would read the date again.
  const check: Rule = (bytes, start, end, row) => {
    assertOnCalendar(bytes, start, end);
    return cut(bytes, start, end, row);
  };
  return [screened(check, dates({ scale }))];
}

function assertOnCalendar(bytes: Buffer, start: number, end: number): void {
  if (!Number.isNaN(secondsOf(bytes, start, end))) return;
  const advice = isZeroDate(bytes, start)
    ? ", or make it NULL with zeroDateTimeBehavior=convertToNull in the reader's jdbcUrl"
    : '';
  throw new BadValue(`not a real date in the years 0 to 9999. Declare the type string in "column"${advice}`);
}

const withinOneDay: Rule = (bytes, start) => {
  const hasTwoDigits = bytes[start] !== MINUS && bytes[start + 2] > ZERO + 9;
  if (hasTwoDigits && (bytes[start] - ZERO) * 10 + bytes[start + 1] - ZERO < 24) return undefined;
  throw new BadValue('the time is not within one day. Declare the type string in "column"');
};
