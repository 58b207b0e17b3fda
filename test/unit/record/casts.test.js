import { expect, test } from 'vitest';
import core from '../../../conf/core.json' with { type: 'json' };
import { chooseCast } from '../../../src/record/casts.js';
import { ColumnSettings } from '../../../src/record/column-settings.js';
import { convertBatch } from '../../../src/record/convert.js';
import { batchOf } from '../../fixtures/batches.js';

const DIRTY = Symbol('dirty');
const NEW_YORK = { timeZone: 'America/New_York' };
const GBK = { encoding: 'GBK' };
const withOffsetIn = (timeZone) => ({ timeZone, datetimeFormat: 'HH:mm:ssXXX' });
const hex = (digits) => Buffer.from(digits, 'hex');

const settings = (options, announce = () => {}) =>
  new ColumnSettings({ ...core.common.column, locale: 'en', timeZone: 'GMT+8', ...options }, announce);

function column(kind) {
  if (/^(date|time|datetime|instant)$/.test(kind)) return { name: kind, type: 'date', temporal: kind };
  return kind.startsWith('float')
    ? { name: kind, type: 'double', float: Number(kind.slice(5)) }
    : { name: kind, type: kind };
}

function cast(from, to, value, columnSettings) {
  const rules = chooseCast(column(from), column(to), columnSettings);
  const source = batchOf([[null], [value]], { types: [column(from).type] });
  const { batch, rejected } = convertBatch(source, [column(to)], [{ rules }]);
  expect(batch.cell(0, 0)).toBeNull();
  if (rejected.size === 0) return batch.cell(1, 0);
  return DIRTY;
}

