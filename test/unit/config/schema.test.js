import { expect, test } from 'vitest';
import { parseJob } from '../../../src/config/parse.js';
import { Secrets } from '../../../src/log/secrets.js';
import { merge, toJson } from '../../../src/config/tree.js';
import { applySchema, loadValidator } from '../../../src/config/validate.js';
import { variableExpander } from '../../../src/config/variables.js';

const validator = await loadValidator({
  type: 'object',
  properties: {
    count: { type: 'integer', minimum: 1 },
    ratio: { type: 'number' },
    on: { type: 'boolean' },
    text: { type: 'string' },
    writeMode: { type: 'string', enum: ['insert', 'replace'] },
    splitPk: { type: 'string', minLength: 1, tuning: true },
    postSql: { type: 'string', tuning: true, essential: true },
    where: { type: 'string', strictVariables: true },
    pin: { type: 'string', secret: true, pattern: '^\\d+$' },
    connection: {
      type: 'array',
      minItems: 1,
      items: {
        type: 'object',
        required: ['url'],
        properties: {
          url: { type: 'string', minLength: 1, description: 'The JDBC URL.' },
          port: { type: 'integer', default: 1 },
        },
      },
    },
  },
});

function apply(text) {
  const findings = { secrets: new Secrets(), warnings: [], errors: [] };
  const expand = variableExpander({ defined: new Map([['blank', '']]), secrets: findings.secrets });
  return {
    value: applySchema(parseJob(text, { source: 'job', expand }), validator, 'p', findings),
    ...findings,
  };
}

test.each([
  ['{count:"2", ratio:"0.02", on:"TRUE"}', { count: 2, ratio: 0.02, on: true }],
  ['{count:3.0, ratio:1e-2}', { count: 3, ratio: 0.01 }],
  ['{text:12345678901234567890.10, pin:007}', { text: '12345678901234567890.10', pin: '007' }],
  ['{text:true, writeMode:" REPLACE"}', { text: 'true', writeMode: 'replace' }],
  ['{count:"", on:null, splitPk:" ", writeMode:"", text:""}', { text: '' }],
  ['{connection:{url:["u"]}}', { connection: [{ url: 'u', port: 1 }] }],
])('conforms %s', (text, value) => {
  const result = apply(text);
  expect([result.value, result.errors, result.warnings]).toEqual([value, [], []]);
});

test.each([
  ['{count:"two"}', 'p.count must be a whole number, not "two"'],
  ['{count:1.5}', 'p.count must be a whole number, not "1.5"'],
  ['{count:9007199254740993}', 'p.count must be a whole number, not "9007199254740993"'],
  ['{count:0}', 'p.count must be >= 1, not 0'],
  ['{ratio:"1.2.3"}', 'p.ratio must be a number, not "1.2.3"'],
  ['{on:1}', 'p.on must be true or false, not "1"'],
  ['{text:["a","b"]}', 'p.text must be text'],
  ['{writeMode:"merge"}', 'p.writeMode must be one of "insert", "replace", not "merge"'],
  ['{connection:[]}', 'p.connection must not be empty'],
  ['{connection:[{url:"u"},{url:""}]}', 'p.connection[1].url is missing or blank. The JDBC URL'],
  ['{connection:["u"]}', 'p.connection[0] must be an object, not "u"'],
  ['{pin:"hunter2"}', 'p.pin must match pattern "^\\d+$"'],
  ['{where:"d=$blank"}', 'p.where uses $blank, which is blank. Give it a value with -p "-Dname=value"'],
])('refuses %s', (text, error) => expect(apply(text).errors).toEqual([error]));

test.each([
  ['{writemod:""}', ['Unknown key p.writemod is ignored. Did you mean "writeMode"?']],
  ['{where:"a", where2:"b"}', ['Unknown key p.where2 is ignored. Did you mean "where"?']],
  ['{_where:"b"}', ['Unknown key p._where is ignored. Did you mean "where"?']],
  ['{port:1}', ['Unknown key p.port is ignored.']],
  ['{splitPk:"${key}"}', ['p.splitPk uses ${key}, which is not defined.']],
  ['{splitPK:"k"}', ['Unknown key p.splitPK is ignored. Did you mean "splitPk"?']],
  ['{constructor:1}', ['Unknown key p.constructor is ignored.']],
])('warnings about %s', (text, warnings) => expect(apply(text)).toMatchObject({ warnings, errors: [] }));

test.each([
  ['{wehre:"a"}', /^p.wehre is not a known key.* Did you mean "where"\?/],
  ['{writerMode:"replace"}', /^p.writerMode is not a known key.* Did you mean "writeMode"\?/],
  ['{post_sql:"x"}', /Did you mean "postSql"\?/],
  ['{"*where":"x"}', /needs job.setting.keyVersion/],
  ['{connection:{url:"u", where:"a"}}', /^p.connection\[0\].where has no effect there.* Move it into p,/],
  ['{port:2, connection:{url:"u"}}', /^p.port has no effect there.* Move it into p.connection\[0\],/],
])('refuses the stray key of %s', (text, error) =>
  expect(apply(text).errors).toEqual([expect.stringMatching(error)]),
);

const applyText = (text) => apply(JSON.stringify({ text }));

test.each([
  ["day = '$bizdate'", '$bizdate'],
  ['d=${day} or e=${day}', '${day}'],
  ["'${day:=x}'", '${day:=x}'],
  ["'$[yyyy-MM-dd-1]'", '$[yyyy-MM-dd-1]'],
  ['$[add_months(yyyyMMdd,-1)]', '$[add_months(yyyyMMdd,-1)]'],
  ['$(date +%F)', '$(date +%F)'],
  ['orders_$shard', '$shard'],
  ["dt = 'p$bizdate'", '$bizdate'],
  ["'2024$mm'", '$mm'],
  ["'$a$b'", '$a'],
  ["in ('x', '$hour:00')", '$hour'],
])('%s is refused for its %s', (text, token) =>
  expect(applyText(text).errors[0]).toContain(`p.text uses ${token}, which is not defined`),
);

test.each([
  "doc->>'$.a' = '$[0]' or doc->'$[*].b' = '$[\"dd\"]' or x ~ '^a$'",
  'pa$$word, V$SESSION, v$timer, $1, US$5, $2y$10$abc',
  'do $body$ begin end $body$; do $$begin end$$',
  '{"age": {"$gt": 5, $exists: true}, "$where": 1}',
  '$gt',
  'set search_path = "$user", public',
])('%s stays as it is', (text) =>
  expect(applyText(text)).toMatchObject({ value: { text }, errors: [], warnings: [] }),
);

test('${$} gives a $ that starts no variable', () => {
  expect(applyText('${$}blank ${$}{day} ${$}[yyyy]')).toMatchObject({
    value: { text: '$blank ${day} $[yyyy]' },
    errors: [],
  });
});

test('an option marked secret is masked whatever its name, and no message quotes a part of it', () => {
  const { secrets, warnings } = apply('{pin:"12${abc}34"}');
  expect(secrets.mask('is 12${abc}34')).toBe('is ******');
  expect(warnings).toEqual(['p.pin uses a variable, which is not defined.']);
});

test('merging goes key by key, replaces lists whole and treats null as absent', () => {
  const trees = ['{a:{x:false, y:null}, list:[1]}', '{a:{x:true, y:2, z:3}, list:[8,9], b:4}'];
  const merged = merge(...trees.map((text) => parseJob(text, { source: 'job' })));
  expect(toJson(merged)).toEqual({ a: { x: false, y: 2, z: 3 }, list: [1], b: 4 });
});
