// From a plain Parquet value to a cell's text, without a string or bigint for the usual ones.

import { BadValue } from 'datax-ts/plugin';
import { formatFloat32, formatFloat64, withSeconds } from 'datax-ts/files';
import { BILLION, DAY, JULIAN_EPOCH, MINUS, POINT, TWO_TO_32, ZERO } from './constants.js';

/** Writes the value of `size` bytes at `at` to `out` from `to`, and returns where it ends. It may throw a `BadValue`. */
export type Print = (view: DataView, at: number, size: number, out: Buffer, to: number) => number;

const COLON = 0x3a;
const DATE_LENGTH = 'yyyy-MM-dd'.length;
const DATETIME_LENGTH = 'yyyy-MM-dd HH:mm:ss'.length;

function ascii(text: string, out: Buffer, to: number): number {
  for (let i = 0; i < text.length; i++) out[to + i] = text.charCodeAt(i);
  return to + text.length;
}

/** `value` is below 2 ** 31. */
function padded(value: number, digits: number, out: Buffer, to: number): number {
  let rest = value | 0;
  for (let at = to + digits - 1; at >= to; at--) {
    const tens = (rest / 10) | 0;
    out[at] = ZERO + rest - tens * 10;
    rest = tens;
  }
  return to + digits;
}

/** `value` is a safe integer, and not negative. */
function natural(value: number, out: Buffer, to: number): number {
  if (value >= BILLION) {
    const billions = Math.floor(value / BILLION);
    return padded(value - billions * BILLION, 9, out, natural(billions, out, to));
  }
  let digits = 1;
  for (let limit = 10; value >= limit; limit *= 10) digits++;
  return padded(value, digits, out, to);
}

/** What the last `divide` left over. It is never negative. */
const division = { rest: 0 };

/** Divides `high * 2 ** 32 + low` by at most a billion, 16 bits at a time so that every step is exact. */
function divide(high: number, low: number, divisor: number): number {
  const first = Math.floor(high / divisor);
  const upper = (high - first * divisor) * 0x10000 + (low >>> 16);
  const second = Math.floor(upper / divisor);
  const lower = (upper - second * divisor) * 0x10000 + (low & 0xffff);
  const third = Math.floor(lower / divisor);
  division.rest = lower - third * divisor;
  return first * TWO_TO_32 + second * 0x10000 + third;
}

/** `low` is unsigned. */
function integer(high: number, low: number, out: Buffer, to: number): number {
  if (high < 0) {
    out[to] = MINUS;
    return integer(low === 0 ? -high : -high - 1, -low >>> 0, out, to + 1);
  }
  if (high === 0) return natural(low, out, to);
  const billions = divide(high, low, BILLION);
  return padded(division.rest, 9, out, natural(billions, out, to));
}

export const int32: Print = (view, at, _size, out, to) => {
  const value = view.getInt32(at, true);
  return integer(value >> 31, value >>> 0, out, to);
};

export const uint32: Print = (view, at, _size, out, to) => natural(view.getUint32(at, true), out, to);

export const int64: Print = (view, at, _size, out, to) =>
  integer(view.getInt32(at + 4, true), view.getUint32(at, true), out, to);

export const uint64: Print = (view, at, _size, out, to) =>
  integer(view.getUint32(at + 4, true), view.getUint32(at, true), out, to);

/** Two's complement with the highest byte first, of at most `mostBytes` apart from those that repeat the sign. */
export function bigEndian(mostBytes: number): Print {
  return (view, start, size, out, to) => {
    if (size === 0) throw new BadValue('a decimal has no bytes');
    const end = start + size;
    const sign = view.getInt8(start) >> 7;
    let at = start;
    while (at < end && view.getInt8(at) === sign) at++;
    if (end - at > mostBytes) throw new BadValue('a decimal has more digits than its type');
    if (end - at > 8) {
      let large = BigInt(sign);
      for (; at < end; at++) large = (large << 8n) | BigInt(view.getUint8(at));
      return ascii(String(large), out, to);
    }
    let high = sign;
    let low = sign;
    for (; at < end - 4; at++) high = high * 256 + view.getUint8(at);
    for (; at < end; at++) low = (low << 8) | view.getUint8(at);
    return integer(high, low >>> 0, out, to);
  };
}

