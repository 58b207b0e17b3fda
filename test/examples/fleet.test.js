import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { visibleIn } from '../checkpoint/helpers.js';
import { copyJob, folderWith } from '../files/helpers.js';
import { writeJob } from '../fixtures/probe.js';
import { configWith } from '../support/config.js';
import { installationWith } from '../support/installation.js';
import { childEnv, DATAX } from '../support/launcher.js';
import { examples, parsed } from './manual.js';

const [core] = examples('docs/jobs.md#accepting-less-than-every-row', 'json');

function run(launcher, content, env) {
  const { status, stderr } = spawnSync(launcher, ['-q', writeJob(content)], {
    env: childEnv(env),
    encoding: 'utf8',
  });
  return status === 0 ? 'accepted' : stderr;
}

const reader = { column: [{ index: 0, type: 'double' }] };
const writer = { fileFormat: 'parquet', column: [{ name: 'price', type: 'decimal(10,2)' }] };

test.each([
  ['job.setting.errorLimit', { 'in.csv': '1\nx\n' }, {}],
  ['"round": true', { 'in.csv': '0.0049\n' }, { minRecords: 1 }],
  ['job.setting.allowEmptySource', {}, {}],
])('what the refusal that names %s is about, core.json can accept for every job', (key, files, setting) => {
  const to = folderWith();
  const content = copyJob(files, to, { reader, writer, setting });
  expect([run(DATAX, content), visibleIn(to)]).toEqual([expect.stringContaining(key), []]);
  expect(run(DATAX, content, configWith({}, { 'core.json': JSON.stringify(parsed(core)) }))).toBe('accepted');
});

test("a job's own percentage is not switched off by the fleet's limit of records", () => {
  const launcher = installationWith({ job: { setting: { errorLimit: { record: 100 } } } });
  const content = copyJob({ 'in.csv': '1\nx\n' }, folderWith(), {
    reader,
    setting: { errorLimit: { percentage: 0.1 } },
  });
  expect(run(launcher, content)).toContain('1 of 2 records are dirty');
});
