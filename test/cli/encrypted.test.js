import { execFileSync } from 'node:child_process';
import { createPublicKey, constants, publicEncrypt } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { examples } from '../examples/manual.js';
import { runProbe, streamJob, writeJob } from '../fixtures/probe.js';
import { job, runCommand, runDatax, tempDir } from '../support/datax.js';
import { childEnv } from '../support/launcher.js';

const ROOT = join(import.meta.dirname, '../..');
// Java's Properties.store wrote the keys, and its Cipher made the vectors.
const KEYS = join(ROOT, 'test/fixtures/encrypted/keys.properties');
const VECTORS = JSON.parse(readFileSync(join(KEYS, '../vectors.json'), 'utf8'));
const env = { DATAX_SECRET_FILE: KEYS };

const property = (name) => readFileSync(KEYS, 'utf8').match(`${name}=(.*)`)[1].replaceAll('\\', '');
const plumUnder = (version) => VECTORS.find((vector) => vector.version === version).encrypted;
const printing = (keyVersion, ...values) =>
  streamJob({ setting: { keyVersion }, reader: { column: values.map((value) => ({ '*value': value })) } });

function encrypt(plain, padding = constants.RSA_PKCS1_PADDING) {
  const der = Buffer.from(property('current.publicKey'), 'base64');
  const key = createPublicKey({ key: der, format: 'der', type: 'spki' });
  return publicEncrypt({ key, padding }, Buffer.from(plain)).toString('base64');
}

test.each(['rsa-2048', 'rsa-1024', 'des-short', 'des-long'])(
  "Java's ciphertext under %s is decrypted, and not expanded",
  async (version) => {
    const vectors = VECTORS.filter((vector) => vector.version === version);
    const content = printing(version, ...vectors.map(({ encrypted }) => encrypted));
    expect(await runDatax(content, { env, args: ['-q', '-p', '-Dday=Monday'] })).toMatchObject({
      code: 0,
      output: 'Plum-4471\t口令 ${day} $day é😀\t8 bytes!\t\n',
    });
  },
);

test('ciphertext may be wrapped or come from a variable, and wins over a plain value', async () => {
  const content = printing('rsa-2048', plumUnder('rsa-2048').replace(/.{76}/g, '$&\r\n'), '${secret}');
  content.job.content[0].reader.parameter.column[0].value = 'plain';
  const { output } = await runDatax(content, { env, args: ['-q', '-p', `-Dsecret=${encrypt('Pear')}`] });
  expect(output).toBe('Plum-4471\tPear\n');
});

test('a decrypted value is masked whatever its key', async () => {
  const { output, stderr, report } = await runProbe({
    setting: { keyVersion: 'des-short' },
    reader: { '*url': plumUnder('des-short'), faults: { read: 'fail' } },
    args: ['--loglevel', 'debug'],
    env,
  });
  expect(stderr).toContain('refused ******');
  expect(output + JSON.stringify(report)).not.toContain('Plum');
});

test('the parts of an encrypted URL are masked too', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  server.on('connection', (socket) => socket.destroy());
  onTestFinished(() => server.close());
  await once(server, 'listening');
  const address = `127.0.0.1:${server.address().port}`;
  for (const [name, url] of [
    ['postgresqlreader', `jdbc:postgresql://${address}/quince?password=Plum-4471`],
    ['sqlitereader', `jdbc:sqlite:${tempDir()}/quince.db`],
  ]) {
    const connection = [{ '*jdbcUrl': [encrypt(url)], querySql: 'select 1' }];
    const reader = { name, parameter: { '*username': encrypt('medlar'), connection } };
    const content = job({ reader, writer: { name: 'streamwriter' }, setting: { keyVersion: 'rsa-2048' } });
    const { output, stderr, report } = await runDatax(content, { env, args: ['--loglevel', 'debug'] });
    expect(stderr).toMatch(/\[CONNECT\].*\*{6}/);
    expect(output + JSON.stringify(report)).not.toMatch(/127\.0\.0\.1|quince|medlar|Plum/);
  }
});

const WRONG_KEY = /column\[0\]\.\*value cannot be decrypted with the key of version/;
const UNPADDED = Buffer.concat([Buffer.of(0, 1), Buffer.alloc(250, 255), Buffer.from('\0abc')]);

