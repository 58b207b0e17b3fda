// Numbers and dates in text, against BigInt, Intl and Date.

import assert from 'node:assert/strict';
import { chooseCast } from '../../../src/record/casts.js';
import { formatDecimal, parseDecimal } from '../../../src/record/decimal.js';
import { NumberFormat } from '../../../src/record/number-format.js';
import { roundDecimal } from '../../../src/record/values/rounding.js';
import { hasRepeatedKey } from '../../../src/sdk/sql/writer/repeated-keys.js';
import { writeContext } from '../../../test/unit/files/helpers.js';
import { mutateText } from '../mutate.js';
import { applied, attempt, exactNumber, unlessBad } from '../oracle.js';

const { columnSettings } = writeContext({});
const cast = (from, to, text) =>
  unlessBad(() => applied(chooseCast({ name: 'a', type: 'string', ...from }, to, columnSettings), text));
const rounders = new Map();

export const numbers = {
  make(random) {
    const fraction = random.pick(['', `.${random.digits(0, 25)}`]);
    const power = random.pick(['', '', `${random.pick(['e', 'E-', 'e+'])}${random.digits(1, 2)}`]);
    const sound = random.pick(['', '-', '+']) + random.digits(0, 25) + fraction + power;
    const text = random.chance(0.3) ? mutateText(random, sound, [...'+-.e0 ,_x−５', '9'.repeat(500)]) : sound;
    return { text, type: random.pick(['long', 'double']), scale: random.below(8) };
  },
  check({ text, type, scale }) {
    const read = cast({}, { type }, text);
    if (read === undefined) return 'dirty';
    assert.equal(
      exactNumber(read),
      exactNumber(text.trim().replace('−', '-').replaceAll('５', '5')) ?? 'none',
    );
    if (type === 'long') assert.equal(String(BigInt(read)), read);
    if (!(Math.abs(Number(read)) < 1e300)) return 'read';
    if (!rounders.has(scale))
      rounders.set(scale, new Intl.NumberFormat('en', { useGrouping: false, maximumFractionDigits: scale }));
    const rounded = formatDecimal(roundDecimal(parseDecimal(read), scale));
    assert.equal(exactNumber(rounded), exactNumber(rounders.get(scale).format(read)));
    return 'read';
  },
};

const STYLES = ['en-US', 'de-DE', 'fr-FR', 'de-CH', 'en-IN', 'sv-SE', 'pt-BR'].flatMap((locale) =>
  [{}, { style: 'currency', currency: 'USD', currencySign: 'accounting' }].map(
    (style) => new Intl.NumberFormat(locale, { ...style, maximumFractionDigits: 20 }),
  ),
);
const MARKS = [...".,' ’-()$#e07"];

