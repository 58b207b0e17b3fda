import { expect, test } from 'vitest';
import { hasRepeatedKey } from '../../../src/sdk/sql/writer/repeated-keys.js';

test.each([
  ['{"a": 1, "a": 2}', true],
  ['[{"x": {"a": 1, "b": [], "\\u0061": 1}}]', true],
  ['{"__proto__": 1, "__proto__": 2}', true],
  ['{"a": {"a": 1}, "b": [{"a": 1}, {"a": 2}], "A": null}', false],
  ['{"a\\":": "b:\\\\", "c": "\\":"}', false],
  ['{"a": 1, "a": ', false],
])('%s has a repeated key: %s', (json, expected) => {
  const bytes = Buffer.from(`:${json}:`);
  expect(hasRepeatedKey(bytes, 1, bytes.length - 1)).toBe(expected);
});
