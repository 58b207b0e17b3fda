// Arrays against the driver's parser, and intervals against the amounts that they were made from.

import assert from 'node:assert/strict';
import pg from 'pg';
import { fromJsonList } from '../../../plugins/postgresql/writer/arrays.js';
import { isFinerInterval } from '../../../plugins/postgresql/writer/intervals.js';
import { elementsOf, fieldsOf, rangesOf } from '../../../plugins/postgresql/writer/literals.js';
import { toJsonList } from '../../../src/record/values/arrays.js';
import { mutateText } from '../mutate.js';
import { applied, orUndefined, unlessBad } from '../oracle.js';

const TEXT_ARRAY = 1009;
const parseArray = pg.types.getTypeParser(TEXT_ARRAY);
const PIECES = [...'a7 ,{}[]()"\\\né🚚', 'NULL', 'null'];
const LONG = 12 << 20;

export const arrays = {
  make(random) {
    const item = () => (random.chance(0.1) ? null : random.text(4, PIECES));
    const items = () => random.list(2, 2, item);
    const list = random.list(0, 4, random.pick([item, items]));
    const json = JSON.stringify(random.chance(0.001) ? ['x'.repeat(LONG)] : list, null, random.below(2));
    const text = random.chance(0.4) ? mutateText(random, json, [...PIECES, '\\ud800', '\\u00e9']) : json;
    return { text, fields: random.list(1, 3, () => random.text(4, PIECES)) };
  },
  check({ text, fields }) {
    const quoted = fields.map((field) => `"${field.replace(/["\\]/g, '$&$&')}"`);
    assert.deepEqual(fieldsOf(`(${quoted})`), fields);
    const ranges = quoted.map((bound) => `[${bound},)`);
    assert.deepEqual(rangesOf(`{${ranges}}`), ranges);

    const array = unlessBad(() => applied([fromJsonList()], text));
    if (array === undefined) return 'dirty';
    const list = text.startsWith('[') ? orUndefined(() => JSON.parse(text)) : undefined;
    if (!list) {
      assert.equal(array, text);
      return 'refused';
    }
    const items = list.flat(Infinity).filter((item) => item !== null);
    if (items.some((item) => typeof item !== 'string')) return 'refused';
    if (text.length < LONG) assert.deepEqual(parseArray(array), list);
    assert.deepEqual(JSON.parse(toJsonList(array)), list);
    assert.deepEqual(elementsOf(array), items);
    return 'read';
  },
};

/** The bit of each field in a type's modifier, from the coarsest. */
const FIELD_BITS = [2, 1, 3, 10, 11, 12];

export const intervals = {
  make(random) {
    const amounts = [99, 12, 40, 24, 60, 60].map((limit) => (random.chance(0.5) ? 0 : random.below(limit)));
    const [years, months, days, hours, minutes, whole] = amounts;
    const fraction = random.pick(['0', random.digits(1, 7)]);
    const seconds = `${whole}.${fraction}`;
    const text = random.pick([
      `${years} years ${months} mons ${days} days ${hours}:${minutes}:${seconds}`,
      `@ ${years} years ${months} mons ${days} days ${hours} hours ${minutes} mins ${seconds} secs ago`,
      `P${years}Y${months}M${days}DT${hours}H${minutes}M${seconds}S`,
      `+${years}-${months} -${days} -${hours}:${minutes}:${seconds}`,
    ]);
    const changed = mutateText(random, text, [...'.:-+ PT', '9'.repeat(2000)]);
    return { text, changed, amounts, fraction, finest: random.below(6), decimals: random.below(7) };
  },
  check({ text, changed, amounts, fraction, finest, decimals }) {
    const modifier = (1 << (16 + FIELD_BITS[finest])) | decimals;
    unlessBad(() => isFinerInterval(changed, modifier));
    const cut = [...amounts.slice(finest + 1), Number(fraction.slice(finest === 5 ? decimals : 0))];
    assert.equal(isFinerInterval(text, modifier), cut.some(Boolean));
    return 'read';
  },
};
