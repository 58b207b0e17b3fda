import { expect, test } from 'vitest';
import { JobCalendar } from '../../../src/config/dates.js';

function valueAt(zone, date, spec) {
  const calendar = new JobCalendar(zone);
  return calendar.format(spec, calendar.momentOf(date));
}

test.each([
  ['2024-03-01', '-1d:yyyyMMdd', '20240229'],
  ['20240301', '-1d', '2024-02-29'],
  ['2024-03-01 06:07:08', 'yyyy-MM-dd HH:mm:ss', '2024-03-01 06:07:08'],
  ['2024-03-31', '-1M:yyyy-MM-dd', '2024-02-29'],
  ['2023-01-31', '+1mo:yyyy-MM-dd', '2023-02-28'],
  ['2024-01-15', '-13M:yyyy-MM-01', '2022-12-01'],
  ['2024-02-29', '-1y:yyyy/M/d', '2023/2/28'],
  ['2024-01-03', '-1w:yyyyMMdd', '20231227'],
  ['2024-03-31', '-1M-1d+2h:MMddHH', '022802'],
  ['2024-01-01', '-30m:HH:mm', '23:30'],
  ['2024-01-01', '-30min:yyyyMMdd', '20231231'],
  ['2024-01-01', "-1s:'dt='yyyy-MM-dd'T'HH:mm:ssXXX", 'dt=2023-12-31T23:59:59-05:00'],
  ['2024-01-01T02:00Z', 'EEE d MMM', 'Sun 31 Dec'],
  // The day before had 23 hours, and the one after this 25.
  ['2024-03-11T00:30', '-1d:MM-dd HH:mm', '03-10 00:30'],
  ['2024-03-11T00:30', '-24h:MM-dd HH:mm', '03-09 23:30'],
  ['2024-11-03T23:30', '-1d:MM-dd HH:mm', '11-02 23:30'],
  ['2024-11-03T01:30-05:00', 'HH:mmXXX', '01:30-05:00'],
  ['2024-11-03T01:30-05:00', '-1h:HH:mmXXX', '01:30-04:00'],
  ['2024-03-10T03:30', '-1h:HH', '01'],
])('at %s in New York, %s is %s', (date, spec, value) =>
  expect(valueAt('America/New_York', date, spec)).toBe(value),
);

test.each([
  ['America/Sao_Paulo', '2018-11-04', 'yyyy-MM-dd', '2018-11-04'],
  ['America/Nuuk', '2024-03-31T23:30', '-1d:yyyy-MM-dd', '2024-03-30'],
])('a time that the clocks of %s skip stays on its day', (zone, date, spec, value) =>
  expect(valueAt(zone, date, spec)).toBe(value),
);

test.each([
  ['-1m:yyyyMM', 'Write M for months'],
  ['-1day:yyyyMMdd', 'day is no unit'],
  ['-1:yyyyMMdd', 'has a sign and a unit'],
  ['1d:yyyyMMdd', 'has a sign and a unit'],
  ['yyyyMMdd:-1d', 'an offset comes first'],
  ['yyyy-MM-dd-1', 'an offset comes first'],
  ['%Y%m%d', 'not strftime'],
  ['yyyyMMddhh', 'Write HH'],
  [' -1day:yyyyMMdd', 'day is no unit'],
  ['yyyy-mm-dd', 'Write MM for the month'],
  ['YYYY-MM-DD', 'has "DD", which is not supported'],
  ['-9999y:yyyy', 'its year is not from 1 to 9999'],
])('%s is refused', (spec, advice) => expect(() => valueAt('UTC', '2024-01-01', spec)).toThrow(advice));