export const numberFormats = {
  make(random) {
    const style = random.below(STYLES.length);
    const number = `${random.pick(['', '-'])}${random.digits(1, 20)}.${random.digits(1, 9)}`;
    const [example, text] = ['1234567.5', number].map((one) => STYLES[style].format(one));
    return {
      style,
      number,
      example,
      text,
      other: mutateText(random, example, MARKS),
      changed: random.chance(0.2) ? text : mutateText(random, text, MARKS),
    };
  },
  async check({ style, number, example, text, other, changed }) {
    await attempt(() => NumberFormat.of(other).plain(text));
    const read = (cell) => cast({ numberFormat: example, blankIsNull: true }, { type: 'double' }, cell);
    assert.equal(exactNumber(read(text)), exactNumber(number), `${text} is not read`);
    const plain = NumberFormat.of(example).plain(changed);
    if (plain === undefined) return 'dirty';
    const point = STYLES[style].formatToParts(0.5).find(({ type }) => type === 'decimal').value;
    const digits = changed.replace(new RegExp(`[^\\d${point}eE]`, 'g'), '').replace(point, '.');
    if (!/e/i.test(changed))
      assert.equal(exactNumber(plain), exactNumber((/[-−(]/.test(changed) ? '-' : '') + digits), changed);
    return 'read';
  },
};

const ZONES = ['Europe/Paris', 'Asia/Kolkata', 'America/St_Johns', 'Australia/Lord_Howe', 'America/Denver'];
const CLOCKS = new Map(
  ZONES.map((timeZone) => [
    timeZone,
    new Intl.DateTimeFormat('sv', { timeZone, dateStyle: 'short', timeStyle: 'medium' }),
  ]),
);
const MONTHS = 'January February March April May June July August September October November December'.split(
  ' ',
);
const pad = (number) => String(number).padStart(2, '0');

/** Fields may lie just beyond their range. */
export const knownDates = {
  make(random) {
    const fields = [1900 + random.below(200), ...[14, 33, 25, 61, 61].map((limit) => random.below(limit))];
    const [year, month, day, hour, minute, second] = fields;
    const name = MONTHS[month - 1] ?? 'Smarch';
    const date = random.pick([
      `${year}-${pad(month)}-${pad(day)}${random.pick('T ')}`,
      `${[year, month, day].join(random.pick('-/.'))} `,
      `${day} ${name.slice(0, 3)} ${year} `,
      `${name} ${day}, ${year} `,
    ]);
    const [sign, hours, minutes] = [random.pick('+-'), random.below(15), random.pick([0, 30, 45, 60])];
    const offset = minutes < 60 ? Number(`${sign}1`) * (hours * 60 + minutes) : NaN;
    const region = random.pick(ZONES);
    const [zone, meant] = random.pick([
      [
        `${random.pick(['', ' ', ' GMT'])}${sign}${pad(hours)}${random.pick([':', ''])}${pad(minutes)}`,
        offset,
      ],
      [random.pick(['Z', ' UTC']), 0],
      [' CEST', 120],
      [` ${region}`, region],
      ['', 'America/Denver'],
    ]);
    const fraction = random.digits(0, 9);
    const text = `${date}${pad(hour)}:${pad(minute)}:${pad(second)}${fraction && '.'}${fraction}${zone}`;
    return {
      text,
      fields,
      fraction,
      meant,
      changed: mutateText(random, text, [...'09+-:/ TZ', 'GMT']),
      millis: random.integer(47),
    };
  },
  check({ text, fields: [year, month, ...rest], fraction, meant, changed, millis }) {
    const read = (cell, format) => cast({ format }, { type: 'date', temporal: 'instant' }, cell);
    const instantOf = (cell) => Date.parse(`${cell.slice(0, 19).replace(' ', 'T')}Z`);
    const [counted, other, found] = [read(String(millis), 'epochMillis'), read(changed), read(text)];
    if (counted) assert.equal(Date.parse(`${counted.replace(' ', 'T')}Z`), Number(millis));
    if (other && other !== changed.trim())
      assert.equal(new Date(instantOf(other)).toISOString().slice(0, 10), other.slice(0, 10));

    const clock = `${year}-${pad(month)}-${pad(rest[0])} ${rest.slice(1).map(pad).join(':')}`;
    const wall = Date.UTC(year, month - 1, ...rest);
    const isReal = new Date(wall).toISOString().startsWith(clock.replace(' ', 'T')) && !Number.isNaN(meant);
    if (!found) {
      assert(!isReal || typeof meant === 'string', `${text} is not read`);
      return 'dirty';
    }
    assert(isReal, `${text} is read as ${found}`);
    assert.equal(Number(`0${found.slice(19)}`), Number(`0.${fraction}`));
    if (typeof meant === 'string') assert.equal(CLOCKS.get(meant).format(instantOf(found)), clock);
    else assert.equal(instantOf(found), wall - meant * 60_000);
    return 'read';
  },
};

export const repeatedKeys = {
  make(random) {
    let isRepeated = false;
    const drawJson = (depth) => {
      if (depth === 0) return JSON.stringify(random.text(3, [...'":\\{']));
      const keys = random.list(0, 3, () =>
        random.pick(['"a"', '"\\u0061"', '":"', '"\\\\"', '"\\""', '"__proto__"']),
      );
      isRepeated ||= new Set(keys.map((key) => JSON.parse(key))).size < keys.length;
      const object = `{${keys.map((key) => `${key} :${drawJson(random.below(depth))}`)}}`;
      return random.pick([object, `[1,${object}]`]);
    };
    const bytes = Buffer.from(drawJson(3));
    return { bytes, isRepeated };
  },
  check({ bytes, isRepeated }) {
    assert.equal(hasRepeatedKey(bytes, 0, bytes.length), isRepeated);
    return isRepeated ? 'dirty' : 'read';
  },
};
