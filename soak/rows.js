// A row is an object of canonical texts and nulls, with bytes in hex.

import { once } from '../test/support/containers.js';
import { tableOf } from '../test/support/shapes.js';

const PIECES = [
  ...['"', '""', "'", ',', '\t', '\n', '\r\n', '\r', '\\', '\\\\', '\\N', '\\.', '\\n', 'NULL', 'null', '#'],
  ...[' ', '%', '\u001a', '\u0001', '\u2028', '\ufeff', 'é', '漢字', '😀', '👩‍👩‍👧', '\ufffd', '007', 'plain'],
];
const PLAIN_PIECES = PIECES.filter((piece) => !/[\t\n\r]|null/.test(piece));
const KEYS = [
  ...[
    null,
    '',
    'NULL',
    'a',
    'A',
    ' a ',
    '..',
    'a/b',
    'a\\b',
    '%41',
    'a+b',
    'x=y;z',
    'a&b<c>',
    '"',
    "'",
    '*?[{#',
  ],
  ...[
    'x.tmp',
    'y~',
    'a\nb',
    '\t',
    '\u0001',
    '\u2028',
    'é',
    '漢字',
    '😀',
    '007',
    '2024-02-29 23:30:00',
    'w'.repeat(200),
  ],
];
const DAYS = [
  ...['1000-01-01', '9999-12-31', '1900-01-01', '2299-12-31'],
  ...['1969-12-31', '2024-02-29', '2024-03-10', '2024-11-03', '2038-01-19'],
];
const BYTES = ['00', 'ff', '5c', '0a', '0d', '09', '22', '27', '1a', '5c4e', 'c3', '80', '5c2e'];

const digits = (dice, count) => Array.from({ length: count }, () => dice.int(0, 9)).join('');
const several = (dice, pieces) => {
  const count = dice.chance(0.01) ? dice.int(300, 1500) : dice.int(0, 6);
  return Array.from({ length: count }, () => dice.pick(...pieces)).join('');
};
const dayOf = (dice) => dice.pick(...DAYS);

/** A small decimal as some drivers print it, such as 1.5E-9, in plain digits. */
export function withoutExponent(text) {
  const [, sign, first, rest = '', exponent] = /^(-?)(\d)(?:\.(\d+))?E-(\d+)$/.exec(text) ?? [];
  return exponent ? `${sign}0.${'0'.repeat(exponent - 1)}${first}${rest}` : text;
}

function decimal(text) {
  const [, sign, whole, fraction = ''] = /^(-?)0*(\d+?)(?:\.(\d*?)0*)?$/.exec(text) ?? [];
  if (whole === undefined) return text;
  return whole === '0' && !fraction ? '0' : `${sign}${whole}${fraction && '.'}${fraction}`;
}

const same = (text) => text;
const TRUTH = { t: 'true', 1: 'true', f: 'false', 0: 'false' };

/** How each column's values are made, and how the spellings of one value are brought to one. */
const COLUMNS = {
  id: { tidy: same },
  // Runs of equal values, so that an incremental mark falls among ties.
  step: { tidy: same },
  note: { make: (dice, isPlain) => several(dice, isPlain ? PLAIN_PIECES : PIECES), tidy: same },
  big: {
    make: (dice) =>
      dice.pick(
        '9223372036854775807',
        '-9223372036854775808',
        '9007199254740993',
        '0',
        `1${digits(dice, 17)}`,
      ),
    tidy: same,
  },
  amount: {
    make: (dice) =>
      dice.pick(
        '99999999999999999999.9999999999',
        '-0.0000000001',
        '0',
        `-${digits(dice, 20)}.${digits(dice, 10)}`,
        `${digits(dice, 3)}.${digits(dice, 2)}`,
      ),
    tidy: decimal,
  },
  ratio: {
    make: (dice) =>
      dice.pick(
        '1.7976931348623157e+308',
        '-2.2250738585072014e-308',
        '5e-324',
        '0.30000000000000004',
        `${dice.int(1, 9)}.${digits(dice, 16)}e${dice.int(-30, 30)}`,
      ),
    tidy: (text) => (text === '' ? text : String(Number(text))),
  },
  body: { make: (dice) => several(dice, BYTES), tidy: (hex) => hex.toLowerCase() },
  moment: {
    isTime: true,
    make: (dice) =>
      `${dayOf(dice)} ${dice.pick('00:00:00', '01:30:00', '02:30:00', '23:59:59')}.${dice.pick('0', '000001', '999999', '5', digits(dice, 6))}`,
    tidy: (text) => text.replace('T', ' ').replace(/\.0*$|(\.\d*[1-9])0+$/, '$1'),
  },
  day: { isTime: true, make: dayOf, tidy: same },
  flag: { make: (dice) => dice.pick('true', 'false'), tidy: (text) => TRUTH[text] ?? text },
};

export const VALUE_COLUMNS = Object.keys(COLUMNS).filter((name) => COLUMNS[name].make);

/** For each column that a source may widen, a value that its narrow type holds. */
export const NARROWED = {
  note: (text) => [...text].slice(0, 8).join(''),
  big: (text) => text.slice(0, 9),
  amount: (text) => decimal(`${text.split('.')[0].slice(0, 8)}.25`),
  moment: (text) => text.slice(0, 19),
};

/** A shape's columns are texts, as `note` is. Their names tell the constant ones. */
export const shapedColumns = (shape) =>
  tableOf(shape).columns.map(({ value }, index) => `note_${index}${value === undefined ? '' : '_constant'}`);

/** This is asked for each cell. */
export const kindOf = once((name) => name.split('_')[0]);

export const isConstantColumn = (name) => name.endsWith('_constant');

/** A text with few values, which the ends that are partitioned keep in their folders' names. */
export const KEY_COLUMN = 'note_key';

/** The id of another row of the same table. */
export const PARENT = 'big_parent';

/** `isPlain` keeps out what a file without quoting cannot hold. */
export function makeRows(
  dice,
  { columns, rowCount, isPlain, isConstant, unfitTimes = [], shape, keyCount = 0 },
) {
  const fitKeys = KEYS.filter((key) => !isPlain || !/[\t\n]/.test(key));
  const keys = Array.from({ length: keyCount }, () => dice.pick(...fitKeys));
  const shaped = shape && tableOf(shape).rows;
  const own = columns.slice(0, columns.length - (shape?.width ?? 0));
  function make(column) {
    const value = column.make(dice, isPlain);
    return column.isTime && unfitTimes.some((pattern) => pattern.test(value)) ? make(column) : value;
  }
  const makeRow = (id) => {
    const given = { id: String(id), step: String(Math.floor(id / 7)) };
    const valueOf = (name) => (!isConstant && dice.chance(0.1) ? null : make(COLUMNS[kindOf(name)]));
    const cellOf = (name) => (name === KEY_COLUMN ? dice.pick(...keys) : (given[name] ?? valueOf(name)));
    return rowOf(columns, [...own.map(cellOf), ...(shaped?.[id - 1] ?? [])]);
  };
  if (isConstant) return Array(rowCount).fill(makeRow(1));
  return Array.from({ length: rowCount }, (_, index) => makeRow(index + 1));
}

/** A row from cells as any store spells them. */
export function rowOf(columns, cells) {
  if (cells.length !== columns.length) return { malformed: cells };
  const row = {};
  columns.forEach((name, index) => {
    row[name] = cells[index] === null ? null : COLUMNS[kindOf(name)].tidy(String(cells[index]));
  });
  return row;
}
