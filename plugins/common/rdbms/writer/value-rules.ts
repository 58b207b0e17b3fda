// The ways in which any SQL database changes a value without an error.

import { BadValue } from 'datax-ts/plugin';
import type { Column, Logger, Rule } from 'datax-ts/plugin';
import { hasRepeatedKey } from '../../values/repeated-keys.js';
import type { Test, Watch } from '../../values/rounding.js';
import type { TargetColumn } from './target-table.js';

const SPACE = 0x20;
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;

export function watchOf({ name, declared }: TargetColumn, log: Logger): Watch {
  return (effect, alters) => {
    let warned = false;
    return (bytes, start, end) => {
      if (warned || !alters(bytes, start, end)) return undefined;
      warned = true;
      log.warn(`Column "${name}" is declared ${declared}, so ${effect}.`);
      return undefined;
    };
  };
}

export function isNumeric({ type }: Column): boolean {
  return type === 'long' || type === 'double' || type === 'bool';
}

/** For the `emptyAsNull` option. */
export function emptyRules(from: Column, to: Column, emptyAsNull: boolean): Rule[] {
  return emptyAsNull && from.type === 'string' && isNumeric(to)
    ? [(_, start, end) => (start === end ? null : undefined)]
    : [];
}

/** Warns if a time column is declared coarser than a value. */
export function watchSeconds(from: Column, { temporal, scale = 0 }: Column, watch: Watch): Rule[] {
  if (temporal === 'date' || (from.type === 'date' && (from.scale ?? Infinity) <= scale)) return [];
  const hasFinerDigits: Test = (bytes, start, end) => {
    let point = end - 1;
    while (point > start && bytes[point] !== POINT) point--;
    if (point === start) return false;
    for (let at = point + 1; at < end && bytes[at] >= ZERO; at++)
      if (at - point > scale && bytes[at] > ZERO) return true;
    return false;
  };
  return [watch(`the server rounds or cuts seconds to ${scale} decimals`, hasFinerDigits)];
}

/** Databases drop trailing white space that does not fit. In a `padded` column, trailing spaces mean nothing. */
export function refuseCutSpaces(length: number, padded: boolean): Rule {
  return (bytes, start, end) => {
    if (end - start <= length || bytes[end - 1] > SPACE) return undefined;
    const whole = bytes.toString('utf8', start, end);
    const text = padded ? whole.replace(/(?<! ) +$/, '') : whole;
    if ([...text].length <= length || [...text.trimEnd()].length > length) return undefined;
    throw new BadValue(`the text is longer than ${length} characters, and its trailing spaces would be cut`);
  };
}

/** The value of a `long` cell, if it fits a bit string of this size. */
export function bitsOf(text: string, size: number): bigint {
  const value = BigInt(text);
  if (value < 0n || value >> BigInt(size) > 0n) throw new BadValue(`the number does not fit ${size} bits`);
  return value;
}

/** For a floating-point column that has only one zero. */
export function watchNegativeZero(watch: Watch): Rule {
  return watch(
    '-0 is stored as 0',
    (bytes, start, end) =>
      bytes[start] === MINUS &&
      bytes[start + 1] === ZERO &&
      /^-[0.]+(e|$)/i.test(bytes.toString('latin1', start, end)),
  );
}

/** For a column that stores JSON parsed. */
export function watchRepeatedKeys(from: Column, watch: Watch): Rule[] {
  return from.nativeType === 'jsonb'
    ? []
    : [watch('only the last of equal keys in an object is kept', hasRepeatedKey)];
}
