import { expect, test } from 'vitest';
import { parseProperties } from '../../../src/config/properties.js';

test.each([
  ['a=1\r\n  b : 2 \rc 3\nd', { a: '1', b: '2 ', c: '3', d: '' }],
  ['# a=1\n  ! b=2\\\nc=#3\n \n', { c: '#3' }],
  ['a=one\\\r\n    two\\\\\nb=x==', { a: 'onetwo\\', b: 'x==' }],
  ['a\\=b=\\u5BC6\\:\\t\\ ', { 'a=b': '密:\t ' }],
  ['# \u2028c=1\na=1\u20282', { a: '1\u20282' }],
  ['a=1\na==2', { a: '=2' }],
])('%j is read as Java reads it', (text, expected) => {
  expect(Object.fromEntries(parseProperties(text))).toEqual(expected);
});
