// A screen must make of a cell just what its rule would, in a batch of any shape.

import { expect, test, vi } from 'vitest';
import core from '../../../conf/core.json' with { type: 'json' };
import { Workspace } from '../../../src/kernel/workspace.js';
import { chooseCast } from '../../../src/record/casts.js';
import { ColumnSettings } from '../../../src/record/column-settings.js';
import { BadValue, convertBatch } from '../../../src/record/convert.js';
import { dates, plainNumbers, screenBatch, screened, shortTexts } from '../../../src/record/screens.js';
import { batchOf } from '../../fixtures/batches.js';
import { diceFor } from '../../support/dice.js';
import { sampleSize } from '../../support/sweep.js';

const settings = (options) =>
  new ColumnSettings({ ...core.common.column, locale: 'en', timeZone: 'GMT+8', ...options }, () => {});
const kind = (name) =>
  /^(date|datetime|instant)$/.test(name) ? { name, type: 'date', temporal: name } : { name, type: name };
const text = (more) => ({ ...kind('string'), ...more });
const FIELD = text({ blankIsNull: true });

const NUMBERS = ['0', '-7', '10', '9223372036854775807', '1'.repeat(32)];
const DECIMALS = [
  ...NUMBERS,
  '-0.5',
  '12.50',
  '0.30000000000000004',
  '1e5',
  '-1.250e-107',
  '0.5e+02',
  `${'9'.repeat(15)}.${'1'.repeat(16)}`,
];
const DAYS = ['2024-02-29', '1900-02-28', '0000-01-01', '9999-12-31', '2023-04-30'];
const MOMENTS = [
  '2024-02-29 23:59:59',
  '2001-11-30 00:00:00',
  '1970-01-01 10:20:30.000',
  '2000-02-29 19:09:09.123456789',
];
const ISO = MOMENTS.map((moment) => moment.replace(' ', 'T'));

/** A cast, and ordinary cells that need no JavaScript. */
const CASTS = [
  [text(), kind('long'), NUMBERS],
  [FIELD, kind('long'), [...NUMBERS, '']],
  [FIELD, kind('double'), [...DECIMALS, '']],
  [FIELD, kind('bool'), ['true', 'FALSE', '1', '0', '']],
  [FIELD, kind('date'), [...DAYS, '2001-11-30 00:00:00', '']],
  [FIELD, kind('datetime'), [...DAYS, ...MOMENTS, ...ISO]],
  [text(), kind('instant'), ISO.map((moment) => `${moment}Z`)],
  [text({ format: 'dd/MM/yyyy' }), kind('date'), ['29/02/2024', '01/12/1999', '2024-02-29']],
  [
    text({ format: 'M/d/yyyy H:mm' }),
    kind('datetime'),
    ['2/29/2024 7:05', '12/1/1999 23:59', '11/11/2011 0:00'],
  ],
  [text({ format: 'yyyyMMddHHmmss' }), kind('datetime'), ['20240229235959']],
  [text({ format: 'yyyy-dd-MM' }), kind('datetime'), ['2024-29-02', '2024-01-02']],
  [text({ format: 'dd.MM.yyyy HH:mm:ss.SSS' }), kind('datetime'), ['29.02.2024 10:00:00.250']],
  [
    text({ format: 'dd.MM.yyyy HH:mm:ss.SSS' }),
    kind('date'),
    ['2024-02-29'],
    ['29.02.2024 00:00:00.0', '29.02.2024 00:00:00'],
  ],
  [text({ format: 'yyyy年MM月dd日 HH时mm分ss' }), kind('datetime'), ['2024年02月29日 10时11分12']],
  [
    text(),
    kind('date'),
    ['01/02/2024', '2024.02.29'],
    ['02/13/2024'],
    { extraFormats: ['dd/MM/yyyy', 'MM/dd/yyyy', 'yyyy.MM.dd'] },
  ],
  [text(), kind('date'), DAYS, ['1/2/2024', '01/02/2024'], { extraFormats: ['MM/dd/yyyy', 'd/M/yyyy'] }],
];
/** The same for cells that are canonical, and so are not damaged. */
const TYPED_CASTS = [
  [kind('bool'), kind('long'), ['true', 'false']],
  [kind('date'), kind('datetime'), DAYS, ['0000-00-00', 'infinity']],
  [kind('datetime'), kind('date'), ['2001-11-30 00:00:00'], MOMENTS],
  [kind('datetime'), text(), MOMENTS, ['0000-00-00 00:00:00.00', '2024-01-01 00:00:00.100']],
  [kind('datetime'), text({ format: 'dd/MM/yyyy HH:mm' }), MOMENTS],
  [kind('date'), text({ format: "yyyyMMdd'T'HHmmss" }), DAYS, ['0000-00-00']],
];

function damaged({ next }, cell) {
  const at = Math.floor(next() * (cell.length + 1));
  const sign = '0123456789012399-.:/ TZe+\0é'[Math.floor(next() * 28)] ?? '';
  return cell.slice(0, at) + sign + cell.slice(at + Math.floor(next() * 2));
}

