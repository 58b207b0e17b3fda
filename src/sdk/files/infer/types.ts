// Which type a column gets. docs/types.md states these rules for users.

import * as form from '../../../kernel/wasm/profile-codes.js';
import type { Column, WantedTypes } from '../../plugin/index.js';

// A decimal has room for later rows. These are the most digits that SQLite keeps as a number, and that Parquet's readers take.
const PRECISIONS = [15, 38];
const MOST_SCALE = 30;

/** What the kernel has noted of a column's values. */
export type Profile = [forms: number, mostWhole: number, leastScale: number, mostScale: number];

export const NO_VALUES: Profile = [0, 0, 2 ** 31 - 1, 0];

/** All that decides a type besides the values. It is JSON, since splits carry it. */
export type Terms = Pick<WantedTypes, 'keeps' | 'holds'> & {
  /** The values are JSON's, which tells numbers from text and gives their spelling no meaning. */
  readsJson: boolean;
  readsDates: boolean;
  /** The job has its own `numberFormat`, in which a point may group thousands. */
  hasNumberFormat: boolean;
  /** Nothing is known of the writer or the transformers, so they must get each value as it is spelled. */
  keepsSpelling: boolean;
  /** The rest of the input is not known and cannot be read again, so a type leaves it all the room that costs nothing. */
  isOpen: boolean;
};

export type InferredType = Omit<Column, 'name'> & { inferred: string };

export const STRING: InferredType = { type: 'string', inferred: 'string' };
const LONG: InferredType = { type: 'long', bits: 64, inferred: 'long' };
const DOUBLE: InferredType = { type: 'double', float: 64, inferred: 'double' };
const ANY_DECIMAL: InferredType = { type: 'double', meaning: 'decimal', inferred: 'decimal' };

export function merged(one: Profile, other: Profile): Profile {
  return [
    one[0] | other[0],
    Math.max(one[1], other[1]),
    Math.min(one[2], other[2]),
    Math.max(one[3], other[3]),
  ];
}

export function typeOf(profile: Profile, terms: Terms): InferredType {
  const [forms] = profile;
  if (forms === form.BOOL) return { type: 'bool', inferred: 'bool' };
  if (forms & form.NUMBER && !(forms & ~form.NUMBER_FORMS))
    return (terms.keeps === 'json' ? jsonNumberType(profile, terms) : numberType(profile, terms)) ?? STRING;
  const isJson =
    forms === form.NESTED || (forms === (form.NESTED | form.ODD_JSON) && holds(terms, 'anyJson'));
  if (isJson) return { type: 'string', meaning: 'json', inferred: 'json' };
  return timeType(profile, terms) ?? STRING;
}

/** Whether the cells of a date must be brought into their type's own form. */
export function isRespelled([forms]: Profile, terms: Terms): boolean {
  return (forms & form.RESPELLED) !== 0 || (terms.isOpen && (forms & form.DATETIME) !== 0);
}

/** Whether the profiles are those of the numbers that the job's `numberFormat` reads. */
export function readsFormatted({ hasNumberFormat, readsJson, keepsSpelling }: Terms): boolean {
  return hasNumberFormat && !readsJson && !keepsSpelling;
}

export function holds(
  { holds: abilities = [] }: Terms,
  ability: NonNullable<Terms['holds']>[number],
): boolean {
  return abilities.includes(ability);
}

function numberType([forms, whole, leastScale, scale]: Profile, terms: Terms): InferredType | undefined {
  const { readsJson } = terms;
  const has = (some: number): boolean => (forms & some) !== 0;
  if (!has(form.FRACTION)) {
    if (has(form.EXPONENT | form.ODD_FLOAT)) return undefined;
    return has(form.WIDE) ? (readsJson ? decimalType(whole, 0) : undefined) : LONG;
  }
  if (terms.hasNumberFormat && !readsJson && !readsFormatted(terms)) return undefined;
  const isPlain = !has(form.EXPONENT | form.ODD_FLOAT);
  const anyDecimal = isPlain && holds(terms, 'anyScale') ? ANY_DECIMAL : undefined;
  if (isPlain && leastScale === scale && !readsJson)
    return (terms.isOpen ? anyDecimal : undefined) ?? decimalType(whole, scale) ?? anyDecimal;
  // 1.10 and 1.1, or 1.0 and 1, may be two versions or codes. A type that would make them one does not do.
  const needsSpelling =
    !readsJson && !readsFormatted(terms) && (has(form.PADDED) || (has(form.POINT_ZERO) && has(form.INTEGER)));
  if (needsSpelling) return anyDecimal;
  if (has(form.INEXACT)) return anyDecimal ?? (isPlain ? decimalType(whole, scale) : undefined);
  return !has(form.ODD_FLOAT) || holds(terms, 'anyFloat') ? DOUBLE : undefined;
}

/** JSON has one kind of number, which most of its readers take as a float. */
function jsonNumberType(profile: Profile, terms: Terms): InferredType | undefined {
  const type = profile[0] & form.INEXACT ? undefined : numberType(profile, terms);
  return type && (type === LONG && !terms.isOpen ? LONG : DOUBLE);
}

function decimalType(whole: number, scale: number): InferredType | undefined {
  const precision = PRECISIONS.find((most) => whole + scale <= most);
  if (precision === undefined || scale > MOST_SCALE) return undefined;
  return { ...ANY_DECIMAL, precision, scale, inferred: `decimal(${precision},${scale})` };
}

function timeType([forms, , , decimals]: Profile, terms: Terms): InferredType | undefined {
  if (forms & form.RESPELLED && terms.keepsSpelling) return undefined;
  if (forms & form.FAR && !holds(terms, 'anyInstant')) return undefined;
  const scale = terms.isOpen ? 6 : Math.ceil(decimals / 3) * 3;
  switch (forms & ~(form.RESPELLED | form.FAR)) {
    case form.DATE:
      return { type: 'date', temporal: 'date', scale: 0, inferred: 'dateOnly' };
    case form.TIME:
      return { type: 'date', temporal: 'time', scale, range: ['00:00:00', '24:00:00'], inferred: 'time' };
    case form.DATETIME:
      return { type: 'date', temporal: 'datetime', scale, inferred: 'datetime' };
    case form.INSTANT:
      return { type: 'date', temporal: 'instant', scale, inferred: 'instant' };
    default:
      return undefined;
  }
}
