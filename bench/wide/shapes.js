// Seeded tables for the wide benchmark. A new seed gives other values, lengths and, in the drawn shape, columns.

import { literal } from '../../test/support/duckdb.js';

const WORDS =
  'the of and order parcel was sent to a customer who asked for refund café Zürich 订单 naïve late box warehouse invoice paid "urgent" twice, then 12% again.'.split(
    ' ',
  );
const STATES = ['new', 'paid', 'packed', 'shipped', 'delivered', 'returned', 'cancelled'];
const FIRST_SECOND = Date.UTC(1995, 0) / 1000;
const SECONDS = 35 * 365 * 86_400;

const pick = (list, number) => `[${list.map(literal)}][(${number} % ${list.length})::int + 1]`;
const moment = (number) => `make_timestamp((${FIRST_SECOND} + ${number} % ${SECONDS})::bigint * 1000000)`;

/**
 * Each kind of column: its type in SQL, in a file reader and in Parquet, and its value as SQL of a random `number`.
 * `size` is between 0 and 1, and is drawn once for the column.
 */
const KINDS = {
  id: ['bigint', 'long', 'bigint', () => 'i'],
  short: ['int', 'long', 'int', (number, size) => `${number} % ${10 ** Math.floor(2 + size * 3)}`],
  big: ['bigint', 'long', 'bigint', (number) => `(${number} >> 2)::bigint - ${2n ** 61n}`],
  float: [
    'double',
    'double',
    'double',
    (number, size) => `(${number} / 2 ** 64 - 0.3) * ${10 ** Math.floor(size * 5)}`,
  ],
  rounded: [
    'double',
    'double',
    'double',
    (number, size) => `round(${number} / 2 ** 64 * 1000, ${Math.floor(2 + size * 5)})`,
  ],
  money: [
    'decimal(14,2)',
    'double',
    'decimal(14,2)',
    (number) => `(${number} % 10000000)::decimal(14,2) / 100`,
  ],
  flag: ['boolean', 'boolean', 'boolean', (number) => `${number} % 3 = 0`],
  state: ['text', 'string', 'string', (number) => pick(STATES, number)],
  email: ['text', 'string', 'string', (number) => `'user' || ${number} % 10000000 || '@example.org'`],
  prose: [
    'text',
    'string',
    'string',
    (number, size) =>
      `array_to_string(list_transform(range((5 + ${number} % ${Math.floor(30 + size * 90)})::int), lambda n: ` +
      `${pick(WORDS, `hash(${number}, n)`)} || if(hash(n, ${number}) % 17 = 0, chr(10), ' ')), '') || 'End.'`,
  ],
  moment: ['timestamp', 'datetime', 'datetime', moment],
  day: ['date', 'dateOnly', 'date', moment],
};

/** Numbers from 0 up to 1. */
function generator(seed) {
  let state = seed;
  return () => (state = (Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) + 0x9e3779b9) >>> 0) / 2 ** 32;
}

function shapeOf(title, seed, kindsOf) {
  const random = generator(seed + title.length);
  for (let turn = 0; turn < 4; turn++) random();
  const columns = kindsOf(random).map(([kind, nullShare = 0], index) => {
    const [type, readAs, parquet, valueOf] = KINDS[kind];
    const value = `(${valueOf(`hash(i, ${seed}, ${index})`, random())})::${type}`;
    const isNull = `hash(${index}, i, ${seed}) % 100 < ${Math.round(nullShare * 100)}`;
    return {
      name: `${kind}${index}`,
      type,
      readAs,
      parquet,
      isNullable: nullShare > 0,
      sql: `if(${isNull}, null, ${value})`,
    };
  });
  const select = (rows) =>
    `select ${columns.map(({ name, sql }) => `${sql} as ${name}`)} from range(${rows}) t(i)`;
  return { title, columns, select };
}

const listed = (names) => () => names.split(' ').map((kind) => [kind]);

function drawn(random) {
  const kinds = Object.keys(KINDS).slice(1);
  const others = Array.from({ length: 5 + Math.floor(random() * 25) }, () => [
    kinds[Math.floor(random() * kinds.length)],
    random() < 0.4 ? random() * 0.6 : 0,
  ]);
  return [['id'], ['email'], ...others];
}

export function shapesOf(seed) {
  return {
    integers: shapeOf('three short integers', seed, listed('short short short')),
    floats: shapeOf('twenty floats', seed, (random) =>
      Array.from({ length: 20 }, () => [random() < 0.6 ? 'float' : 'rounded']),
    ),
    prose: shapeOf('quoted prose', seed, listed('id email prose')),
    dates: shapeOf('dates in two formats', seed, listed('id moment day moment day')),
    drawn: shapeOf('drawn columns', seed, drawn),
  };
}