const unscreened = (rules) =>
  rules.map(
    (rule) =>
      (...cell) =>
        rule(...cell),
  );

function resultOf(rows, from, to, rulesOf) {
  const [{ length }] = rows;
  const source = batchOf(rows, { types: Array(length).fill(from.type) });
  const schema = Array.from({ length }, (_, column) => ({ ...to, name: `c${column}` }));
  const { batch, rejected } = convertBatch(source, schema, schema.map(rulesOf));
  expect([...source.rows()]).toEqual(rows);
  return { rows: [...batch.rows()], rejected: [...rejected] };
}

test.each([...CASTS, ...TYPED_CASTS].map((cast) => [JSON.stringify(cast.slice(0, 2)), cast]))(
  'the screens of %s agree with their rules',
  (title, cast) => {
    const [from, to, ordinary, others = [], options] = cast;
    const rules = chooseCast(from, to, settings(options));
    const { screenings } = screenBatch(batchOf(ordinary.map((cell) => [cell])), [{ rules }]);
    expect(screenings).toEqual([expect.objectContaining({ stepCount: rules.length, steps: undefined })]);

    const dice = diceFor(title);
    const cells = [...ordinary, ...others];
    const mayDamage = CASTS.includes(cast);
    const draw = (share) => {
      const cell = cells[Math.floor(dice.next() * cells.length)];
      return dice.next() < 0.1 ? null : mayDamage && dice.next() < share ? damaged(dice, cell) : cell;
    };
    for (const [width, count] of [
      [1, sampleSize(1500, 100_000)],
      [3, 200],
      [70, 9],
      [2, 1],
    ]) {
      const rows = Array.from({ length: count }, () =>
        Array.from({ length: width }, () => draw(0.8 / width)),
      );
      const onNull = (column) => (column === 1 ? new BadValue('NULL') : undefined);
      expect(resultOf(rows, from, to, (_, column) => ({ rules, onNull: onNull(column) }))).toEqual(
        resultOf(rows, from, to, (_, column) => ({ rules: unscreened(rules), onNull: onNull(column) })),
      );
    }
  },
);

test.each([
  [
    plainNumbers({ whole: 3, scale: 2 }),
    ['999.99', '-999', '0.01'],
    ['1000', '1.234', '-0', '01', '1.', '.5', ''],
  ],
  [plainNumbers({ digits: 4, isUnsigned: true }), ['1234', '0.123'], ['-1', '12.345']],
  [shortTexts(17, { isAscii: true }), ['', 'x'.repeat(17)], ['x'.repeat(18), `${'x'.repeat(15)}é`]],
  [
    dates({ days: ['1970-01-02', '2038-01-18'], scale: 3 }),
    ['1970-01-02', '2038-01-18 23:59:59.999'],
    ['1970-01-01 23:59:59', '2038-01-19', '2000-01-01 00:00:00.0001', '2100-02-29'],
  ],
])('a screen leaves its rule the cells past its limits (%#)', (screen, kept, left) => {
  const seen = [];
  const rule = screened((bytes, start, end) => void seen.push(bytes.toString('utf8', start, end)), screen);
  const batch = batchOf([...kept, ...left].map((cell) => [cell, 'é']));
  convertBatch(batch, batch.schema, [{ rules: [rule] }]);
  expect(seen).toEqual(left);
});

test('cells go to their rule once the kernel has no room for their replacements', () => {
  const { reserve } = Workspace.prototype;
  const rows = Array.from({ length: 100 }, () => ['29/02/2024']);
  const from = text({ format: 'dd/MM/yyyy' });
  const rules = chooseCast(from, kind('datetime'), settings());
  const asked = vi.spyOn(Workspace.prototype, 'reserve');
  const whole = resultOf(rows, from, kind('datetime'), () => ({ rules }));
  const output = Math.max(...asked.mock.calls.flat());
  for (let room = 0; room < 200; room++) {
    asked.mockImplementation(function (count) {
      return reserve.call(this, count === output ? room : count);
    });
    expect(resultOf(rows, from, kind('datetime'), () => ({ rules }))).toEqual(whole);
  }
});

test.each(['instant', 'datetime'])(
  'text with an offset becomes the same %s with and without padding, which patterns read',
  (to) => {
    const dice = diceFor(to);
    const cells = [...MOMENTS, ...ISO].flatMap((moment) =>
      ['Z', '+00', '-05', '+05:30', '-0930', '+18:00'].map((offset) => moment + offset),
    );
    const rows = Array.from({ length: 2000 }, (_, row) => [
      row < cells.length ? cells[row] : damaged(dice, dice.pick(...cells)),
    ]);
    for (const from of [
      text(),
      text({ format: "yyyy-MM-dd'T'HH:mm:ss'Z'" }),
      text({ format: 'yyyy-MM-dd HH:mm:ssX' }),
    ]) {
      const rules = chooseCast(from, kind(to), settings());
      const padded = rows.map(([cell]) => [` ${cell}`]);
      expect(resultOf(rows, from, kind(to), () => ({ rules }))).toEqual(
        resultOf(padded, from, kind(to), () => ({ rules })),
      );
    }
  },
);
