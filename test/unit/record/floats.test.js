// The kernel's floats against JavaScript's own.

import { expect, test } from 'vitest';
import { readDoubles } from '../../../src/record/values/read-doubles.js';
import { BatchBuilder } from '../../../src/record/batch-builder.js';
import { formatDecimal, parseDecimal } from '../../../src/record/decimal.js';
import { floatsOf, screenBatch, screened } from '../../../src/record/screens.js';
import { Cells, formatFloat32, PlainColumn, printValues, storeValues } from '../../../src/sdk/files/index.js';
import { seeded } from '../../support/seeded.js';
import { sampleSize } from '../../support/sweep.js';

const ROUNDS = sampleSize(2, 20);
const COUNT = 40_000;
const random = seeded(5);
const upTo = (limit) => Math.floor(random() * limit);
const many = (make) => Array.from({ length: COUNT }, (_, index) => make(index));
const withAnyBits = (Floats) => new Floats(Uint16Array.from(many(() => upTo(1 << 16))).buffer);
const digits = (count) => Array.from({ length: count }, () => upTo(10)).join('');

/** The floats at and around every power of two and of ten. */
function edges(Floats, Bits) {
  const powers = Floats.from({ length: 2200 * 2 }, (_, index) =>
    index % 2 ? 2 ** ((index >> 1) - 1100) : Number(`1e${((index >> 1) % 640) - 325}`),
  );
  const steps = [-2, -1, 0, 1, 2].map(Bits === Uint32Array ? Number : BigInt);
  const around = [...new Bits(powers.buffer)].flatMap((bits) => steps.map((step) => bits + step));
  return [...new Floats(Bits.from(around).buffer), -0, -Infinity];
}

const ordinary = () =>
  many((index) => {
    const float = (random() + random() / 2 ** 31 - 0.3) * 10 ** (upTo(32) - 9);
    // Few bits give the ties between two texts.
    const coarse = (upTo(2 ** 26) * 2 ** 27 + upTo(2 ** 27)) / 2 ** upTo(6) / 2 ** (upTo(2) * 29);
    return [float, Number(float.toPrecision(1 + upTo(16))), coarse, upTo(1e4) / 2 ** upTo(20)][index % 4];
  });

function misprinted(floats, format) {
  const cells = new Cells();
  cells.clear(floats.length);
  printValues(
    { form: 'float', width: floats.BYTES_PER_ELEMENT },
    Buffer.from(floats.buffer),
    floats.length,
    cells,
  );
  const all = cells.text.content.toString('latin1');
  const textAt = (index) => all.slice(cells.spans[index * 2], cells.spans[index * 2 + 1]);
  return [...floats].filter((float, index) => textAt(index) !== format(float));
}

const shortest = (float) => (Object.is(float, -0) ? '-0' : String(float));

function shortestOf32(float) {
  const forms = Number.isSafeInteger(float)
    ? []
    : [6, 7, 8, 9].map((size) => Number(float.toPrecision(size)));
  const fits = (form) => Math.fround(form) === float && Math.abs(form) <= 3.4028234663852886e38;
  return shortest(forms.find(fits) ?? float);
}

test.each([
  [64, Float64Array, BigUint64Array, shortest],
  [32, Float32Array, Uint32Array, shortestOf32],
])('a float of %i bits is printed with its fewest digits', (_, Floats, Bits, format) => {
  expect(misprinted(Floats.from(edges(Floats, Bits)), format)).toEqual([]);
  const tiniest = Bits.from(many((index) => (Bits === Uint32Array ? index : BigInt(index))));
  expect(misprinted(new Floats(tiniest.buffer), format)).toEqual([]);
  for (let round = 0; round < ROUNDS; round++)
    for (const floats of [withAnyBits(Floats), Floats.from(ordinary())])
      expect(misprinted(floats, format)).toEqual([]);
});

