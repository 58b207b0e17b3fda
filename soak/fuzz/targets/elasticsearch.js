// The check of a JSON value against a mapping, which reads its numbers from the text.

import assert from 'node:assert/strict';
import { policyOf } from '../../../plugins/elasticsearch/writer/policy.js';
import { Values } from '../../../plugins/elasticsearch/writer/values.js';
import { BadValue } from '../../../src/record/convert.js';
import { mutateText } from '../mutate.js';
import { orUndefined } from '../oracle.js';

const MAPPING = {
  dynamic: false,
  properties: { n: { type: 'byte' }, k: { type: 'keyword', ignore_above: 5 } },
};
const TEXTS = [
  '{"n": [1, -128, "7", null], "k": "a\\"1.5", "x": {"n": 0.5}}',
  '[{"k": "\\\\", "n": 1.0e1}, {"n": 12}]',
];
const WORDS = [
  ...'{}[],:"\\-.e09 ',
  '1e999',
  '.5',
  '9'.repeat(5000),
  '['.repeat(50_000),
  '__proto__',
  'null',
];

export const make = (random) => mutateText(random, random.pick(TEXTS), WORDS);

export function check(text) {
  const values = new Values(policyOf({ round: false }, { encoding: {} }), ',');
  const field = { from: { name: 'doc', type: 'string' }, option: { name: 'doc' } };
  const bytes = Buffer.from(text);
  try {
    for (const rule of values.encodingOf(field, MAPPING, false).rules) rule(bytes, 0, bytes.length, 0);
  } catch (error) {
    if (error instanceof BadValue) return 'dirty';
    throw error;
  }
  const objects = orUndefined(() => [JSON.parse(text)].flat(Infinity));
  assert(objects, 'it is no JSON');
  const under = (key) => objects.flatMap((object) => [object?.[key]].flat(Infinity));
  for (const number of under('n').filter((value) => typeof value === 'number'))
    assert.equal((number << 24) >> 24, number || 0);
  for (const word of under('k').filter((value) => typeof value === 'string')) assert(word.length <= 5);
  return 'read';
}
