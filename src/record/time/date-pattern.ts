// js-joda has Java's patterns too, but takes over 100 ms to load and is too slow for each cell.

import { DataxError } from '../../errors.js';
import { LONGEST_LAYOUT } from '../screens.js';
import { DAY, fromEpochDay, toEpochDay } from './calendar.js';
import { formatOffset } from './time-zone.js';
import { readZone, ZONE } from './zone-names.js';

/** A wall-clock reading. Without a date, it lies on 1970-01-01. */
export interface Moment {
  seconds: number;
  /** The digits after the point. */
  fraction: string;
  /** Seconds east of UTC, if known. */
  offset?: number;
  /** The zone, if the text names it and states no offset. */
  zoneName?: string;
}

interface Parts {
  year: number;
  month: number;
  day: number;
  hour: number;
  minute: number;
  second: number;
  fraction: string;
  offset?: number;
  zoneName?: string;
  afternoon?: boolean;
}

interface Field {
  regex: string;
  format(parts: Parts): string;
  read?(parts: Parts, text: string): void;
}

const TOKEN = /'((?:[^']|'')*)'|([A-Za-z])\2*|[^A-Za-z']+|'/g;
// These bound the ways in which the regular expression can try to match.
const MOST_CHARACTERS = 200;
const MOST_FIELDS = 20;
const VARYING = ['\\d\\d?', '\\d{1,9}'];
const NUMERIC_FIELDS = {
  y: 'year',
  Y: 'year',
  M: 'month',
  d: 'day',
  H: 'hour',
  m: 'minute',
  s: 'second',
} as const;

// English names are read under every locale, in full or shortened.
const spellingsOf = (names: string): string[][] => names.split(' ').map((name) => [name, name.slice(0, 3)]);
export const MONTHS = spellingsOf(
  'january february march april may june july august september october november december',
).with(8, ['september', 'sept', 'sep']);
// The first day of 1970 was a Thursday.
const WEEKDAYS = spellingsOf('thursday friday saturday sunday monday tuesday wednesday');
const HALVES = spellingsOf('am pm');

/** A Java date pattern such as `yyyy-MM-dd HH:mm:ss.SSS`. Parsing is strict: the whole text, and a real date. */
export class DatePattern {
  readonly hasOffset: boolean;
  /** The same for two patterns if a text may fit both. Undefined unless it has only numbers and signs. */
  readonly skeleton?: string;
  /** The layouts of a screen for texts that it reads, and for the one that it writes if that is fixed. */
  readonly layouts: { read: string[]; written?: string } = { read: [] };
  private readonly fields: Field[];
  private readonly regex: RegExp;
  /** Whether the pattern can read a text in two ways. Under `yyyyMd`, 2024111 is in January or in November. */
  private readonly isAmbiguous: boolean;

  constructor(
    private readonly pattern: string,
    locale: string,
  ) {
    const tokens = [...pattern.slice(0, MOST_CHARACTERS).matchAll(TOKEN)];
    if (pattern.length > MOST_CHARACTERS || tokens.filter(([, , letter]) => letter).length > MOST_FIELDS) {
      const limits = `${MOST_CHARACTERS} characters and ${MOST_FIELDS} fields`;
      throw new DataxError(
        'CONFIG',
        `the date pattern "${pattern.slice(0, 40)}…" is past the limits of ${limits}`,
      );
    }
    this.hasOffset = tokens.some(([, , letter]) => /^[XZz]$/.test(letter ?? ''));
    this.fields = tokens.map(([token, quoted, letter], index) => {
      if (!letter && token !== "'")
        return literal(quoted === '' ? "'" : (quoted?.replaceAll("''", "'") ?? token));
      const abuts = Boolean(tokens[index + 1]?.[2] ?? tokens[index - 1]?.[2]);
      const field = letter && letterField(letter, token.length, abuts, locale.replace('_', '-'));
      if (!field)
        throw new DataxError(
          'CONFIG',
          `the date pattern "${pattern}" has "${token}", which is not supported`,
        );
      return field;
    });
    this.regex = new RegExp(`^${this.fields.map(({ regex }) => `(${regex})`).join('')}$`, 'i');
    const widths = this.fields.map(({ regex }) =>
      VARYING.includes(regex) ? '?' : /^(\\d|\d+$)/.test(regex) ? '' : ' ',
    );
    this.isAmbiguous = widths.join('').includes('??');
    const parts = this.fields.map((field, index) =>
      tokens[index][2] ? tokens[index][0] : field.format({} as Parts),
    );
    const isNumeric = parts.every((part, index) =>
      (tokens[index][2] ? /^(yyyy|MM?|dd?|HH?|mm?|ss?|S+)$/ : /^[^\dyMdHmsSZz]*$/).test(part),
    );
    if (!isNumeric || this.isAmbiguous) return;
    this.skeleton = parts
      .join('')
      .replace(/[yMdHmsS]+/g, '0')
      .toLowerCase();
    this.layouts = layoutsOf(parts);
  }

