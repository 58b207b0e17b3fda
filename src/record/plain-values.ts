// JavaScript's own values as the types and texts of cells.

import { BadValue } from './convert.js';

/** The column type of each kind of JavaScript value. */
export const PLAIN_TYPES = {
  string: { type: 'string' },
  long: { type: 'long' },
  double: { type: 'double' },
  bool: { type: 'bool' },
  bytes: { type: 'bytes' },
  instant: { type: 'date', temporal: 'instant' },
} as const;

/** A Date as the canonical text of an instant. */
export function instantText(date: Date): string {
  return date
    .toISOString()
    .replace('T', ' ')
    .replace(/(\.000)?Z$/, '');
}

/** The JSON of an object or array, or a `BadValue` if that would not hold all of it. */
export function exactJson(value: unknown): string {
  if (typeof value === 'bigint') return String(value);
  if (
    typeof value === 'number' &&
    !(Number.isInteger(value) ? Number.isSafeInteger(value) : Number.isFinite(value))
  )
    throw new BadValue(`JSON cannot hold the number ${value} exactly`);
  if (value === null || value instanceof Date || ['string', 'number', 'boolean'].includes(typeof value))
    return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map((item) => exactJson(item ?? null)).join()}]`;
  const tag = Object.prototype.toString.call(value).slice('[object '.length, -1);
  if (tag !== 'Object') throw new BadValue(`JSON cannot hold a ${tag}`);
  const object = value as { toJSON?: () => unknown };
  if (typeof object.toJSON === 'function') return exactJson(object.toJSON());
  const members = Object.entries(object).filter(([, member]) => member !== undefined);
  return `{${members.map(([key, member]) => `${JSON.stringify(key)}:${exactJson(member)}`).join()}}`;
}
