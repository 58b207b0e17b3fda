// From a cell's text to a plain Parquet value, without a string or bigint for the usual ones.

import { secondsOf } from 'datax-ts/plugin';
import { plainDouble } from 'datax-ts/files';
import { BILLION, DAY, JULIAN_EPOCH, MINUS, POINT, TWO_TO_32, ZERO } from './constants.js';

/** Writes a cell that rules have found to fit. */
export type Put = (bytes: Buffer, start: number, end: number, out: DataView, at: number) => void;

/** A `number` holds any integer of this many digits. */
const EXACT_DIGITS = 15;
const POWERS_OF_TEN = Array.from({ length: EXACT_DIGITS + 1 }, (_, power) => Number(`1e${power}`));
const TIME_LENGTH = 'HH:mm:ss'.length;
const DATETIME_LENGTH = 'yyyy-MM-dd HH:mm:ss'.length;

/** A plain number times 10 ** `scale`, or NaN if that might not be exact. */
function unscaled(bytes: Buffer, start: number, end: number, scale: number): number {
  const first = bytes[start] === MINUS ? start + 1 : start;
  let value = 0;
  let missing = scale;
  for (let at = first; at < end; at++) {
    if (bytes[at] === POINT) missing -= end - at - 1;
    else value = value * 10 + (bytes[at] - ZERO);
  }
  value *= missing <= EXACT_DIGITS ? POWERS_OF_TEN[missing] : NaN;
  if (!(value <= Number.MAX_SAFE_INTEGER)) return NaN;
  return first === start ? value : 0 - value;
}

export const int32: Put = (bytes, start, end, out, at) =>
  out.setInt32(at, unscaled(bytes, start, end, 0), true);

export const int64: Put = (bytes, start, end, out, at) => {
  const value = unscaled(bytes, start, end, 0);
  if (Number.isNaN(value)) return out.setBigInt64(at, BigInt(bytes.toString('latin1', start, end)), true);
  out.setInt32(at, value, true);
  out.setInt32(at + 4, Math.floor(value / TWO_TO_32), true);
};

export function decimal(width: number, scale: number): Put {
  return (bytes, start, end, out, at) => {
    const value = unscaled(bytes, start, end, scale);
    if (!Number.isNaN(value)) {
      let high = Math.floor(value / TWO_TO_32) | 0;
      for (let i = width - 1, low = value | 0; i >= 0; i--, low = (low >>> 8) | (high << 24), high >>= 8)
        out.setUint8(at + i, low);
      return;
    }
    const [whole, fraction = ''] = bytes.toString('latin1', start, end).split('.');
    let large = BigInt(whole + fraction.padEnd(scale, '0'));
    for (let i = width - 1; i >= 0; i--, large >>= 8n) out.setUint8(at + i, Number(large & 0xffn));
  };
}

function floatOf(bytes: Buffer, start: number, end: number): number {
  const value = plainDouble(bytes, start, end);
  return Number.isNaN(value) ? Number(bytes.toString('latin1', start, end)) : value;
}

export const float32: Put = (bytes, start, end, out, at) =>
  out.setFloat32(at, floatOf(bytes, start, end), true);

export const float64: Put = (bytes, start, end, out, at) =>
  out.setFloat64(at, floatOf(bytes, start, end), true);

export function twoDigits(bytes: Buffer, at: number): number {
  return (bytes[at] - ZERO) * 10 + bytes[at + 1] - ZERO;
}

/** The digits after the point at `point`, if there is one, in units of 10 ** -`scale`. */
function fractionOf(bytes: Buffer, point: number, end: number, scale: number): number {
  return point < end ? unscaled(bytes, point, end, scale) : 0;
}

/** Writes `seconds * unit + fraction`, which may be past 2 ** 53, by way of smaller products. */
function putTicks(seconds: number, unit: number, fraction: number, out: DataView, at: number): void {
  const upper = Math.floor(seconds / 0x10000) * unit;
  const high = Math.floor(upper / 0x10000);
  const low = (upper - high * 0x10000) * 0x10000 + (seconds & 0xffff) * unit + fraction;
  out.setInt32(at, low, true);
  out.setInt32(at + 4, high + Math.floor(low / TWO_TO_32), true);
}

export const date: Put = (bytes, start, end, out, at) =>
  out.setInt32(at, secondsOf(bytes, start, end) / DAY, true);

export function time(scale: number): Put {
  return (bytes, start, end, out, at) => {
    const seconds =
      (twoDigits(bytes, start) * 60 + twoDigits(bytes, start + 3)) * 60 + twoDigits(bytes, start + 6);
    putTicks(seconds, POWERS_OF_TEN[scale], fractionOf(bytes, start + TIME_LENGTH, end, scale), out, at);
  };
}

export function timestamp(scale: number): Put {
  return (bytes, start, end, out, at) => {
    const fraction = fractionOf(bytes, start + DATETIME_LENGTH, end, scale);
    putTicks(secondsOf(bytes, start, end), POWERS_OF_TEN[scale], fraction, out, at);
  };
}

export const int96: Put = (bytes, start, end, out, at) => {
  const seconds = secondsOf(bytes, start, end);
  const day = Math.floor(seconds / DAY);
  putTicks(seconds - day * DAY, BILLION, fractionOf(bytes, start + DATETIME_LENGTH, end, 9), out, at);
  out.setInt32(at + 8, day + JULIAN_EPOCH, true);
};