  format({ seconds, fraction, offset }: Moment): string {
    const epochDay = Math.floor(seconds / DAY);
    const time = seconds - epochDay * DAY;
    const { year, month, day } = fromEpochDay(epochDay);
    const hour = Math.floor(time / 3600);
    const minute = Math.floor(time / 60) % 60;
    const parts = { year, month, day, hour, minute, second: time % 60, fraction, offset };
    let text = '';
    for (const field of this.fields) text += field.format(parts);
    return text;
  }

  parse(text: string): Moment | undefined {
    if (this.isAmbiguous) {
      const problem = 'two of its fields vary in width and nothing parts them. Double their letters';
      throw new DataxError('CONFIG', `no date can be read with the pattern "${this.pattern}": ${problem}`);
    }
    const match = this.regex.exec(text);
    if (!match) return undefined;
    const parts: Parts = { year: 1970, month: 1, day: 1, hour: 0, minute: 0, second: 0, fraction: '' };
    this.fields.forEach((field, index) => field.read?.(parts, match[index + 1]));
    if (parts.afternoon === false && parts.hour > 12) return undefined;
    if (parts.afternoon !== undefined && parts.hour <= 12)
      parts.hour = (parts.hour % 12) + (parts.afternoon ? 12 : 0);
    return toMoment(parts);
  }
}

/** A field of one letter has one digit or two, and so doubles the layouts. */
function layoutsOf(parts: string[]): DatePattern['layouts'] {
  const text = parts.join('').replace(/S+/, 'S');
  const letters = parts.map((part) => part[0]).filter((letter) => /[yMdHms]/.test(letter));
  const isWhole =
    [...'yMd'].every((letter) => letters.includes(letter)) && new Set(letters).size === letters.length;
  if (!isWhole || text !== text.trim() || !/^[^S]*(\.S)?$/.test(text)) return { read: [] };
  const read = parts
    .reduce(
      (heads, part) =>
        heads.flatMap((head) => (/^[MdHms]$/.test(part) ? [head + part + part, head + part] : [head + part])),
      [''],
    )
    .map((layout) => layout.replace(/S+/, 'S'));
  if (Buffer.byteLength(read[0]) > LONGEST_LAYOUT) return { read: [] };
  return { read, written: read.length === 1 && !text.includes('S') ? text : undefined };
}

export function toMoment(parts: Parts): Moment | undefined {
  const { year, month, day, hour, minute, second, fraction, offset, zoneName } = parts;
  const seconds = toEpochDay(year, month, day) * DAY + hour * 3600 + minute * 60 + second;
  const valid = !Number.isNaN(seconds + (offset ?? 0)) && hour < 24 && minute < 60 && second < 60;
  return valid ? { seconds, fraction, offset, zoneName } : undefined;
}