export function decimal(unscaled: Print, scale: number): Print {
  if (scale === 0) return unscaled;
  return (view, at, size, out, to) => {
    const end = unscaled(view, at, size, out, to);
    const first = out[to] === MINUS ? to + 1 : to;
    // The digits move right to make room for the point, and for zeros before them.
    const last = Math.max(end, first + scale + 1);
    for (let from = end - 1, target = last; target >= first; target--)
      out[target] = target === last - scale ? POINT : from >= first ? out[from--] : ZERO;
    return last + 1;
  };
}

export const float64: Print = (view, at, _size, out, to) =>
  ascii(formatFloat64(view.getFloat64(at, true)), out, to);

export const float32: Print = (view, at, _size, out, to) =>
  ascii(formatFloat32(view.getFloat32(at, true)), out, to);

export const float16: Print = (view, at, _size, out, to) => {
  const bits = view.getUint16(at, true);
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  const finite = exponent === 0 ? fraction * 2 ** -24 : (1024 + fraction) * 2 ** (exponent - 25);
  const magnitude = exponent < 31 ? finite : fraction === 0 ? Infinity : NaN;
  return ascii(formatFloat32(bits >> 15 ? -magnitude : magnitude), out, to);
};

export const bool: Print = (view, at, _size, out, to) => ascii(view.getUint8(at) ? 'true' : 'false', out, to);

function calendar(seconds: number, length: number, out: Buffer, to: number): number {
  const text = withSeconds(seconds, out, 0, 0);
  for (let i = 0; i < length; i++) out[to + i] = text[i];
  return to + length;
}

function fraction(ticks: number, scale: number, out: Buffer, to: number): number {
  if (ticks === 0) return to;
  out[to] = POINT;
  let end = padded(ticks, scale, out, to + 1);
  while (out[end - 1] === ZERO) end--;
  return end;
}

/** Days and seconds stay far enough below 2 ** 53 for the calendar's arithmetic. */
const FAR_SECONDS = 1e13;
const nearEnough = (seconds: number): number => Math.max(-FAR_SECONDS, Math.min(seconds, FAR_SECONDS));

function secondsAt(view: DataView, at: number, size: number, unit: number): number {
  const high = size === 4 ? view.getInt32(at, true) >> 31 : view.getInt32(at + 4, true);
  return nearEnough(divide(high, view.getUint32(at, true), unit));
}

export const date: Print = (view, at, _size, out, to) =>
  calendar(view.getInt32(at, true) * DAY, DATE_LENGTH, out, to);

export function timestamp(scale: number): Print {
  const unit = 10 ** scale;
  return (view, at, size, out, to) => {
    const end = calendar(secondsAt(view, at, size, unit), DATETIME_LENGTH, out, to);
    return fraction(division.rest, scale, out, end);
  };
}

export const int96: Print = (view, at, _size, out, to) => {
  const seconds = (view.getInt32(at + 8, true) - JULIAN_EPOCH) * DAY + secondsAt(view, at, 8, BILLION);
  const end = calendar(seconds, DATETIME_LENGTH, out, to);
  return fraction(division.rest, 9, out, end);
};

export function time(scale: number): Print {
  const unit = 10 ** scale;
  return (view, at, size, out, to) => {
    const seconds = secondsAt(view, at, size, unit);
    if (seconds < 0 || seconds > DAY) throw new BadValue('the time is not within one day');
    out[padded(seconds / 3600, 2, out, to)] = COLON;
    out[padded((seconds / 60) % 60, 2, out, to + 3)] = COLON;
    return fraction(division.rest, scale, out, padded(seconds % 60, 2, out, to + 6));
  };
}

export const raw: Print = (view, at, size, out, to) => {
  for (let i = 0; i < size; i++) out[to + i] = view.getUint8(at + i);
  return to + size;
};

export const uuid: Print = (view, at, size, out, to) => {
  const hex = Buffer.from(view.buffer, view.byteOffset + at, size).toString('hex');
  return ascii(hex.replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'), out, to);
};

/** As an ISO 8601 duration. */
export const interval: Print = (view, at, _size, out, to) => {
  const [months, days, millis] = [0, 4, 8].map((offset) => view.getUint32(at + offset, true));
  return ascii(`P${months}M${days}DT${millis / 1000}S`, out, to);
};
