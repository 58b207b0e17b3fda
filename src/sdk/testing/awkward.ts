import type { Column, Schema } from '../../record/column.js';
import type { Row, Value } from '../../record/row-packer.js';

// The first value of each list is a harmless one.
const TEXTS = [
  'a',
  '',
  ' a ',
  'NULL',
  '\\N',
  '\\',
  "it's",
  '"',
  '"a"',
  'a,b;c|d',
  'a\tb',
  'a\nb',
  'a\r\nb',
  'a\0b',
];
const LOOKALIKES = ['007', '1e3', 'é😀中', 'e\u0301', '\ufeffa', '$1 ? %s ${a}', "'); --", '\\.'];
const DATE_TIMES = [
  '2024-02-29 23:30:00',
  '1969-12-31 23:59:59.999999',
  '0001-01-01 00:00:00',
  '9999-12-31 23:59:59',
];
const VALUES = {
  string: [...TEXTS, ...LOOKALIKES],
  long: [1n, 0n, -1n, 2n ** 31n, 2n ** 53n + 1n, 2n ** 63n - 1n, -(2n ** 63n), 2n ** 64n],
  double: ['0.5', '-0.1', '0.30000000000000004', '12345678901234567890.123456789'],
  bool: [true, false],
  bytes: [[97], [], [0], [0xff, 0xfe], [92, 78], [10, 13, 9, 39]].map((bytes) => Uint8Array.from(bytes)),
  date: DATE_TIMES.map((text) => text.slice(0, 10)),
  time: ['23:30:00', '00:00:00', '23:59:59.999999'],
  datetime: DATE_TIMES,
  instant: DATE_TIMES,
};

/**
 * Rows with the values that connectors tend to damage, such as empty text, quotes, line breaks and integers past 2^53.
 * The first column numbers the rows from 1, and each row has one awkward value or NULL in another column.
 */
export function awkwardRows(columns: Schema): Row[] {
  const valuesOf = ({ type, temporal = 'datetime' }: Column): Value[] =>
    VALUES[type === 'date' ? temporal : type];
  const lists = columns.slice(1).map(valuesOf);
  const harmless = lists.map(([first]) => first);
  return lists
    .flatMap((values, column) => [...values.slice(1), null].map((value) => harmless.with(column, value)))
    .map((row, index) => [index + 1, ...row]);
}
