import assert from 'node:assert/strict';
import { mutate } from '../mutate.js';
import { orUndefined, utf8 } from '../oracle.js';
import { outcomeOf, readFile } from './files.js';
import { value, WORDS } from './jsonl.js';

const PATHS = { '$.a': ['a'], 'a.b': ['a', 'b'], "$['é x'][1]": ['é x', 1], '$.c[0].d': ['c', 0, 'd'] };

export function make(random) {
  const some = () => value(random, 1);
  const item = () => ({
    a: random.pick([some(), { x: some(), b: some() }]),
    'é x': random.list(0, 3, some),
    c: [{ d: some() }],
  });
  const document = { before: some(), in: { rows: random.list(0, 6, item) }, after: some() };
  const bytes = mutate(random, Buffer.from(JSON.stringify(document, null, random.pick([0, 1, '\t']))), WORDS);
  const path = mutate(random, Buffer.from(random.pick(Object.keys(PATHS))), [
    ...'.[]*\'"\\$?:,-0',
  ]).toString();
  return { bytes, path, chunkSize: random.pieceOf(bytes, [1, 7, 1 << 16]) };
}

const stepInto = (from, step) =>
  from !== null && typeof from === 'object' && Array.isArray(from) === (typeof step === 'number')
    ? from[step]
    : undefined;

export async function check({ bytes, path, chunkSize }) {
  await readFile('[{"a":1}]', { fileFormat: 'json', hasPaths: true, column: [path] });
  const column = Object.keys(PATHS).map((index) => ({ index, optional: true }));
  const result = await readFile(bytes, { fileFormat: 'json', resultKey: 'in.rows', column }, { chunkSize });
  // What lies outside the chosen values need not be UTF-8.
  const text = bytes.toString().replace(/^\uFEFF/, '');
  const items = orUndefined(() => JSON.parse(text))?.in?.rows;
  if (!result.value) {
    const isSound = Array.isArray(items) && orUndefined(() => utf8(bytes)) !== undefined;
    if (isSound)
      assert.match(
        result.error.message,
        /twice|levels deep|must be one|are dirty/,
        'it refuses a sound document',
      );
    return 'refused';
  }
  const { rows, dirty } = result.value;
  if (items === undefined) assert(/^\s*$|\}\s*\{/.test(text), 'it takes a text that JSON.parse refuses');
  if (!Array.isArray(items)) return outcomeOf(result);
  assert.equal(rows.length + dirty.length, items.length, 'items are lost or made up');
  for (const [index, row] of dirty.length === 0 ? rows.entries() : [])
    for (const [place, steps] of Object.values(PATHS).entries()) {
      const expected = steps.reduce(stepInto, items[index]) ?? null;
      assert.deepEqual(typeof expected === 'string' ? row[place] : JSON.parse(row[place]), expected);
    }
  return outcomeOf(result);
}
