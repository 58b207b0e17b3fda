// The kernel's plain values, levels and indexes, against BigInt, Date and the format's description.

import { expect, test, vi } from 'vitest';
import { readValues } from '../../../plugins/formats/common/plain/plain-values.js';
import { valueType } from '../../../plugins/formats/common/plain/value-types.js';
import { rangeRules, storedType } from '../../../plugins/formats/parquet/stored-types.js';
import { Workspace } from '../../../src/kernel/workspace.js';
import { convertBatch } from '../../../src/record/convert.js';
import { packSnappy } from '../../../src/sdk/files/compression/snappy.js';
import * as kit from '../../../src/sdk/files/index.js';
import { batchOf } from '../../fixtures/batches.js';
import { diceFor } from '../../support/dice.js';
import { sampleSize } from '../../support/sweep.js';

const COUNT = sampleSize(2000, 100_000);
const dice = diceFor('plain values');
const many = (make, length = COUNT) => Array.from({ length }, (_, index) => make(index));
const noise = (size) => Buffer.from(many(() => dice.int(0, 255), size));

/** An integer of up to so many bits, often near a power of two or of ten. */
function anyInteger(bits) {
  const size = BigInt(dice.int(0, bits));
  const drawn = BigInt(`0x0${noise(Math.ceil(bits / 8)).toString('hex')}`) % 2n ** size;
  const near = dice.pick(drawn, drawn, 2n ** size, 10n ** ((size * 3n) / 10n)) + BigInt(dice.int(-1, 1));
  return BigInt.asIntN(bits, dice.pick(near, -near));
}

const bigEndian = (value, size) =>
  Buffer.from(
    BigInt.asUintN(size * 8, value)
      .toString(16)
      .padStart(size * 2, '0'),
    'hex',
  );
const littleEndian = (value, size) => bigEndian(value, size).reverse();
const withLength = (bytes) => Buffer.concat([littleEndian(BigInt(bytes.length), 4), bytes]);

function scaled(value, scale) {
  const digits = String(value < 0n ? -value : value).padStart(scale + 1, '0');
  const point = digits.length - scale;
  return `${value < 0n ? '-' : ''}${digits.slice(0, point)}${scale > 0 ? '.' : ''}${digits.slice(point)}`;
}

/** Null outside the years 0 to 9999. */
function momentOf(ticks, scale) {
  const unit = 10n ** BigInt(scale);
  const rest = ((ticks % unit) + unit) % unit;
  const date = new Date(Number((ticks - rest) / unit) * 1000);
  if (!(date.getUTCFullYear() >= 0 && date.getUTCFullYear() <= 9999)) return null;
  return (
    date.toISOString().slice(0, 19).replace('T', ' ') +
    scaled(rest, scale)
      .slice(1)
      .replace(/\.?0*$/, '')
  );
}

function printed(element, values) {
  const type = valueType(element, 'instant');
  const cells = new kit.Cells();
  readValues(type, Buffer.concat(type.width ? values : values.map(withLength)), values.length, cells);
  const texts = values.map((_, index) =>
    cells.flaws.has(index)
      ? null
      : cells.text.bytes.toString('latin1', ...cells.spans.subarray(index * 2, index * 2 + 2)),
  );
  for (const [index, value] of values.slice(0, 200).entries()) {
    const alone = () => {
      const out = new kit.GrowingBuffer();
      kit.printValue(type, value, 0, value.length, out);
      return out.content.toString();
    };
    if (texts[index] === null) expect(alone).toThrow(cells.flaws.get(index));
    else expect(alone()).toBe(texts[index]);
  }
  return texts;
}

const decimal = (precision, scale) => ({ type: 'DECIMAL', precision, scale });

test.each([4, 8])('integers of %i bytes are printed with and without a sign and a point', (size) => {
  const type = `INT${size * 8}`;
  const numbers = many(() => anyInteger(size * 8));
  const values = numbers.map((number) => littleEndian(number, size));
  expect(printed({ type, converted_type: `UINT_${size * 8}` }, values)).toEqual(
    numbers.map((number) => String(BigInt.asUintN(size * 8, number))),
  );
  for (const scale of [0, 1, 8, 16, 17, 19, 1000])
    expect(printed({ type, logical_type: decimal(1000, scale) }, values)).toEqual(
      numbers.map((number) => scaled(number, scale)),
    );
});