test('one float of 32 bits is printed as a column of them is', () => {
  expect(
    edges(Float32Array, Uint32Array).filter((float) => formatFloat32(float) !== shortestOf32(float)),
  ).toEqual([]);
});

function storedDoubles(batch, column) {
  const columns = batch.schema.map(() => new PlainColumn({ form: 'float', width: 8 }, {}));
  storeValues(batch, columns);
  return new Float64Array(columns[column].values.bytes.buffer, 0, batch.rowCount);
}

/** For each row, 1 if the screen of floats has kept its cell. */
function survivingDoubles(batch, column) {
  const columns = batch.schema.map((_, index) => ({
    rules: index === column ? [screened(() => {}, floatsOf(64))] : [],
  }));
  return screenBatch(batch, columns).screenings[column].steps ?? new Uint8Array(batch.rowCount).fill(1);
}

/** Each text lies between digits, which reading must not run into. */
function columnOf(texts) {
  const builder = new BatchBuilder(['a', 'b', 'c'].map((name) => ({ name, type: 'string' })));
  for (const text of texts) builder.addRow(['7', text, '7']);
  return [builder.finish(), 1];
}

/** Floats with too few, just enough and too many digits, with another last digit, and digits that are no float's. */
function* textRounds() {
  const variously = (floats) =>
    floats.filter(Number.isFinite).flatMap((float) => {
      const [text, exponent = ''] = (upTo(2) ? String(float) : float.toPrecision(14 + upTo(8))).split(
        /(?=e)/,
      );
      return [text + exponent, text.slice(0, -1) + upTo(10) + exponent];
    });
  yield variously(edges(Float64Array, BigUint64Array));
  for (let round = 0; round < ROUNDS; round++) {
    yield variously([...ordinary(), ...withAnyBits(Float64Array)]);
    yield many(() => `${digits(1 + upTo(11))}.${digits(upTo(12))}${upTo(2) ? '' : `E${upTo(700) - 350}`}`);
    yield many(() => `${2n ** BigInt(52 + upTo(12)) + BigInt(upTo(5000))}${['', '.5', '.25'][upTo(3)]}`);
  }
}

const ODD = [
  ...[
    '',
    '-',
    '.',
    '.5',
    '5.',
    '+5',
    ' 5',
    '1.2.3',
    '1e',
    '1e+',
    '1e5x',
    '1e00005',
    '0x10',
    '1é',
    '1/',
    '1:',
  ],
  ...[
    'NaN',
    'Infinity',
    '-Infinity',
    '1e400',
    '1e-400',
    '4.9e-324',
    '1.7976931348623159e308',
    '9'.repeat(400),
  ],
];

test('a text is read as Number reads it', () => {
  const misread = (texts) => {
    const column = columnOf(texts);
    const both = [storedDoubles(...column), readDoubles(...column)];
    return texts.filter((text, row) => both.some((floats) => !Object.is(floats[row], Number(text))));
  };
  expect(misread([...ODD, '-0', '0e999', '-0.0', `0.${'0'.repeat(40)}1`])).toEqual([]);
  for (const texts of textRounds()) expect(misread(texts)).toEqual([]);
  expect([...readDoubles(...columnOf([null, '1']))]).toEqual([NaN, 1]);
});

test('a number is only said to survive as a float if it does', () => {
  const exact = (text) => formatDecimal(parseDecimal(text));
  for (const texts of textRounds()) {
    const marks = survivingDoubles(...columnOf(texts));
    const changed = texts.filter((text, row) => marks[row] && String(Number(text)) !== text);
    expect(changed.filter((text) => exact(String(Number(text))) !== exact(text))).toEqual([]);
  }
  const marks = survivingDoubles(...columnOf(ODD));
  expect(ODD.filter((_, row) => marks[row])).toEqual(['5.']);
});

test('and nearly every printed float is', () => {
  const marks = survivingDoubles(...columnOf(many(() => String((random() + random() / 2 ** 31) * 1000))));
  expect(marks.filter(Boolean).length / COUNT).toBeGreaterThan(0.999);
});