test.each([
  ['another RSA key', printing('rsa-2048', plumUnder('rsa-1024')), WRONG_KEY],
  ['wrong RSA padding', printing('rsa-2048', encrypt(UNPADDED, constants.RSA_NO_PADDING)), WRONG_KEY],
  ['another 3DES key', printing('des-long', plumUnder('des-short')), WRONG_KEY],
  ['bytes that are no text', printing('rsa-2048', encrypt([255])), WRONG_KEY],
  ['bad Base64', printing('des-long', 'Plum 4471!'), /\*value is not Base64/],
  ['an undefined variable', printing('des-long', '${secret}'), /variable that is blank or not defined/],
  ['a value that is no text', printing('des-long', true), /\*value must be encrypted text/],
  ['an unknown version', printing('v9', 'AAAA'), /keyVersion is "v9", but .* has no such version/],
  [
    'a blank key',
    printing('v1', 'AAAA'),
    /last.service.password is missing or blank/,
    'last.service.username=v1',
  ],
  [
    'a damaged key',
    printing('v1', 'AAAA'),
    /current.privateKey in .* is not an RSA private key/,
    `current.keyVersion=v1\ncurrent.privateKey=${property('current.privateKey').slice(0, 200)}`,
  ],
])('%s is named, and no key is shown', async (_, content, problem, properties) => {
  const path = join(tempDir(), 'keys');
  writeFileSync(path, properties ?? readFileSync(KEYS));
  const { code, stderr, output } = await runDatax(content, { env: { DATAX_SECRET_FILE: path } });
  expect([code, stderr]).toEqual([1, expect.stringMatching(problem)]);
  expect(stderr).toMatch(/^datax: \[CONFIG\] .*\n$/);
  expect(output).not.toMatch(/MII|passphrase|k3y|Plum/);
});

test('a missing key file is named', async () => {
  const path = join(tempDir(), 'none');
  const { stderr } = await runDatax(printing('v1', 'AAAA'), { env: { DATAX_SECRET_FILE: path } });
  expect(stderr).toContain(`${path}: there is no such file`);
});

test("the keys are in the installation's conf folder by default", () => {
  const home = tempDir();
  for (const name of ['bin', 'conf', 'dist', 'package.json'])
    cpSync(join(ROOT, name), join(home, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(home, 'node_modules'));
  cpSync(KEYS, join(home, 'conf/.secret.properties'));
  const args = ['-q', writeJob(printing('des-long', plumUnder('des-long')))];
  const options = { env: childEnv({ DATAX_SECRET_FILE: undefined }), encoding: 'utf8' };
  expect(execFileSync(join(home, 'bin/datax'), args, options)).toBe('Plum-4471\n');
});

test('a job from a URL uses the keys only with --trust-url', async () => {
  const content = JSON.stringify(printing('des-long', plumUnder('des-long')));
  const server = createServer((_, response) => response.end(content)).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const args = ['-q', `http://127.0.0.1:${server.address().port}/job`];
  expect(await runCommand(args, { env })).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(/keyVersion.*--trust-url/),
  });
  expect(await runCommand([...args, '--trust-url'], { env })).toMatchObject({
    code: 0,
    stdout: 'Plum-4471\n',
  });
});

test('a starred key without keyVersion gets a hint', async () => {
  const { report } = await runProbe({ reader: { '*login': plumUnder('des-long') }, env });
  expect(report.warnings).toEqual([
    expect.stringMatching(/\*login is ignored.*needs job.setting.keyVersion/),
  ]);
});

test("the manual's openssl commands make a key and a value that work", async () => {
  const [script] = examples('docs/jobs.md#encrypted-values', 'sh');
  const cwd = tempDir();
  const options = { cwd, env: childEnv({ PASSWORD: 'Pear 9$' }), encoding: 'utf8', stdio: 'pipe' };
  const content = printing('v1', execFileSync('sh', ['-ec', script], options));
  const { output } = await runDatax(content, {
    cwd,
    env: { DATAX_SECRET_FILE: 'secret.properties' },
    args: ['-q'],
  });
  expect(output).toBe('Pear 9$\n');
});
