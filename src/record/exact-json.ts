import { BadValue } from './convert.js';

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
