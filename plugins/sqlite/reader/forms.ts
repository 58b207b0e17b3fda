import { dates, plainNumbers, words, type Column, type Screen } from 'datax-ts/plugin';
import type { StorageClass } from 'datax-ts/sql';
import { affinityOf, suggestedType } from '../types.js';

/** How SQLite holds the values of a type that it has no storage class for. */
export interface Form {
  storageClass: StorageClass;
  /** SQL for whether a value of that class is in the form. */
  test(column: string): string;
  /** Values that surely are. */
  screen?: Screen;
}

const DATE = '[0-9][0-9][0-9][0-9]-[0-1][0-9]-[0-3][0-9]';
const HOURS = ['[01][0-9]', '2[0-3]'];
const MINUTES = ':[0-5][0-9]:[0-5][0-9]';

// GLOB has no repetition, so a fraction is what remains once the digits after the point are trimmed.
const hasFraction = (rest: string): string =>
  `(${rest} = '' OR (${rest} GLOB '.[0-9]*' AND length(${rest}) <= 10 AND rtrim(${rest}, '0123456789') = '.'))`;

const dateTime = (mark: string): Form => ({
  storageClass: 'text',
  test: (column) =>
    `(${HOURS.map((hours) => `${column} GLOB '${DATE} ${hours}${MINUTES}*${mark}'`).join(' OR ')}) AND ` +
    `(octet_length(${column}) = ${19 + mark.length} OR ` +
    `${hasFraction(`substr(${column}, 20, length(${column}) - ${19 + mark.length})`)})`,
  screen: dates({ from: [`yyyy-MM-dd HH:mm:ss${mark}`, `yyyy-MM-dd HH:mm:ss.S${mark}`] }),
});

const FORMS: Partial<Record<NonNullable<Column['temporal']> | Column['type'], Form>> = {
  bool: {
    storageClass: 'integer',
    test: (column) => `${column} IN (0, 1)`,
    screen: words({ 0: '0', 1: '1' }),
  },
  date: {
    storageClass: 'text',
    test: (column) => `${column} GLOB '${DATE}'`,
    screen: dates({ from: ['yyyy-MM-dd'] }),
  },
  datetime: dateTime(''),
  instant: dateTime('Z'),
  time: {
    storageClass: 'text',
    test: (column) =>
      `ltrim(${column}, '-') GLOB '[0-9]*' AND ltrim(${column}, '-0123456789') GLOB '${MINUTES}*' AND ` +
      hasFraction(`substr(${column}, instr(${column}, ':') + 6)`),
  },
  double: {
    storageClass: 'text',
    test: (column) => `${column} GLOB '*[0-9]' AND ${column} NOT GLOB '*[^-.0-9]*' AND json_valid(${column})`,
    screen: plainNumbers(),
  },
};

export function formOf(declared: string): Form | undefined {
  const suggested = suggestedType(declared);
  if (!suggested || (suggested.type === 'double' && affinityOf(declared) !== 'text')) return undefined;
  return FORMS[suggested.temporal ?? suggested.type];
}