export function escapeRegex(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

function literal(text: string): Field {
  return { regex: escapeRegex(text), format: () => text };
}

function letterField(letter: string, width: number, abuts: boolean, locale: string): Field | undefined {
  const pad = (value: number): string => String(value).padStart(width, '0');
  const digits = abuts && width > 1 ? `\\d{${width}}` : '\\d\\d?';
  const style = width > 3 ? 'long' : 'short';
  if (letter === 'M' && width > 2) {
    const months = localNames(locale, { month: style }, 12, (month) => Date.UTC(2001, month));
    return namedField(
      months,
      MONTHS,
      (parts) => parts.month - 1,
      (parts, index) => (parts.month = index + 1),
    );
  }
  if (/y/i.test(letter) && width === 2) {
    // Java reads two digits as a year up to 20 years ahead.
    const latest = new Date().getUTCFullYear() + 20;
    const read = (parts: Parts, text: string): number =>
      (parts.year = latest - ((latest - Number(text)) % 100));
    return { regex: '\\d\\d', format: (parts) => pad(parts.year % 100), read };
  }
  if (letter in NUMERIC_FIELDS) {
    const key = NUMERIC_FIELDS[letter as keyof typeof NUMERIC_FIELDS];
    return {
      regex: key === 'year' ? '\\d{4}' : digits,
      format: (parts) => pad(parts[key]),
      read: (parts, text) => (parts[key] = Number(text)),
    };
  }
  switch (letter) {
    case 'h':
      return {
        regex: digits,
        format: (parts) => pad(parts.hour % 12 || 12),
        read: (parts, text) => (parts.hour = Number(text)),
      };
    case 'S':
      return {
        regex: '\\d{1,9}',
        format: (parts) => parts.fraction.padEnd(width, '0').slice(0, width),
        read: (parts, text) => (parts.fraction = text),
      };
    case 'a': {
      const halves = localNames(locale, { hour: 'numeric', hour12: true }, 2, (half) => half * 13 * 3600_000);
      return namedField(
        halves,
        HALVES,
        (parts) => (parts.hour < 12 ? 0 : 1),
        (parts, half) => (parts.afternoon = half === 1),
      );
    }
    case 'E': {
      const weekdays = localNames(locale, { weekday: style }, 7, (epochDay) => epochDay * DAY * 1000);
      return namedField(
        weekdays,
        WEEKDAYS,
        ({ year, month, day }) => ((toEpochDay(year, month, day) % 7) + 7) % 7,
      );
    }
    case 'X':
    case 'Z':
    case 'z':
      return {
        regex: ZONE,
        format: ({ offset = 0 }) => offsetText(letter, width, offset),
        read: (parts, text) => Object.assign(parts, readZone(text)),
      };
    default:
      return undefined;
  }
}

function offsetText(letter: string, width: number, offset: number): string {
  const text = formatOffset(offset);
  if (letter === 'z') return `GMT${text}`;
  if (letter === 'X' && offset === 0) return 'Z';
  if (letter === 'X' && width === 1 && offset % 3600 === 0) return text.slice(0, 3);
  return letter === 'X' && width > 2 ? text : text.replace(':', '');
}

function localNames(
  locale: string,
  options: Intl.DateTimeFormatOptions,
  count: number,
  millisecondsOf: (index: number) => number,
): string[] {
  const format = new Intl.DateTimeFormat(locale, { ...options, timeZone: 'UTC', calendar: 'gregory' });
  return Array.from({ length: count }, (_, index) => {
    const parts = format.formatToParts(millisecondsOf(index));
    return parts.find(({ type }) => type === 'dayPeriod')?.value ?? parts.map(({ value }) => value).join('');
  });
}

function namedField(
  names: string[],
  english: string[][],
  indexOf: (parts: Parts) => number,
  assign?: (parts: Parts, index: number) => void,
): Field {
  // The locale's own names come last, and so win.
  const indexes = new Map([
    ...english.flatMap((spellings, index) => spellings.map((name) => [name, index] as const)),
    ...names.map((name, index) => [name.toLowerCase(), index] as const),
  ]);
  return {
    regex: [...new Set([...names, ...english.flat()])].map(escapeRegex).join('|'),
    format: (parts) => names[indexOf(parts)],
    read: (parts, text) => assign?.(parts, indexes.get(text.toLowerCase()) ?? -1),
  };
}
