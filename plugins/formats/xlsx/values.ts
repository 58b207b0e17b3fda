// From what a cell stores to canonical text. Each function that gives a kind has appended that text.

import { BadValue, formatDateTime, formatDecimal, parseDecimal, secondsOf } from 'datax-ts/plugin';
import { formatFloat64, isPrintedFloat, plainScale, withSeconds, type GrowingBuffer } from 'datax-ts/files';
import { DAY_MS, DAY_SECONDS, EPOCH_1900, EPOCH_1904, FIRST_SURE_SERIAL, SURE_DIGITS } from './limits.js';
import { Shown } from './number-formats.js';

// The kinds of values, as bits. An absent cell has none.
export const WHOLE = 1;
export const FRACTION = 2;
/** A whole number that may not fit in 64 bits. */
export const LONG_WHOLE = 4;
/** A number with more digits than a float has. */
export const DECIMAL = 8;
export const DATE = 16;
export const DATETIME = 32;
export const TIME = 64;
export const BOOL = 128;
export const TEXT = 256;
export const EMPTY_TEXT = 512;
/** A cell that the file or `nullFormat` states to be NULL. */
export const STATED_NULL = 1024;
/** An error, or something else that makes its row dirty. */
export const FLAWED = 2048;
/** Added to the kind of a formula's result. */
export const COMPUTED = 4096;
export const NUMBERS = WHOLE | FRACTION | LONG_WHOLE | DECIMAL;
export const VALUES = NUMBERS | DATE | DATETIME | TIME | BOOL | TEXT;

export const LONG_WHOLE_DIGITS = 38;
const WHOLE_DIGITS = 18;
const ZERO = 0x30;
const DATE_LENGTH = 10;
/** 10000-01-01, in days from 1970. */
const END_OF_CALENDAR = 2_932_897;
/** No type of time holds more hours. */
const MOST_HOURS = 999;
/** JavaScript gives these an exponent, though they are most likely decimals. */
const SMALL_NUMBER = /e-1?\d$/;
const NUMBER_COLUMN = { name: '', type: 'double' } as const;
const ISO_MOMENT =
  /^(\d{4}-\d\d-\d\d)?(?:(?:^|[T ])([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d+))?)?)?Z?$/;
const ISO_DURATION = /^(-?)P(?:(\d+)D)?T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?$/;

/** Respells the number that ends `text`, from `start` on. */
export function settleNumber(text: GrowingBuffer, start: number): number {
  const { bytes, length } = text;
  const scale = plainScale(bytes, start, length);
  if (scale === 0 && length - start <= WHOLE_DIGITS) return WHOLE;
  if (scale > 0 && bytes[length - 1] !== ZERO && length - start <= SURE_DIGITS + 1) return FRACTION;
  const stored = bytes.toString('latin1', start, length);
  const float = formatFloat64(Number(stored));
  // Excel prints 17 digits, so the 1.1 that was typed is stored as 1.1000000000000001.
  const isFloat = /\d$/.test(float) && (float === stored || isPrintedFloat(NUMBER_COLUMN, stored));
  const number = isFloat ? float : exactNumber(stored, float);
  text.length = start;
  appendAscii(text, SMALL_NUMBER.test(number) ? formatDecimal(parseDecimal(number)) : number);
  if (!/^(0|-?[1-9]\d*)$/.test(number)) return number === float ? FRACTION : DECIMAL;
  return number.length <= WHOLE_DIGITS ? WHOLE : number.length <= LONG_WHOLE_DIGITS ? LONG_WHOLE : DECIMAL;
}

function exactNumber(stored: string, float: string): string {
  const exact = formatDecimal(parseDecimal(stored));
  return /\d$/.test(float) && exact !== '0' && exact === formatDecimal(parseDecimal(float)) ? float : exact;
}

/** The number that ends `text`, from `start` on, which is taken away. */
export function takeSerial(text: GrowingBuffer, start: number): number {
  const { bytes, length } = text;
  const stored = bytes.toString('latin1', start, length);
  text.length = start;
  return Number(plainScale(bytes, start, length) < 0 ? formatDecimal(parseDecimal(stored)) : stored);
}

