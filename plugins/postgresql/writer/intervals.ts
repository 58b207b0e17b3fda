// Finds the intervals that a column such as `interval day` or `interval(2)` would cut.

import { formatDecimal, parseDecimal } from 'datax-ts/plugin';

const NANOSECONDS = { second: 10n ** 9n, minute: 60n * 10n ** 9n, hour: 3600n * 10n ** 9n };
/** The bit of each field in a type's modifier, from the finest. */
const FIELD_BITS = { second: 12, minute: 11, hour: 10, day: 3, month: 1, year: 2 };
const NUMBER = String.raw`[+-]? ?(?:\d+\.?\d*|\.\d+)`;
const TOKEN = new RegExp(
  String.raw`(${NUMBER}):(\d+)(?::([\d.]+))?|([+-]?\d+)-(\d+)|(${NUMBER})\s*([a-z]*)`,
  'g',
);

type Field = keyof typeof FIELD_BITS;
/** The server keeps months, days and the time apart. Each amount here is in billionths. */
type Amounts = Record<'months' | 'days' | 'time', bigint>;

/** The start of each unit's name, and what it adds to. */
const UNITS: [RegExp, keyof Amounts, number][] = [
  [/^(us|microsec)/, 'time', 1e-6],
  [/^(ms|millisec)/, 'time', 1e-3],
  [/^s/, 'time', 1],
  [/^(m$|min)/, 'time', 60],
  [/^h/, 'time', 3600],
  [/^dec/, 'months', 120],
  [/^d/, 'days', 1],
  [/^w/, 'days', 7],
  [/^mon/, 'months', 1],
  [/^y/, 'months', 12],
  [/^c/, 'months', 1200],
  [/^mil/, 'months', 12_000],
];

export function isFinerInterval(text: string, modifier: number): boolean {
  const fields = Object.keys(FIELD_BITS) as Field[];
  const finest = fields.find((field) => (modifier >> (16 + FIELD_BITS[field])) & 1) ?? 'second';
  if (/\.\d{9}0*[1-9]/.test(text)) return true;
  const { months, days, time } = amountsOf(text, finest);
  const one = NANOSECONDS.second;
  if (finest === 'second') return time % 10n ** BigInt(9 - Math.min(modifier & 0xffff, 6)) !== 0n;
  if (finest === 'minute' || finest === 'hour') return time % NANOSECONDS[finest] !== 0n;
  if (time !== 0n) return true;
  if (finest === 'day') return days % one !== 0n;
  return days !== 0n || months % (finest === 'year' ? 12n * one : one) !== 0n;
}

/** A number without a unit counts in the column's finest field, or in days before a time. */
function amountsOf(text: string, finest: Field): Amounts {
  const amounts = { months: 0n, days: 0n, time: 0n };
  const add = (number: string, unit: string): void => {
    const [, amount = 'time', size = 1] = UNITS.find(([name]) => name.test(unit)) ?? [];
    const scaled = parseDecimal(`${number.replace(' ', '')}e9`);
    const billionths = BigInt(formatDecimal({ ...scaled, fraction: '' }));
    amounts[amount] += size < 1 ? billionths / BigInt(Math.round(1 / size)) : billionths * BigInt(size);
  };
  // In ISO 8601, an M before the T means months.
  const spelled = text
    .toLowerCase()
    .replace(/^\s*p([^t]*)t?/, (_, date: string) => `${date.replace('m', 'mon')} `);
  for (const [, hours, minutes, seconds, years, months, number, unit] of spelled.matchAll(TOKEN)) {
    if (hours) {
      const sign = hours.startsWith('-') ? '-' : '';
      add(hours, 'h');
      add(sign + minutes, 'min');
      add(sign + (seconds ?? '0'), 's');
    } else if (years) add(months, 'mon');
    else add(number, unit || (spelled.includes(':') ? 'day' : finest));
  }
  return amounts;
}