test.each([
  [2, 1, 3],
  [14, 2, 9],
  [18, 18, 12],
  [38, 10, 22],
  [76, 0, 32],
  [1000, 400, 502],
])('a decimal(%i,%i) of up to %i bytes is printed, unless it is too long', (precision, scale, most) => {
  const sizes = many(() => dice.int(1, most), COUNT / 4);
  const numbers = sizes.map((size) => anyInteger(size * 8));
  const values = numbers.map((number, index) => bigEndian(number, sizes[index]));
  const limit = 256n ** BigInt(Math.ceil(precision / 2));
  expect(
    printed({ type: 'BYTE_ARRAY', logical_type: decimal(precision, scale) }, [Buffer.of(), ...values]),
  ).toEqual([
    null,
    ...numbers.map((number) => (number >= -limit && number < limit ? scaled(number, scale) : null)),
  ]);
});

test('dates, times and timestamps are printed, unless they are off the calendar', () => {
  const days = [...many(() => anyInteger(dice.pick(23, 32))), ...many((day) => BigInt(day - 719_530), 800)];
  days.push(2_932_896n, 2_932_897n);
  expect(
    printed(
      { type: 'INT32', converted_type: 'DATE' },
      days.map((day) => littleEndian(day, 4)),
    ),
  ).toEqual(days.map((day) => momentOf(day * 86_400n, 0)?.slice(0, 10) ?? null));
  const ticks = many(() => anyInteger(64));
  const values = ticks.map((count) => littleEndian(count, 8));
  for (const [unit, scale] of Object.entries({ MILLIS: 3, MICROS: 6, NANOS: 9 })) {
    const moments = ticks.map((count) => momentOf(count, scale));
    expect(printed({ type: 'INT64', logical_type: { type: 'TIMESTAMP', unit } }, values)).toEqual(moments);
    expect(printed({ type: 'INT64', logical_type: { type: 'TIME', unit } }, values)).toEqual(
      moments.map((moment) => (moment?.startsWith('1970-01-01') ? moment.slice(11) : null)),
    );
  }
  const julian = values.map((value, index) => Buffer.concat([value, littleEndian(days[index], 4)]));
  expect(printed({ type: 'INT96' }, julian)).toEqual(
    ticks.map((count, index) => momentOf((days[index] - 2_440_588n) * 86_400n * 10n ** 9n + count, 9)),
  );
});

