import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJob } from '../../../src/config/parse.js';
import { toJson } from '../../../src/config/tree.js';

const parse = (text, options) => toJson(parseJob(text, { source: 'job.json', ...options }));

test('agrees with JSON.parse on strict JSON', () => {
  const texts = fc
    .tuple(fc.jsonValue({ stringUnit: 'binary' }), fc.constantFrom(0, 2, '\t'))
    .map(([value, indent]) => JSON.stringify(value, null, indent));
  fc.assert(
    fc.property(texts, (text) => void expect(parse(text)).toEqual(JSON.parse(text))),
    { seed: 1, numRuns: 500 },
  );
});

test('any other text parses or is a syntax error', () => {
  const unit = fc.constantFrom(...'{}[]:,"\'\\/*\n $a1.e-u#');
  fc.assert(
    fc.property(fc.string({ unit }), (text) => {
      try {
        parse(text);
      } catch (error) {
        expect(error.code).toBe('JOB_SYNTAX');
      }
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test.each([
  ['trailing commas', '{"a":[1,2,],}', { a: [1, 2] }],
  ['missing commas', '{"a":[1 2 "x""y"]\n"b":{}"c":true}', { a: [1, 2, 'x', 'y'], b: {}, c: true }],
  ['single quotes', `{'a':'say "hi"'}`, { a: 'say "hi"' }],
  ['bare keys', '{a_1:1, 名字:2}', { a_1: 1, 名字: 2 }],
  ['a BOM', '\uFEFF{}', {}],
  ['raw control characters', '["a\n\tb"]', ['a\n\tb']],
  ['loose escapes', String.raw`["\x01\'\.\/\u4e16\0"]`, ["\x01'./世\0"]],
  ['line comments', '// a\n{ // b\r"a":[1, // c\n2] // d\n} // e', { a: [1, 2] }],
  ['block comments', '/* a\nb */{/**/"a"/* c */:1, /* d */ "b":2}', { a: 1, b: 2 }],
  ['comment marks in strings', '["http://x/*y*/"]', ['http://x/*y*/']],
  ['loose numbers', '[007, +1, .5, 10L, 1E3]', ['007', '+1', '.5', 10, '1E3']],
  [
    'exact numbers',
    '[9007199254740993, 1.50, 1e999, -0, 1.5]',
    ['9007199254740993', '1.50', '1e999', '-0', 1.5],
  ],
])('accepts %s', (_, text, expected) => expect(parse(text)).toEqual(expected));

test.each([
  [' ', 'line 1, column 2: there is no JSON in it'],
  ['{\n  # note\n}', 'line 2, column 3: comments start with // or /*, not #'],
  ['[1,,2]', 'line 1, column 4: expected a value'],
  ['{\r\n"a":\r\n hunter2}', 'line 3, column 2: text must be in quotes'],
  ['[\rTrue]', 'line 2, column 1: text must be in quotes'],
  ['[NaN]', 'line 1, column 2: text must be in quotes'],
  ['[0x1F]', 'line 1, column 2: text must be in quotes'],
  ['["\\N"]', 'line 1, column 3: unknown escape; write \\\\ for a backslash'],
  ['["\\u12"]', 'line 1, column 3: unknown escape; write \\\\ for a backslash'],
  ['["\\001"]', 'line 1, column 3: JSON has no octal escapes; write \\u0001 for \\001'],
  ['{} }', 'line 1, column 4: there is more text after the closing bracket'],
  ['{"a":[1}', "line 1, column 8: expected a value or ']'"],
  ['{"a":\n{"b":1', "line 2, column 1: this bracket is never closed with '}'"],
  ['{"a":"b\\', 'line 1, column 6: this quote is never closed'],
  ['{/* a', 'line 1, column 2: this comment is never closed'],
  ['{"a" 1}', "line 1, column 6: expected ':' after the key"],
  ['{"a":', 'line 1, column 6: expected a value, but the text ends'],
  ['{"a"：1}', "line 1, column 5: expected ':' after the key, but found a typographic or full-width ："],
])('rejects %j', (text, problem) => {
  expect(() => parse(text)).toThrow(
    expect.objectContaining({ code: 'JOB_SYNTAX', message: `job.json, ${problem}` }),
  );
});

test('a key may be repeated only with the same value, or as a remark', () => {
  expect(parse('{"a":[1],"a":[1],"//":"x","//":"y"}')).toEqual({ a: [1], '//': 'y' });
  expect(() => parse('{"a":1,"a":2}')).toThrow('line 1, column 8: "a" is given twice, with different values');
});

test('__proto__ is an ordinary key', () => {
  const parsed = parse('{"__proto__":{"a":1}}');
  expect([Object.keys(parsed), parsed.a]).toEqual([['__proto__'], undefined]);
});

test('limits nesting and the number of values', () => {
  const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
  expect(JSON.stringify(parse(nested(200)))).toBe(nested(200));
  expect(() => parse(nested(201))).toThrow('column 201: nesting is deeper than the limit of 200 levels');
  expect(parse(`[${'1,'.repeat(199_999)}]`)).toHaveLength(199_999);
  expect(() => parse(`[${'1,'.repeat(200_000)}]`)).toThrow('more values than the limit of 200000');
});
