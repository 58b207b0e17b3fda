import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fileReader, fileWriter, folderWith, namesIn } from '../files/helpers.js';
import { capacitiesIn, shapesAround } from '../support/capacities.js';
import { job, runDatax, tempDir } from '../support/datax.js';
import { diceFor } from '../support/dice.js';
import { describeShape, drawShape, withoutConstants } from '../support/shapes.js';
import { isFullRun, sampleSize } from '../support/sweep.js';

const DRAWN = { mostCells: sampleSize(40_000, 150_000), mostBytes: sampleSize(1 << 20, 4 << 20) };
const SMALL_CAPACITY = 1 << 16;

/**
 * Declares a test for each shape around the capacities in `sources`, and for shapes that `name` draws. `npm test` takes
 * `count` of each kind, of the cheaper ones. `fit` may cut a shape down to what the route can carry.
 */
export function testShapes(name, { sources, overhead, alphabets, count = 2, fit = (shape) => shape }, check) {
  const dice = diceFor(name);
  const edges = capacitiesIn(sources).flatMap((capacity) =>
    shapesAround(capacity, overhead).map((shape) => [capacity.names.join(', '), shape, capacity.value]),
  );
  const cheap = edges.filter(([, { rowCount }, value]) => value <= 1 << 20 && rowCount <= 20_000);
  const taken = () => cheap.splice(dice.int(0, cheap.length - 1), 1);
  const drawn = Array.from({ length: sampleSize(count, 8 * count) }, () => [
    'drawn',
    drawShape(dice.next, { ...DRAWN, alphabets }),
  ]);
  for (const [origin, shape] of [
    ...drawn,
    ...(isFullRun ? edges : Array.from({ length: count }, taken).flat()),
  ])
    test(`${name}: ${describeShape(fit(shape))} (${origin})`, () => check(fit(shape)));
}

/** A reader of a new file that holds the table. The job adds its constant columns. */
export async function readerOf(format, table) {
  const stored = withoutConstants(table);
  let index = 0;
  const column = table.columns.map(({ name, type, value }) => {
    if (value !== undefined) return { name, type, value };
    if (format.isByName) return { name, type };
    return { index: index++, ...(!format.isTyped && { name, type }) };
  });
  const folder = folderWith({ rows: await format.encode(stored) });
  return fileReader(folder, { ...format.options, ...format.readerOptions, column });
}

/** Runs a job that must succeed. With constants, the channel is small enough for their copies to overflow it. */
export async function moved(table, { reader, writer, wrap = (plain) => plain }) {
  const hasConstants = table.columns.some(({ value }) => value !== undefined);
  const sizeOf = (row) => row.reduce((sum, cell) => sum + Buffer.byteLength(cell ?? ''), 0);
  const byteCapacity = () => table.rows.reduce((most, row) => Math.max(most, sizeOf(row)), SMALL_CAPACITY);
  const core = hasConstants ? { transport: { channel: { byteCapacity: byteCapacity() } } } : undefined;
  const result = await runDatax(wrap(job({ reader, writer, core })), { prefersRunner: true });
  expect(result.code, result.stderr.slice(0, 2000)).toBe(0);
  expect(result.report).toMatchObject({ recordsWritten: table.rows.length, recordsDirty: 0 });
  return result;
}

/** The rows of the files that a job writes in this format. */
export async function written(format, table, route) {
  const folder = tempDir();
  const header = table.columns.map(({ name }) => name);
  const writer = fileWriter(folder, {
    ...format.options,
    ...(format.needsHeader && { header }),
    ...format.writerOptions,
  });
  await moved(table, { ...route, writer });
  const files = namesIn(folder).filter((name) => !name.startsWith('.'));
  const decoded = files.map((name) => format.decode(readFileSync(join(folder, name)), table.columns));
  return (await Promise.all(decoded)).flat();
}

/** Names the first cell that differs, where `toEqual` would print whole tables. */
export function expectRows(actual, expected) {
  expect(actual.length, 'the number of rows').toBe(expected.length);
  const differs = (row, at) =>
    row.length !== expected[at].length || row.some((cell, i) => cell !== expected[at][i]);
  const row = actual.findIndex(differs);
  if (row < 0) return;
  expect(actual[row].length, `the width of row ${row}`).toBe(expected[row].length);
  const column = actual[row].findIndex((cell, at) => cell !== expected[row][at]);
  const shown = (cell) =>
    cell === null ? 'NULL' : `${JSON.stringify(cell.slice(0, 60))} (${cell.length} long)`;
  expect.fail(
    `row ${row}, column ${column} is ${shown(actual[row][column])}, not ${shown(expected[row][column])}`,
  );
}