test.each([
  ['long', 'double', '18446744073709551615', '18446744073709551615'],
  ['long', 'string', '-1', '-1'],
  ['long', 'bool', '0', 'false'],
  ['long', 'bool', '5', DIRTY],
  ['long', 'instant', '-1', '1969-12-31 23:59:59.999'],
  ['long', 'datetime', '0', '1970-01-01 08:00:00'],
  ['long', 'datetime', '253402300800000', DIRTY],
  ['long', 'datetime', '9'.repeat(30), DIRTY],
  ['double', 'long', '1.20e1', '12'],
  ['double', 'long', '1.9', DIRTY],
  ['double', 'long', 'NaN', DIRTY],
  ['double', 'string', '1.50', '1.50'],
  ['float32', 'float64', '1.1', '1.100000023841858'],
  ['float32', 'double', '1.1', '1.1'],
  ['bool', 'long', 'true', '1'],
  ['bool', 'double', 'false', '0'],
  ['bool', 'string', 'true', 'true'],
  ['string', 'long', '+009007199254740993', '9007199254740993'],
  ['string', 'long', '', DIRTY],
  ['string', 'double', '-1.50', '-1.50'],
  ['string', 'double', '1E-3', '0.001'],
  ['string', 'double', '1e308', '1e308'],
  ['string', 'double', '-0', '-0'],
  ['string', 'double', '-Infinity', '-Infinity'],
  ['string', 'double', '1,5', DIRTY],
  ['string', 'bool', 'TRUE', 'true'],
  ['string', 'bool', 'yes', DIRTY],
  ['string', 'bool', '5', DIRTY],
  ['string', 'bytes', '世', hex('e4b896')],
  ['string', 'bytes', '上', hex('c9cf'), GBK],
  ['string', 'bytes', '🚚', DIRTY, GBK],
  ['string', 'bytes', '\uFEFFa', hex('fffe6100'), { encoding: 'UTF-16LE' }],
  ['string', 'bytes', 'a', hex('feff0061'), { encoding: 'UTF-16' }],
  ['bytes', 'string', hex('feff0061'), 'a', { encoding: 'UTF-16' }],
  ['bytes', 'string', hex('fffe6100'), 'a', { encoding: 'UTF-16' }],
  ['bytes', 'string', hex('4e00'), '一', { encoding: 'UTF-16' }],
  ['bytes', 'string', hex('610062'), DIRTY, { encoding: 'UTF-16LE' }],
  ['bytes', 'string', hex('3dd8'), DIRTY, { encoding: 'UTF-16LE' }],
  ['bytes', 'string', hex('9d'), DIRTY, { encoding: 'windows-1252' }],
  ['string', 'bytes', '\uFFFD', DIRTY, { encoding: 'windows-1252' }],
  ['bytes', 'string', hex('8431a437'), '\uFFFD', { encoding: 'GB18030' }],
  ['bytes', 'string', hex('f09f9a9a'), '🚚'],
  ['bytes', 'string', hex('c9cf'), DIRTY],
  ['bytes', 'string', hex('817cc9cf'), '亅上', GBK],
  ['bytes', 'string', hex('81'), DIRTY, GBK],
  ['string', 'datetime', '2023-12-31 23:59:59.999999', '2023-12-31 23:59:59.999999'],
  ['string', 'datetime', '20240229', '2024-02-29 00:00:00'],
  ['string', 'datetime', '2024/2/9 3:04', '2024-02-09 03:04:00'],
  ['string', 'datetime', '2020-01-02T03:04:05Z', '2020-01-02 11:04:05'],
  ['string', 'datetime', '09.02.2024', '2024-02-09 00:00:00', { extraFormats: ['dd.MM.yyyy'] }],
  ['string', 'datetime', '2024-02-30', DIRTY],
  ['string', 'datetime', '01/02/2024', DIRTY],
  ['string', 'datetime', 'soon', DIRTY],
  ['string', 'date', '2024-03-04', '2024-04-03', { dateFormat: 'yyyy-dd-MM' }],
  ['string', 'date', '2024-01-13', DIRTY, { dateFormat: 'yyyy-dd-MM' }],
  ['string', 'datetime', '2024-02-29 24:00:00', DIRTY],
  ['string', 'datetime', 'infinity', 'infinity'],
  ['date', 'datetime', '0044-03-15 BC', DIRTY],
  ['instant', 'string', '2024-11-03 06:30:00', '2024-11-03 01:30:00-05:00', NEW_YORK],
  ['double', 'bool', '1.0', 'true'],
  ['string', 'instant', '2020-01-02 03:04:05', '2020-01-01 19:04:05'],
  ['string', 'instant', '2020-01-02T03:04:05.5-01:00', '2020-01-02 04:04:05.5'],
  ['string', 'date', '0000-00-00', '0000-00-00'],
  ['string', 'date', '2024-02-29 00:00:01', DIRTY],
  ['string', 'time', '8:00:00.000007', '08:00:00.000007'],
  ['string', 'time', '-838:59:59', '-838:59:59'],
  ['date', 'datetime', '2024-02-29', '2024-02-29 00:00:00'],
  ['date', 'string', '2024-02-29', '29/02/2024', { dateFormat: 'dd/MM/yyyy' }],
  ['date', 'string', '0000-00-00', DIRTY, { dateFormat: 'dd/MM/yyyy' }],
  ['date', 'long', '1970-01-02', '57600000'],
  ['time', 'datetime', '23:59:59.5', '1970-01-01 23:59:59.5'],
  ['time', 'datetime', '100:00:00', DIRTY],
  ['time', 'string', '10:00:00.000', '10:00:00'],
  ['datetime', 'date', '2024-02-29 00:00:00.000', '2024-02-29'],
  ['datetime', 'date', '2024-02-29 00:00:00.001', DIRTY],
  ['datetime', 'time', '2024-02-29 10:00:00', DIRTY],
  ['datetime', 'string', '2024-02-29 10:00:00.000010', '2024-02-29 10:00:00.000010'],
  ['datetime', 'string', '2024-03-10 02:30:00', '2024-03-10 02:30:00', NEW_YORK],
  ['datetime', 'instant', '2024-03-10 02:30:00', DIRTY, NEW_YORK],
  ['datetime', 'instant', '2024-11-03 01:30:00.25', '2024-11-03 05:30:00.25', NEW_YORK],
  ['datetime', 'instant', '0000-00-00 00:00:00', '0000-00-00 00:00:00'],
  ['instant', 'datetime', '2024-02-29 23:30:00.123456', '2024-03-01 07:30:00.123456'],
  ['instant', 'datetime', '9999-12-31 23:00:00', DIRTY],
  ['instant', 'string', '2024-11-03 06:30:00', '01:30-05:00', { ...NEW_YORK, datetimeFormat: 'HH:mmXXX' }],
  // These zones were at +08:05:43 and -00:44:30.
  ['instant', 'string', '1900-01-01 00:00:00', '08:05:00+08:05', withOffsetIn('Asia/Shanghai')],
  ['instant', 'string', '1971-06-01 12:00:00', '11:16:00-00:44', withOffsetIn('Africa/Monrovia')],
  ['instant', 'long', '1969-12-31 23:59:59.25', '-750'],
  ['instant', 'long', '1970-01-01 00:00:00.000001', DIRTY],
])('%s to %s: %j', (from, to, value, expected, options) => {
  expect(cast(from, to, value, settings(options))).toEqual(expected);
});