test('every float of 16 bits, and any UUID and interval, is printed', () => {
  const fixed = (type_length, type) => ({
    type: 'FIXED_LEN_BYTE_ARRAY',
    type_length,
    logical_type: { type },
  });
  const halves = many((bits) => {
    const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
    const finite = exponent === 0 ? fraction * 2 ** -24 : (1024 + fraction) * 2 ** (exponent - 25);
    return (bits >> 15 ? -1 : 1) * (exponent < 31 ? finite : fraction ? NaN : Infinity);
  }, 1 << 16);
  const texts = printed(
    fixed(2, 'FLOAT16'),
    halves.map((_, bits) => Buffer.of(bits & 255, bits >> 8)),
  );
  expect(halves.filter((half, bits) => !Object.is(Math.fround(texts[bits]), half))).toEqual([]);
  const uuids = many(() => noise(16), 100);
  expect(printed(fixed(16, 'UUID'), uuids)).toEqual(
    uuids.map((uuid) => uuid.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-')),
  );
  const intervals = [Buffer.alloc(12), Buffer.alloc(12, 255), ...many(() => noise(12), 100)];
  expect(printed(fixed(12, 'INTERVAL'), intervals)).toEqual(
    intervals.map(
      (bytes) => `P${bytes.readUInt32LE(0)}M${bytes.readUInt32LE(4)}DT${bytes.readUInt32LE(8) / 1000}S`,
    ),
  );
});

const OFF_CALENDAR = [
  '0000-00-00',
  '2024-00-10',
  '2024-01-00',
  '2023-02-29',
  '1900-02-29',
  '2024-04-31',
  '12024-01-01',
];
const anyMoment = () => momentOf(anyInteger(dice.pick(64, 69)) / dice.pick(1n, 1000n), 9) ?? 'infinity';
const timestampCell = () =>
  dice.pick(
    anyMoment(),
    anyMoment().replace(/(\.\d{6})\d+/, '$1'),
    `${dice.pick(...OFF_CALENDAR, '1677-09-21', '2262-04-11')} ${dice.pick('00:00:00', '23:59:59')}`,
    dice.pick('0044-03-15 10:00:00 BC', '0044-03-15 10:00:00.5 BC', '-infinity'),
  );
const floatCell = () => {
  const float = (dice.next() - 0.3) * 10 ** dice.int(-50, 50);
  const forms = [String(float), float.toPrecision(dice.int(1, 20)), kit.formatFloat32(Math.fround(float))];
  return dice.pick(...forms, dice.pick('NaN', '-Infinity', '-0', '1e400', '0.0'));
};
const decimalCell = (precision, scale) => () =>
  dice.chance(0.02)
    ? dice.pick('NaN', '1e1', '1.50000')
    : scaled(anyInteger(Math.ceil(precision * 3.4) + 2), dice.int(0, scale + 1));

/** A column, and cells in it of which some are past its limits. */
const LIMITED = [
  ...[8, 16, 32, 64].flatMap((bits) =>
    [false, true].map((unsigned) => [{ type: 'long', bits, unsigned }, () => String(anyInteger(bits + 3))]),
  ),
  ...[
    [4, 3],
    [9, 2],
    [18, 0],
    [19, 4],
    [38, 20],
  ].map(([precision, scale]) => [{ type: 'double', precision, scale }, decimalCell(precision, scale)]),
  ...[32, 64].map((float) => [{ type: 'double', float }, floatCell]),
  [{ type: 'date', temporal: 'date' }, () => timestampCell().replace(/ [\d:.]+/, '')],
  [{ type: 'date', scale: 6 }, timestampCell],
  [{ type: 'date', scale: 9 }, timestampCell],
  [{ type: 'date', scale: 9, dialect: 'hive', declared: 'timestamp' }, timestampCell],
  [
    { type: 'date', temporal: 'time' },
    () => dice.pick('', '', '-', '1') + dice.pick(anyMoment().slice(11) || '00:00:00', '24:00:00'),
  ],
  ...[0, 3].map((length) => [{ type: 'string', length }, () => dice.pick('', 'abc', 'abcd', 'éé', 'éééé')]),
];

test.each(LIMITED)(
  'a cell of %j is stored unchecked only if its rules would keep its value',
  (column, draw) => {
    const { plain, limits: own, element } = storedType(column);
    const limits = { ...own, length: column.length };
    const rules = [...kit.limitRules({ type: column.type }, limits), ...rangeRules(storedType(column))];
    const unscreened = rules.map((rule) => rule.bind(null));
    const stored = (batch, isChecked) => {
      const columns = batch.schema.map(() => new kit.PlainColumn(plain, limits));
      const fits = kit.storeValues(batch, columns, isChecked);
      if (!fits)
        expect(columns.map(({ present, values, nulls }) => present.length + values.length + nulls)).toEqual([
          0, 0,
        ]);
      return fits && columns[1].values.content;
    };
    const batch = batchOf(many(() => [null, draw()], COUNT / 4));
    const [screened, ruled] = [rules, unscreened].map((rules) =>
      convertBatch(batch, batch.schema, [{ rules: [] }, { rules }]),
    );
    expect([[...screened.batch.rows()], screened.rejected]).toEqual([
      [...ruled.batch.rows()],
      ruled.rejected,
    ]);

    let fitting = 0;
    for (let row = 0, kept = 0; row < batch.rowCount; row++) {
      const checked = stored(batch.slice(row, row + 1), [true, true]);
      const expected = !ruled.rejected.has(row) && stored(ruled.batch.slice(kept, ++kept));
      if (checked) expect(checked, batch.cell(row, 1)).toEqual(expected);
      if (checked) fitting++;
    }
    expect(fitting).toBeGreaterThan(ruled.batch.rowCount / 10);
    if (column.type === 'string') return;

    const all = stored(ruled.batch);
    const values = many(
      (row) => all.subarray(row * plain.width, (row + 1) * plain.width),
      ruled.batch.rowCount,
    );
    const round = column.float === 32 ? Math.fround : Number;
    const meaning = (text) => (column.float ? round(text) : text.replace(/\.0*$|(\.\d*[1-9])0+$/, '$1'));
    expect(printed(element, values).map(meaning)).toEqual(
      [...ruled.batch.rows()].map(([, text]) => meaning(text)),
    );
  },
);

function packed(numbers, width) {
  const bytes = Buffer.alloc(Math.ceil(numbers.length / 8) * width);
  for (let bit = 0; bit < numbers.length * width; bit++)
    bytes[bit >> 3] |= ((numbers[Math.floor(bit / width)] >>> (bit % width)) & 1) << (bit & 7);
  return bytes;
}

const varint = (value) => (value < 128 ? [value] : [128 + (value % 128), ...varint(value >> 7)]);

test.each([0, 1, 2, 7, 8, 9, 15, 16, 25, 31, 32])(
  'runs of %i bits are read in pieces of any size',
  (width) => {
    const draw = () => Math.floor(dice.next() * 2 ** width);
    const numbers = [];
    const runs = many(() => {
      const length = dice.pick(0, 1, 1, 2, 9, 70, dice.int(0, 400));
      const own = dice.chance(0.5) ? many(draw, length * 8) : undefined;
      numbers.push(...(own ?? Array(length).fill(draw())));
      const body = own
        ? packed(own, width)
        : littleEndian(BigInt(numbers.at(-1) ?? 0), 4).subarray(0, Math.ceil(width / 8));
      return Buffer.concat([Buffer.from(varint(length * 2 + Number(Boolean(own)))), body]);
    }, 100);
    const reader = new kit.HybridReader(Buffer.concat(runs), width);
    const found = new Uint32Array(numbers.length);
    for (let at = 0; at < numbers.length;) {
      const count = Math.min(numbers.length - at, dice.pick(0, 1, 3, 50, 5000));
      reader.read(found.subarray(at), count);
      at += count;
    }
    expect(found.join()).toBe(numbers.join());
    expect(() => reader.read(found, 1)).toThrow('fewer values than it states');
  },
);

test.each([1, 2, 7, 8, 9, 15])('any count of numbers is packed in %i bits', (width) => {
  for (let count = 0; count < 40; count++) {
    const numbers = Uint16Array.from(many(() => dice.int(0, 2 ** width - 1), count));
    const out = new kit.GrowingBuffer();
    kit.appendBits(numbers, width, out);
    expect(out.content).toEqual(packed(numbers, width));
  }
});

test('each encoder of values stays within any room that it is told of', () => {
  const values = many(() => littleEndian(anyInteger(64), 8), 5);
  const works = [
    ...[{ type: 'DOUBLE' }, { type: 'INT64', logical_type: decimal(30, 25) }].map(
      (element) => () => printed(element, values),
    ),
    () => Buffer.from(packSnappy(Buffer.concat([...values, ...values]))),
    () => {
      const out = new kit.GrowingBuffer();
      kit.appendBits(Buffer.concat(values), 7, out);
      return out.content;
    },
  ];
  const expected = works.map((work) => work());
  const { encode } = Workspace.prototype;
  const spy = vi.spyOn(Workspace.prototype, 'encode');
  for (let room = 1; room < 256; room++) {
    spy.mockImplementation(function (_, ...rest) {
      return encode.call(this, room - 256, ...rest);
    });
    expect(works.map((work) => work())).toEqual(expected);
  }
});
