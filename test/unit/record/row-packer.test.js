import { expect, test } from 'vitest';
import core from '../../../conf/core.json' with { type: 'json' };
import { ColumnSettings } from '../../../src/record/column-settings.ts';
import { RowPacker } from '../../../src/record/row-packer.ts';
import { diceFor } from '../../support/dice.js';

const DIRTY = Symbol('dirty');
const LONG = 'x'.repeat(47);

/** For each type, values and their cells. */
const CASES = {
  long: [
    [7, '7'],
    ['007', '7'],
    ['12', '12'],
    [3n, '3'],
    [true, '1'],
    [1.5, DIRTY],
    [2 ** 60, DIRTY],
    ['x', DIRTY],
  ],
  double: [
    [0.5, '0.5'],
    ['+1.50', '1.5'],
    [2, '2'],
    [2 ** 70, String(2 ** 70)],
    [new Date(0), DIRTY],
  ],
  bool: [
    [true, 'true'],
    ['0', 'false'],
    [1, 'true'],
    [2, DIRTY],
  ],
  string: [
    ...['', 'é', `${LONG}a`, `${LONG}é`, `${LONG}ab`].map((text) => [text, text]),
    [{ a: 1 }, '{"a":1}'],
    ['\ud800', DIRTY],
  ],
};

test.each(Array.from({ length: 20 }, (_, seed) => seed))(
  'each value is cast by its own kind, whatever its neighbours are (%i)',
  (seed) => {
    const dice = diceFor('packing rows', seed);
    const schema = Array.from({ length: dice.pick(1, 2, 5) }, (_, index) => ({
      name: `c${index}`,
      type: dice.pick(...Object.keys(CASES)),
    }));
    const choices = schema.map(({ type }) => [[null, null], ...CASES[type].filter(() => dice.chance(0.5))]);
    const table = Array.from({ length: dice.pick(1, 40, 3000) }, () =>
      choices.map((own) => dice.pick(...own)),
    );
    const dirty = [];
    const batch = new RowPacker(
      new ColumnSettings({ ...core.common.column, locale: 'en', timeZone: 'UTC' }, () => {}),
    ).pack(
      schema,
      table.map((row) => row.map(([value]) => value)),
      ({ origin }) => dirty.push(origin(0).line),
      (line) => ({ file: '', line }),
    );
    const expected = table.map((row) => row.map(([, cell]) => cell));
    const lines = (isDirty) =>
      [...expected.keys()].filter((line) => expected[line].includes(DIRTY) === isDirty);
    expect([...batch.rows()]).toEqual(lines(false).map((line) => expected[line]));
    expect(lines(false).map((_, row) => batch.origin(row).line)).toEqual(lines(false));
    expect(dirty).toEqual(lines(true));
  },
);