/** A serial counts days. Excel keeps times to the millisecond, and the rest is the error of the float. */
export function appendSerial(text: GrowingBuffer, serial: number, shown: Shown, is1904: boolean): number {
  const millis = Math.round(serial * DAY_MS);
  const days = Math.floor(millis / DAY_MS);
  // A sum of times may pass one day under a clock's format, while a much larger number is a date that it hides.
  if (shown === Shown.duration || (shown === Shown.time && days < FIRST_SURE_SERIAL))
    return appendTime(text, millis);
  if (days === 0 && (shown === Shown.dateOrTime || (!is1904 && millis > 0))) return appendTime(text, millis);
  // The 1900 system counts a 29 February 1900, which did not exist.
  const epochDay = is1904 ? days - EPOCH_1904 : days - EPOCH_1900 + Number(days < FIRST_SURE_SERIAL);
  const isReal = is1904 ? days >= 0 : days > 0 && days !== FIRST_SURE_SERIAL - 1;
  if (!isReal || epochDay >= END_OF_CALENDAR)
    throw new BadValue(`${serial} has the format of a date, but is none in Excel's calendar`);
  const time = millis - days * DAY_MS;
  const isDate = time === 0 && (shown === Shown.date || shown === Shown.dateOrTime);
  const moment = withSeconds(epochDay * DAY_SECONDS + Math.floor(time / 1000), text.bytes, 0, 0);
  const count = isDate ? DATE_LENGTH : moment.length;
  text.reserve(count);
  const { bytes, length } = text;
  for (let at = 0; at < count; at++) bytes[length + at] = moment[at];
  text.length += count;
  if (time % 1000 !== 0) appendAscii(text, fractionOf(time % 1000));
  return isDate ? DATE : DATETIME;
}

/** Strict workbooks store dates as ISO 8601 does. */
export function appendIso(text: GrowingBuffer, stored: string, shown: Shown): number {
  const duration = ISO_DURATION.exec(stored);
  if (duration) {
    const [, minus, days = 0, hours = 0, minutes = 0, seconds = 0] = duration;
    const total = ((+days * 24 + +hours) * 60 + +minutes) * 60 + +seconds;
    return appendTime(text, Math.round(total * (minus ? -1000 : 1000)));
  }
  const [match, date = '', hours = '', minutes = 0, seconds = 0, digits = ''] = ISO_MOMENT.exec(stored) ?? [];
  const midnight = date ? secondsOf(Buffer.from(date), 0, DATE_LENGTH) : 0;
  if (!match || !(date || hours) || Number.isNaN(midnight)) throw new BadValue('not a date');
  const whole = (+hours * 60 + +minutes) * 60 + +seconds;
  const millis = Math.round((whole + Number(`0.${digits}`)) * 1000);
  if (!date) return appendTime(text, millis);
  // Excel spells out the error of its float in more digits than any clock has.
  const moment =
    digits.length > 9
      ? formatDateTime(midnight + Math.floor(millis / 1000)) + fractionOf(millis % 1000)
      : formatDateTime(midnight + whole, digits.replace(/0+$/, ''));
  const isDate =
    moment.endsWith(' 00:00:00') && (shown === Shown.date || (!hours && shown !== Shown.datetime));
  appendAscii(text, isDate ? moment.slice(0, DATE_LENGTH) : moment);
  return isDate ? DATE : DATETIME;
}

function appendTime(text: GrowingBuffer, signed: number): number {
  if (!Number.isSafeInteger(signed)) throw new BadValue('the time is too long');
  const millis = Math.abs(signed);
  const seconds = Math.floor(millis / 1000);
  const hours = Math.floor(seconds / 3600);
  const clock = [hours, Math.floor(seconds / 60) % 60, seconds % 60].map((part) =>
    `${part}`.padStart(2, '0'),
  );
  appendAscii(text, (signed < 0 ? '-' : '') + clock.join(':') + fractionOf(millis % 1000));
  return hours > MOST_HOURS ? TEXT : TIME;
}

function fractionOf(millis: number): string {
  return millis === 0 ? '' : String(millis / 1000).slice(1);
}

export function appendAscii(text: GrowingBuffer, ascii: string): void {
  text.reserve(ascii.length);
  const { bytes, length } = text;
  for (let at = 0; at < ascii.length; at++) bytes[length + at] = ascii.charCodeAt(at);
  text.length += ascii.length;
}
