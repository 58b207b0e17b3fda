import assert from 'node:assert/strict';
import { DatePattern } from '../../../src/record/time/date-pattern.js';
import { mutateText } from '../mutate.js';
import { attempt } from '../oracle.js';

const PATTERNS = [
  'yyyy-MM-dd HH:mm:ss.SSS',
  "yyyy-MM-dd'T'HH:mm:ssXXX",
  'yyyyMMddHHmmssSSSZ',
  'EEE, dd MMM yyyy HH:mm:ss Z',
  'MMMM dd, yyyy hh:mm:ss a',
  'yyyy年MM月dd日 ahh:mm:ss',
];
const PATTERN_WORDS = [
  ..."yMdHhmsSaEXZz'(\\[ ",
  "''",
  'MMM',
  'Hm'.repeat(30),
  'dS'.repeat(20),
  'y-'.repeat(40_000),
];
const TEXT_WORDS = [...'0123456789+-: ', '00', '13', '24', '31', '60', 'PM', 'Mon'];
const LOCALES = ['en', 'en', 'zh_CN', 'de', 'tr', 'el', 'fa', 'th', 'xx'];

export function make(random) {
  const [sound, isDamaged] = [random.pick(PATTERNS), random.chance(0.3)];
  const moment = {
    seconds: random.below(4e9) - 1e9,
    fraction: '250',
    offset: random.pick([0, 19_800, -3600]),
  };
  const pattern = isDamaged ? mutateText(random, sound, PATTERN_WORDS) : sound;
  return { pattern, isDamaged, moment, locale: random.pick(LOCALES), random };
}

const digitsOf = (text) => text.replace(/[+-]00:?00$|[Zz]$/, '').replace(/[^1-9]/g, '');
const known = new Map();

export async function check({ pattern, isDamaged, moment, locale, random }) {
  const key = `${locale} ${pattern}`;
  const { value: dates } = known.get(key) ?? (await attempt(() => new DatePattern(pattern, locale)));
  if (!dates) return 'refused';
  if (!isDamaged) known.set(key, { value: dates });
  const text = dates.format(moment);
  assert.doesNotMatch(text, /undefined|NaN/);
  const { value: back, error } = await attempt(() => dates.parse(text));
  if (!isDamaged) assert.equal(back?.seconds, moment.seconds, `${text} does not read back`);

  if (error) return 'refused';
  const changed = mutateText(random, text, TEXT_WORDS);
  const found = dates.parse(changed);
  if (!found) return 'dirty';
  // A text may leave out zeros, but every other digit must count.
  const again = isDamaged || pattern.includes('S') ? changed : dates.format(found);
  const onTwelveHours = (text) => text.replace(/\d\d?(?=:)/, (hour) => hour % 12 || 12);
  const meant = pattern.includes('h') ? onTwelveHours(changed) : changed;
  assert.equal(digitsOf(again), digitsOf(isDamaged ? changed : meant), `"${changed}" is read as "${again}"`);
  return 'read';
}