test('pairs of types that have no meaning are refused up front', () => {
  const types = ['long', 'double', 'string', 'bool', 'date', 'bytes'];
  const refused = (from) =>
    types.filter((to) => {
      try {
        return !chooseCast(column(from), column(to), settings());
      } catch (error) {
        return error.code === 'SCHEMA';
      }
    });
  expect(Object.fromEntries(types.map((from) => [from, refused(from).join(' ')]))).toEqual({
    long: 'bytes',
    double: 'date bytes',
    string: '',
    bool: 'date bytes',
    date: 'double bool bytes',
    bytes: 'long double bool date',
  });
});

test('the zone is announced once, and only when a cast needs it', () => {
  const messages = [];
  const watched = settings({}, (message) => messages.push(message));
  cast('datetime', 'string', '2024-01-01 00:00:00', watched);
  expect(messages).toEqual([]);
  for (const to of ['string', 'datetime']) cast('instant', to, '2024-01-01 00:00:00', watched);
  expect(messages).toEqual([expect.stringContaining('in GMT+8')]);
});

test('an unknown zone or encoding is refused', () => {
  expect(() => settings({ timeZone: 'Mars/Olympus' })).toThrow('"Mars/Olympus" is not a zone');
  for (const encoding of ['utf-9', 'base64', 'hex', 'UTF-7'])
    expect(() => settings({ encoding })).toThrow(`"${encoding}" is not known`);
});

test.each([
  ['string', (time) => `2024-11-03T${time}Z`],
  ['string', (time) => `3 Nov 2024 ${time} UTC`],
  ['instant', (time) => `2024-11-03 ${time}`],
])(
  'an instant that a reader takes from a %s as a wall-clock time never comes back as another',
  (from, spell) => {
    const columnSettings = settings(NEW_YORK);
    const [clock, instant] = [column('datetime'), column('instant')];
    const rules = chooseCast(column(from), clock, columnSettings);
    function roundTrip(...times) {
      const source = batchOf(
        times.map((time) => [spell(time)]),
        { types: [column(from).type] },
      );
      const read = convertBatch(source, [clock], [{ rules }]).batch;
      const back = chooseCast(read.schema[0], instant, columnSettings);
      const { batch, rejected } = convertBatch(read, [instant], [{ rules: back }]);
      return [[...batch.rows()].map(([text]) => text.slice(11)), rejected.size];
    }
    // The clocks show 01:30 at both 05:30 and 06:30 in UTC.
    expect(roundTrip('04:30:00', '06:30:00', '07:30:00')).toEqual([['04:30:00', '07:30:00'], 1]);
    expect(roundTrip('05:30:00')).toEqual([['05:30:00'], 0]);
  },
);
