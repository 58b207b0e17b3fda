import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { isRepeated } from '../../../plugins/mysql/session-zone.js';
import { fromEpochDay, toEpochDay } from '../../../src/record/time/calendar.js';
import { DatePattern } from '../../../src/record/time/date-pattern.js';
import { formatDateTime, secondsOf } from '../../../src/record/time/datetime-cell.js';
import { findTimeZone, firstInstant, parseOffset } from '../../../src/record/time/time-zone.js';

const at = (text) => Date.parse(`${text}Z`) / 1000;
const anySecond = fc.noBias(fc.integer({ min: at('0000-01-01T00:00:00'), max: at('9999-12-31T23:59:59') }));

describe('calendar', () => {
  test('agrees with Date on every day of 400 years', () => {
    const wrong = [];
    for (let epochDay = -73_000; epochDay < 73_100; epochDay++) {
      const { year, month, day } = fromEpochDay(epochDay);
      if (Date.UTC(year, month - 1, day) !== epochDay * 864e5 || toEpochDay(year, month, day) !== epochDay)
        wrong.push(epochDay);
    }
    expect(wrong).toEqual([]);
  });

  test('cells agree with Date in the years 0 to 9999', () => {
    fc.assert(
      fc.property(anySecond, (seconds) => {
        const text = new Date(seconds * 1000).toISOString().slice(0, 19).replace('T', ' ');
        expect([formatDateTime(seconds), secondsOf(Buffer.from(text), 0, 19)]).toEqual([text, seconds]);
      }),
      { seed: 1, numRuns: 1000 },
    );
  });

  test.each(['1900-02-29', '2023-02-29', '2024-04-31', '2024-13-01', '2024-00-10', '0000-00-00'])(
    'has no %s',
    (text) => expect(secondsOf(Buffer.from(text), 0, 10)).toBeNaN(),
  );
});

describe('zones', () => {
  test.each([
    ['Z', 0],
    ['GMT', 0],
    ['GMT+8', 28800],
    ['UTC-03:30', -12600],
    ['+0545', 20700],
    ['+19:00', undefined],
    ['+01:60', undefined],
    ['', undefined],
  ])('the offset %j', (text, seconds) => expect(parseOffset(text)).toBe(seconds));

  test.each([
    ['America/New_York', '2024-03-10T06:59:59', -5 * 3600],
    ['America/New_York', '2024-03-10T07:00:00', -4 * 3600],
    ['Asia/Shanghai', '1988-07-01T00:00:00', 9 * 3600],
    ['Asia/Shanghai', '1900-01-01T00:00:00', 8 * 3600 + 343],
    ['Europe/London', '2024-01-01T00:00:00', 0],
  ])('%s at %s', (name, instant, offset) => expect(findTimeZone(name)(at(instant))).toBe(offset));

  test.each([
    ['2024-03-10T02:30:00', NaN, false],
    ['2024-03-10T03:00:00', at('2024-03-10T07:00:00'), false],
    ['2024-11-03T01:30:00', at('2024-11-03T05:30:00'), true],
    ['2024-11-03T02:00:00', at('2024-11-03T07:00:00'), false],
  ])('%s on the clocks of New York', (wallClock, instant, repeated) => {
    const zone = findTimeZone('America/New_York');
    expect([firstInstant(zone, at(wallClock)), isRepeated(zone, at(wallClock))]).toEqual([instant, repeated]);
  });
});

describe('date patterns', () => {
  const moment = { seconds: at('2024-02-09T15:04:05'), fraction: '123456', offset: 19800 };

  test.each([
    ['yyyy-MM-dd HH:mm:ss.SSS', '2024-02-09 15:04:05.123'],
    ['yyyyMMddHHmmssSSSSSS', '20240209150405123456'],
    ['d/M/yy H:m:s', '9/2/24 15:4:5'],
    ["yyyy-MM-dd'T'HH:mm:ssXXX", '2024-02-09T15:04:05+05:30'],
    ['EEE, dd MMM yyyy HH:mm:ss Z', 'Fri, 09 Feb 2024 15:04:05 +0530'],
    ["EEEE MMMM d yyyy, h 'o''clock' a", "Friday February 9 2024, 3 o'clock PM"],
    ['yyyy年MM月dd日 ahh:mm', '2024年02月09日 下午03:04', 'zh_CN'],
  ])('%s', (text, expected, locale = 'en_US') => {
    const pattern = new DatePattern(text, locale);
    expect(pattern.format(moment)).toBe(expected);
    expect(pattern.format(pattern.parse(expected))).toBe(expected);
  });

  test.each(['yyyyMMddHHmmss', 'MMM d yyyy h:m:s a'])('%s reads what it writes', (text) => {
    const pattern = new DatePattern(text, 'en');
    fc.assert(
      fc.property(
        anySecond,
        (seconds) => pattern.parse(pattern.format({ seconds, fraction: '' })).seconds === seconds,
      ),
      { seed: 1, numRuns: 500 },
    );
  });

  test.each([
    '2024-02-30 00:00',
    '2024-01-01 24:00',
    '2024-01-01 00:60',
    '2024-01-01 00:00:01',
    '24-01-01 00:00',
  ])('neither rolls over nor cuts %s', (text) =>
    expect(new DatePattern('yyyy-MM-dd HH:mm', 'en').parse(text)).toBeUndefined(),
  );

  test.each([
    ['0:30 AM', 1800],
    ['12:30 AM', 1800],
    ['13:00 PM', 13 * 3600],
    ['13:00 AM', undefined],
  ])('%s on a 12-hour clock', (text, seconds) =>
    expect(new DatePattern('h:mm a', 'en').parse(text)?.seconds).toBe(seconds),
  );

  test.each(['yyyy-ww', "yyyy'T"])('refuses the pattern %s', (text) => {
    expect(() => new DatePattern(text, 'en')).toThrow('not supported');
  });
});

test.each([
  ['Hm'.repeat(30), 'past the limits'],
  ['-'.repeat(100_000), 'past the limits'],
  ['yyyyMd', 'vary in width'],
])('no text is guessed at or searched without end under a pattern (%#)', (pattern, cause) => {
  expect(() => new DatePattern(pattern, 'en').parse('2024111')).toThrow(cause);
});

test("month names are those of our calendar, whatever the locale's own", () => {
  const names = (locale) => new DatePattern('MMMM', locale).format({ seconds: 0, fraction: '' });
  expect(names('fa')).toBe(names('fa-u-ca-gregory'));
});
