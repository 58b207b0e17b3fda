import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadJob } from '../../src/config/load.js';
import { JobLog } from '../../src/log/job-log.js';
import { tempDir } from '../support/datax.js';
import { sampleSize } from '../support/sweep.js';

const LIMIT = 16 << 20;
const READER = '"reader":{"name":"streamreader","parameter":{"sliceRecordCount":1,"column":[{"value":"a"}]}}';
const HEAD = `{"job":{"content":[{${READER},"writer":{"name":"streamwriter"}}],"jobInfo":{"pwd":"Plum-4471",`;
const FILLED = sampleSize(LIMIT / 4, LIMIT - 1000);
const fill = (unit) => unit.repeat(FILLED / Buffer.byteLength(unit));
const numbered = (count, make) => Array.from({ length: count }, (_, index) => make(index)).join(',');

/** Loads a job with these members in its jobInfo. Gives the error message or "loaded", and the warnings. */
async function load(members) {
  const location = join(tempDir(), 'job.json');
  writeFileSync(location, `${HEAD}${members}}}}`);
  const log = new JobLog(() => {});
  const outcome = await loadJob({ location, variables: new Map(), pluginFolders: [] }, log).then(
    () => 'loaded',
    (error) => log.secrets.mask(error.message),
  );
  return { outcome, warnings: log.warnings };
}

// Each takes about a second. One that went quadratic would take hours.
test.each([
  ['too many bytes', () => ' '.repeat(LIMIT), 'larger than the limit of 16 MiB'],
  ['brackets', () => `a:${fill('[')}`, 'nesting is deeper'],
  ['values', () => `a:[${fill('{},')}]`, 'more values'],
  ['line ends', () => `${fill('\n')}#`, 'comments start with'],
  ['comments', () => fill('/* a *///\n'), 'loaded'],
  ['one bare word', () => `a:${fill('世a')}`, 'text must be in quotes'],
  ['one number', () => `a:${fill('1')}x`, 'text must be in quotes'],
  ['escapes', () => `a:"${fill('\\u0041')}"`, 'loaded'],
  ['variables', () => `a:"${fill('$a')}"`, 'variables exceed'],
  ['unclosed variables', () => `a:"${fill('${env:')}"`, 'loaded'],
  ['one password', () => `password:"${fill('a')}"`, 'loaded'],
  ['URL logins', () => `a:"://${fill('a:')}"`, 'loaded'],
  ['URL parameters', () => `a:"${fill('?passwor')}"`, 'loaded'],
  ['URL passwords', () => `a:"${fill('&pwd=a')}"`, 'loaded'],
  ['passwords', () => numbered(50_000, (n) => `pwd${n}:"secret-${n}",a${n}:"secret-"`), 'loaded'],
])('a job full of %s', async (_, members, outcome) => {
  expect((await load(members())).outcome).toContain(outcome);
});

test('only the first hundred warnings are shown', async () => {
  const { warnings } = await load(`},"setting":{${numbered(150_000, (n) => `key${n}:1`)}`);
  expect(warnings.slice(100)).toEqual(['149900 more warnings about the job are not shown.']);
});
