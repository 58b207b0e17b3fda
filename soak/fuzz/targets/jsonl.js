import assert from 'node:assert/strict';
import { mutate } from '../mutate.js';
import { orUndefined, utf8 } from '../oracle.js';
import { outcomeOf, readFile } from './files.js';

const KEYS = ['k', 'é', 'x"y'];
export const WORDS = [
  ...'{}[]",:\\ 0-.e\t\n\0',
  'null',
  'true',
  '\\u0000',
  '\\ud83d',
  '\\ude9a',
  '\\u00e9',
  '\\/',
].concat(['1e999', '"k":1,', '['.repeat(20_000)]);

export function value(random, depth) {
  const nested = () => value(random, depth + 1);
  const makers = [
    () => random.text(),
    () => random.text(),
    () => Number(random.integer(50)) / random.pick([1, 1000, 1e30]),
    () => random.pick([null, true, false]),
    () => random.list(0, 3, nested),
    () => Object.fromEntries(random.list(0, 2, () => [random.text(2), nested()])),
  ];
  return random.pick(depth > 2 ? makers.slice(0, 4) : makers)();
}

export function make(random) {
  const shape = random.shape();
  const keys = random.list(shape.width, shape.width, (index) => KEYS[index] ?? `c${index}`);
  const member = (text, column) => [keys[column], shape.isLarge ? text : value(random, 0)];
  const lines = random.table(shape, member).map((members) => JSON.stringify(Object.fromEntries(members)));
  const bytes = mutate(random, Buffer.from(lines.join('\n')), WORDS);
  return { bytes, keys, chunkSize: random.pieceOf(bytes, [7, 500, 1 << 16]) };
}

export async function check({ bytes, keys, chunkSize }) {
  const result = await readFile(bytes, { fileFormat: 'jsonl', column: keys }, { chunkSize });
  if (!result.value) return 'refused';
  const { rows, lines, dirty } = result.value;
  const texts = utf8(bytes).split(/\r\n|\r|\n/);
  const filled = texts.filter((text) => /[^ \t]/.test(text));
  assert.equal(rows.length + dirty.length, filled.length, 'lines are lost or made up');
  for (const [index, row] of rows.entries()) {
    const object = orUndefined(() => JSON.parse(texts[lines[index] - 1]));
    assert(object, 'it takes a line that JSON.parse refuses');
    const byKey = new Map(Object.entries(object).map(([key, member]) => [key.trim().toLowerCase(), member]));
    for (const [column, key] of keys.entries()) {
      const expected = (key in object ? object[key] : byKey.get(key)) ?? null;
      assert.deepEqual(typeof expected === 'string' ? row[column] : JSON.parse(row[column]), expected);
    }
  }
  return outcomeOf(result);
}
