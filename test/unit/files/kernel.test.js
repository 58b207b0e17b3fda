import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { RecordRuns } from '../../../src/sdk/files/text/record-runs.js';
import { RowCollector } from '../../../src/sdk/files/text/row-collector.js';
import { diceFor } from '../../support/dice.js';
import { describeShape, drawShape, tableOf } from '../../support/shapes.js';
import { sampleSize } from '../../support/sweep.js';
import { collect, memoryFiles, NEVER, SEED, typed, write } from './helpers.js';

afterEach(() => vi.restoreAllMocks());

const PLAIN = ['a', 'seventeen letters', '7', ' ', '\t', '界', '#', '\\N'];
const textOf = (pieces) => fc.string({ unit: fc.constantFrom(...pieces), maxLength: 4 });
const field = fc.oneof(
  { weight: 12, arbitrary: textOf(PLAIN) },
  { weight: 12, arbitrary: textOf([...PLAIN, ',', '""', '\n', '\r', '\r\n']).map((text) => `"${text}"`) },
  { weight: 1, arbitrary: textOf([...PLAIN, ',', ' "x"', '"y" ', 'z"', '\\']) },
);
const record = fc
  .tuple(fc.array(field, { minLength: 3, maxLength: 3 }), fc.constantFrom('\n', '\r\n', '\r', ',\n', '\n\n'))
  .map(([fields, ending]) => fields.join(',') + ending);
const options = fc.record(
  {
    nullFormat: fc.constantFrom('\\N', '', 'a'),
    maxLineLength: fc.constant(40),
    fileFormat: fc.constantFrom('csv', 'csv', 'line'),
    column: fc.constantFrom(
      [{ index: 0, type: 'string' }, { value: 'k', type: 'string' }, { meta: 'offset' }, { meta: 'line' }],
      [
        { index: 2, type: 'string' },
        { index: 0, type: 'long' },
      ],
    ),
    csvReaderConfig: fc.record(
      {
        trimWhitespace: fc.boolean(),
        useComments: fc.boolean(),
        skipEmptyRecords: fc.boolean(),
        useTextQualifier: fc.boolean(),
        escapeMode: fc.constantFrom(1, 1, 2),
      },
      { requiredKeys: [] },
    ),
  },
  { requiredKeys: [] },
);

async function outcome(text, given, parts = 1) {
  const { texts, files, warnings } = await memoryFiles({ 'in.csv': text }, given);
  try {
    return { ...(await collect(texts, files[0], await texts.divide(files[0], parts, NEVER))), warnings };
  } catch (error) {
    if (!error.code) throw error;
    return error.message;
  }
}

async function recordByRecord(text, given) {
  const off = vi.spyOn(RecordRuns.prototype, 'addRun').mockReturnValue(false);
  return outcome(text, given).finally(() => off.mockRestore());
}

test('runs of records give what judging each one gives, flaws and all', async () => {
  const runs = vi.spyOn(RowCollector.prototype, 'addRun');
  const property = fc.asyncProperty(fc.array(record, { minLength: 6 }), options, async (records, given) => {
    const text = `x,y,z\n${records.join('')}`;
    expect(await outcome(text, given)).toEqual(await recordByRecord(text, given));
  });
  await fc.assert(property, { seed: SEED, numRuns: 400 });
  expect(runs.mock.calls.filter(([, , count]) => count > 1).length).toBeGreaterThan(100);
});

test("so they do where records cross the kernel's pieces, and where a file is cut", async () => {
  const lengths = fc.sample(fc.oneof(fc.nat(20), fc.nat(300), fc.nat(4000)), { seed: SEED, numRuns: 300 });
  const text = lengths.map((length, id) => `${id},"${'"",\n'.repeat(length)}",end\r\n`).join('');
  const expected = await recordByRecord(text, {});
  expect(expected.rows).toHaveLength(lengths.length);
  for (const parts of [1, 3]) expect(await outcome(text, {}, parts)).toEqual(expected);
});

test('a table of any shape is read as csv-parse does, whole or cut', async () => {
  const { next } = diceFor(SEED);
  const field = (cell) => (/^\w+$/.test(cell) ? cell : `"${cell.replaceAll('"', '""')}"`);
  for (let left = sampleSize(20, 400); left > 0; left--) {
    const shape = drawShape(next, { mostCells: 30_000, mostBytes: 150_000 });
    const { rows } = tableOf(shape);
    const text = rows.map((row) => `${row.map((cell) => field(cell ?? ''))}\n`).join('');
    const read = await outcome(text, typed(...rows[0].map(() => 'string')), 1 + (left % 3));
    expect(JSON.stringify(read.rows) === JSON.stringify(parse(text)), describeShape(shape)).toBe(true);
  }
});

test('skipping stops where scanning does, on the same line', async () => {
  const padding = 'x'.repeat(70_000);
  const property = fc.asyncProperty(fc.array(record, { minLength: 6 }), options, async (records, given) => {
    // A cut in the long record comes after the kernel has passed the others.
    const text = `x,y,z\n${records.join('')}${padding},${padding},z\nx,y,z\n`;
    const [whole, cut] = [await recordByRecord(text, given), await outcome(text, given, 2)];
    expect(cut.lines ?? cut).toEqual(whole.lines ?? whole);
  });
  await fc.assert(property, { seed: SEED, numRuns: 150 });
});

test('runs of JSON objects give what JSON.parse does, whatever the order, spelling and escapes of their keys', async () => {
  const { int, pick, chance } = diceFor(SEED);
  const asAscii = (json) =>
    json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  for (const [width, count] of [
    [1, 9000],
    [7, 2000],
    [300, 40],
  ]) {
    const names = Array.from(
      { length: width },
      (_, index) => `${pick('k', '键', 'a key of more than one block ')}${index}`,
    );
    const valueOf = () =>
      pick(null, String(int(0, 1e9)), `"\\/\n😀${'é'.repeat(int(0, 40))}`.repeat(int(0, 2)));
    const rows = Array.from({ length: count }, () => names.map(valueOf));
    const lines = rows.map((row, line) => {
      const members = names.map((name, index) => [
        line > 0 && chance(0.01) ? name.toUpperCase() : name,
        row[index],
      ]);
      const kept = members.filter(([, value]) => line === 0 || value !== null || chance(0.5));
      if (chance(0.05)) kept.reverse().push([`other${line}`, { list: [1, '}'] }]);
      const json = JSON.stringify(Object.fromEntries(kept));
      return `${chance(0.3) ? asAscii(json) : json}${pick('\n', '\n', '\r\n', '\n\n')}`;
    });
    const given = { fileFormat: 'jsonl', column: names };
    const read = await outcome(lines.join(''), given, 3);
    expect(
      JSON.stringify([read.rows ?? read, read.dirty]) === JSON.stringify([rows, []]),
      `${width} keys`,
    ).toBe(true);
    expect(read.lines).toEqual((await recordByRecord(lines.join(''), given)).lines);
  }
});

test('a huge row is written whole, and so are small ones after it', async () => {
  for (const value of ['x'.repeat(12 << 20), 'small']) {
    const { text } = await write([[`${value}"`, null]], { fileFormat: 'csv' });
    expect(text === `"${value}""",null\n`).toBe(true);
  }
});
