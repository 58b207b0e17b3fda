import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { expectCopyExamples, hasCopyServers } from '../examples/copy.js';
import { commandsIn, examples } from '../examples/manual.js';
import { folderWith } from '../files/helpers.js';
import { counting } from '../fleet/helpers.js';
import { count } from '../support/copy.js';
import { tempDir } from '../support/datax.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { shell } from './helpers.js';
import { INSTALL, NPM_SETTINGS, packInto } from './tarball.js';

const SLOW = { timeout: 600_000 };
const [PACK, INSTALL_GLOBALLY] = commandsIn(examples('README.md#installing', 'sh')[0]);
const work = mkdtempSync(join(tmpdir(), 'datax-install-'));
const checkout = join(work, 'checkout');
let tarball;

beforeAll(async () => {
  tarball = await packInto(work, PACK);
}, SLOW.timeout);
afterAll(() => rmSync(work, { recursive: true }));

const example = (datax, home) =>
  `mkdir -p out/spool && cp ${home}/job/sample-spool/* out/spool && ${datax} ${home}/job/spool-to-sqlite.json`;

/** Several jobs run in child processes, which have an entry point of their own. */
async function expectSeveralJobsRun(cwd, datax) {
  const db = createSqliteDatabase();
  await db.run('create table a (n)', 'create table b (n)');
  const jobs = Object.fromEntries(
    ['a', 'b', 'c'].map((name) => [`${name}.json`, JSON.stringify(counting(db, name, 3))]),
  );
  const command = `${datax} run ${folderWith(jobs)} --parallel 2 --keep-going --metrics-file jobs.prom`;
  const env = { DATAX_STATE_DIR: tempDir() };
  await expect(shell(command, cwd, env)).rejects.toThrow('2 succeeded, 1 failed');
  await db.run('create table c (n)');
  expect(await shell(`${command} --resume`, cwd, env)).toContain('1 succeeded, 2 skipped');
  for (const table of ['a', 'b', 'c']) expect(await count(db, table)).toBe(3);
  expect(await shell('cat jobs.prom', cwd)).toContain('datax_last_run_success{name="jobs"} 1');
}

async function expectItWorks(cwd, datax, home) {
  await expectSeveralJobsRun(cwd, datax);
  expect(await shell(example(datax, home), cwd)).toMatch(/Records written +6/);
  expect(await shell(`${datax} new transformer loud && ${datax} loud/job.json`, cwd)).toContain('1\tHELLO');
  expect(await shell('npm test', join(cwd, 'loud'))).toContain('fail 0');
  expect(existsSync(join(cwd, home, 'dist/types/sdk/plugin/index.d.ts'))).toBe(true);
}

test('the tarball installs without the optional driver, and a job says how to add it', SLOW, async () => {
  const cwd = folderWith({ 'package.json': '{}' });
  const [datax, home] = ['node_modules/.bin/datax', 'node_modules/datax-ts'];
  await shell(`${INSTALL} --omit=optional ${tarball}`, cwd);
  const refusal = await shell(example(datax, home), cwd).catch(({ message }) => message);
  await shell(`${NPM_SETTINGS} ${/Add it with: (.*)/.exec(refusal)[1]}`, tempDir());
  await expectItWorks(cwd, datax, home);

  await shell(
    `${datax} new reader packed --dir source && npm pack --silent ./source/packed && ${INSTALL} ./datax-plugin-packed-0.1.0.tgz`,
    cwd,
  );
  expect(await shell(`cp source/packed/job.json . && ${datax} job.json`, cwd)).toContain('3\thello 3');
});

test('the tarball installs globally', SLOW, async () => {
  const cwd = tempDir();
  await shell(`${NPM_SETTINGS} ${INSTALL_GLOBALLY.replace('~', cwd)}`, work);
  await expectItWorks(cwd, '.local/bin/datax', '.local/lib/node_modules/datax-ts');
  if (hasCopyServers) await expectCopyExamples(join(cwd, '.local/bin'));
});

test('it installs from git', SLOW, async () => {
  const cwd = folderWith({ 'package.json': '{}' });
  await shell(`${INSTALL} git+file://${checkout}`, cwd);
  await expectItWorks(cwd, 'node_modules/.bin/datax', 'node_modules/datax-ts');
});
