// Loads jobs, and runs none.

import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { loadJob } from '../../../src/config/load.js';
import { parseJob } from '../../../src/config/parse.js';
import { Scalar } from '../../../src/config/tree.js';
import { JobLog } from '../../../src/log/job-log.js';
import { mutateText } from '../mutate.js';
import { attempt, orUndefined } from '../oracle.js';
import { withOtherValue } from './avro.js';

const SECRET = 'Zq7Xw9Kp3Vy5';
const FOLDER = new URL('../../../job/', import.meta.url);
const JOBS = readdirSync(FOLDER)
  .filter((name) => name.endsWith('.json'))
  .map((name) => JSON.parse(readFileSync(new URL(name, FOLDER), 'utf8').replace(/\$\{env:\w+\}/g, SECRET)));
const WORDS = [
  ...'{}[]",:\\\'$ \n',
  '//',
  '/*',
  '*/',
  '${list}',
  '\\u12',
  '\\ud800',
  '1e999',
  '-',
  'null',
  '['.repeat(5000),
].concat(['"__proto__":{},', '"constructor":1,']);
const VALUES = [
  null,
  true,
  -1,
  0,
  1.5,
  1e99,
  '',
  ' ',
  '..',
  '__proto__',
  'constructor',
  '${list}',
  'a://',
  's3://',
  '\0',
].concat([
  [],
  [[]],
  [null],
  [{}],
  {},
  { toString: 0 },
  JSON.parse('{"__proto__":{"polluted":1}}'),
  'x'.repeat(5000),
]);
const VARIABLES = new Map(
  Object.entries({ user: 'etl', source: 'a/b', target: 'c/d', table: 't', list: '1,[2]' }),
);

export function make(random) {
  const job = random.pick(JOBS);
  const isText = random.chance(0.5);
  return {
    isText,
    text: isText ? mutateText(random, JSON.stringify(job), WORDS) : withOtherValue(random, job, VALUES),
  };
}

function plain(tree) {
  if (Array.isArray(tree)) return tree.map(plain);
  if (tree instanceof Map) return Object.fromEntries([...tree].map(([key, value]) => [key, plain(value)]));
  return tree instanceof Scalar ? (tree.isNumber ? Number(tree.text) : tree.text) : tree;
}

export async function check({ text }) {
  const standard = orUndefined(() => JSON.parse(text));
  const parsed = await attempt(() => parseJob(text, { source: 'job' }));
  // Of a key that comes twice, JSON.parse keeps the last value.
  if (standard !== undefined && !parsed.error?.message.includes('is given twice'))
    assert.deepEqual(plain(parsed.value), standard);

  const said = [];
  const log = new JobLog(({ message }) => said.push(message));
  const request = {
    location: 'job',
    text,
    jobId: 0,
    variables: VARIABLES,
    pluginFolders: [],
    trustUrl: false,
  };
  const { error } = await attempt(() => loadJob(request, log, new AbortController().signal));
  if (error) said.push(log.maskError(error).message);
  // Damage to its key leaves a password a value like any other.
  const isMarked = text.split(SECRET).length === text.split(`,"password":"${SECRET}"`).length;
  assert(!isMarked || !said.join().includes(SECRET), `a password shows\n${said.join('\n')}`);
  assert.equal({}.polluted, undefined);
  return error ? 'refused' : 'read';
}
