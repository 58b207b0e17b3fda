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

async function byScannerAlone(text, given) {
  const off = vi.spyOn(RecordRuns, 'forRows').mockReturnValue(undefined);
  return outcome(text, given).finally(() => off.mockRestore());
}

test('the kernel reads any text as the scanner does, flaws and all', async () => {
  const runs = vi.spyOn(RowCollector.prototype, 'addRun');
  const property = fc.asyncProperty(fc.array(record, { minLength: 6 }), options, async (records, given) => {
    const text = `x,y,z\n${records.join('')}`;
    expect(await outcome(text, given)).toEqual(await byScannerAlone(text, given));
  });
  await fc.assert(property, { seed: SEED, numRuns: 400 });
  expect(runs.mock.calls.length).toBeGreaterThan(400);
});

test('so it does where records cross the pieces that it is given, and where a file is cut', async () => {
  const lengths = fc.sample(fc.oneof(fc.nat(20), fc.nat(300), fc.nat(4000)), { seed: SEED, numRuns: 300 });
  const text = lengths.map((length, id) => `${id},"${'"",\n'.repeat(length)}",end\r\n`).join('');
  const expected = await byScannerAlone(text, {});
  expect(expected.rows).toHaveLength(lengths.length);
  for (const parts of [1, 3]) expect(await outcome(text, {}, parts)).toEqual(expected);
});

test('it reads a table of any shape as csv-parse does, whole or cut', async () => {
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
    const [whole, cut] = [await byScannerAlone(text, given), await outcome(text, given, 2)];
    expect(cut.lines ?? cut).toEqual(whole.lines ?? whole);
  });
  await fc.assert(property, { seed: SEED, numRuns: 150 });
});

test('a huge row is written whole, and so are small ones after it', async () => {
  for (const value of ['x'.repeat(12 << 20), 'small']) {
    const { text } = await write([[`${value}"`, null]], { fileFormat: 'csv' });
    expect(text === `"${value}""",null\n`).toBe(true);
  }
});
