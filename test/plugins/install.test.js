import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { commandsIn, examples } from '../examples/manual.js';
import { folderWith } from '../files/helpers.js';
import { tempDir } from '../support/datax.js';
import { isFullRun } from '../support/sweep.js';
import { HOME, shell } from './helpers.js';

const SLOW = { timeout: 600_000 };
// Most of what the build does not need. Installing from git fetches every development dependency.
const FOR_TESTS_ONLY = /^(@temporalio\/|@duckdb\/|.*(es|ox)lint|vitest|prettier|fast-check)/;
// As on a machine without a compiler. The optional add-ons of ssh2 take longer to build than all else.
const NPM_SETTINGS = `${isFullRun ? '' : 'MAKE=false '}npm_config_prefer_offline=true npm_config_audit=false`;
const INSTALL = `${NPM_SETTINGS} npm install --no-fund --loglevel=error`;
const [PACK, INSTALL_GLOBALLY] = commandsIn(examples('README.md#installing', 'sh')[0]);
const work = mkdtempSync(join(tmpdir(), 'datax-install-'));
const checkout = join(work, 'checkout');
let tarball;

// Packing may build anew, which must not happen under the other tests. So it is done in a copy of the working tree.
beforeAll(async () => {
  const files = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: HOME,
    encoding: 'utf8',
  });
  for (const file of files.split('\0').filter((name) => name && existsSync(join(HOME, name))))
    cpSync(join(HOME, file), join(checkout, file));
  if (!isFullRun) {
    const manifest = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'));
    for (const name of Object.keys(manifest.devDependencies))
      if (FOR_TESTS_ONLY.test(name)) delete manifest.devDependencies[name];
    writeFileSync(join(checkout, 'package.json'), JSON.stringify(manifest));
  }
  await shell(
    'git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm test',
    checkout,
  );
  const pack = `${PACK} --silent --pack-destination .. ${isFullRun ? '' : '--ignore-scripts'}`;
  await shell(`ln -s "${HOME}/node_modules" node_modules && cp -r "${HOME}/dist" dist && ${pack}`, checkout);
  tarball = join(
    work,
    readdirSync(work).find((name) => name.endsWith('.tgz')),
  );
}, SLOW.timeout);
afterAll(() => rmSync(work, { recursive: true }));

const example = (datax, home) =>
  `mkdir -p out/spool && cp ${home}/job/sample-spool/* out/spool && ${datax} ${home}/job/spool-to-sqlite.json`;

async function expectItWorks(cwd, datax, home) {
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
});

test('it installs from git', SLOW, async () => {
  const cwd = folderWith({ 'package.json': '{}' });
  await shell(`${INSTALL} git+file://${checkout}`, cwd);
  await expectItWorks(cwd, 'node_modules/.bin/datax', 'node_modules/datax-ts');
});
