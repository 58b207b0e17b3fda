import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { expectExit } from '../checkpoint/helpers.js';
import { job, runDatax, tempDir } from '../support/datax.js';
import { PASSWORD } from '../support/servers/ftp-flavors.js';
import { isFtpAvailable } from '../support/servers/ftp.js';
import { folderWith, ftpReader, openStorage, ownServer, useServer } from './helpers.js';

const isAvailable = await isFtpAvailable();
const logIn = async (server, options) => (await openStorage(server, options).stat(server.root)).kind;

function fingerprintOf({ home, folder }) {
  const listed = execFileSync(join(home, 'usr/bin/ssh-keygen'), ['-l', '-f', `${folder}/host.pub`]);
  return String(listed).split(' ')[1];
}

describe.runIf(isAvailable)('SFTP', () => {
  const server = useServer('openssh');

  test('logs in with a password, a key, or a key with a passphrase', async () => {
    for (const options of [
      { keyPath: '', password: PASSWORD },
      {},
      { keyPath: `${server.folder}/locked`, keyPass: PASSWORD },
    ])
      expect(await logIn(server, options)).toBe('folder');
  });

  test.each([
    [() => ({ keyPath: '', password: 'wrong' }), 'the login was refused'],
    [() => ({ keyPath: `${server.folder}/host` }), 'the login was refused'],
    [() => ({ keyPath: `${server.folder}/locked`, keyPass: 'wrong' }), 'Check keyPath and keyPass'],
    [() => ({ keyPath: `${server.folder}/user.pub` }), 'it is a public key'],
    [() => ({ keyPath: `${server.folder}/missing` }), 'cannot read keyPath'],
    [() => ({ keyPath: '' }), 'needs a password or a keyPath'],
    [() => ({ protocol: 'ftp' }), 'keyPath is for the protocol sftp'],
  ])('names what is wrong with a login (%#)', async (options, message) => {
    await expect(logIn(server, options())).rejects.toMatchObject({
      message: expect.stringContaining(message),
      transient: false,
    });
  });

  test('takes only a host key that hostKey names', async () => {
    const other = `SHA256:${'A'.repeat(43)}`;
    expect(await logIn(server, { hostKey: [other, fingerprintOf(server)] })).toBe('folder');
    await expect(logIn(server, { hostKey: [other] })).rejects.toThrow(
      `is ${fingerprintOf(server)}, not ${other}`,
    );
  });

  test('remembers the first host key, and sends no login to a server with another', async () => {
    const env = { DATAX_STATE_DIR: tempDir() };
    const run = (from) => {
      const reader = ftpReader(from, {
        path: folderWith(from, { a: '1\n' }),
        keyPath: '',
        password: PASSWORD,
      });
      return runDatax(job({ reader, writer: { name: 'streamwriter', parameter: {} } }), { env });
    };
    const first = await ownServer('openssh');
    const fingerprint = fingerprintOf(first);
    expect((await run(first)).output).toContain(`trusted from now on: ${fingerprint}`);
    expect((await run(first)).output).not.toContain('trusted from now on');
    await first.stop();

    const second = await ownServer('openssh', { port: first.port, hasOwnHostKey: true });
    const refused = await run(second);
    expect(refused.report.error).toMatchObject({
      code: 'CONNECT',
      message: expect.stringContaining(`not ${fingerprint}`),
    });
    expect(second.log()).not.toMatch(/datax/);
    const [, record] = /remove (\S+)$/.exec(refused.report.error.message);
    writeFileSync(record, '');
    expect((await run(second)).output).toContain('damaged');
    rmSync(record);
    expectExit(await run(second));
  });
});

describe.runIf(isAvailable)('FTP and FTPS', () => {
  const plain = useServer('proftpd');
  const secure = useServer('proftpd-tls');
  const misnamed = useServer('proftpd-tls', { certifiedName: 'DNS:other.test' });

  test.each([
    ['a wrong password', plain, { password: 'wrong' }, '530 Login incorrect. Check username and password'],
    [
      'a certificate that nobody vouches for',
      secure,
      { caFile: undefined },
      /self.signed certificate.*caFile/,
    ],
    ["another host's certificate", misnamed, {}, /does not match certificate/],
    ['a server without TLS', plain, { protocol: 'ftps' }, /AUTH not understood.*protocol ftps/],
    ['a server that wants TLS', secure, { protocol: 'ftp', caFile: undefined }, /TLS required/],
    ['the wrong kind of TLS', secure, { implicitTls: true }, 'Check port and implicitTls'],
  ])('refuse %s at once', async (_, server, options, message) => {
    const error = await logIn(server, options).catch((thrown) => thrown);
    expect(error).toMatchObject({
      code: 'CONNECT',
      transient: false,
      message: expect.stringMatching(message),
    });
  });
});

test.each(['ftp', 'sftp'])('%s gives up on a server that says nothing', async (protocol) => {
  const silent = createServer((socket) => socket.on('error', () => {}).resume());
  await once(silent.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void silent.close());
  const options = {
    protocol,
    host: '127.0.0.1',
    port: silent.address().port,
    username: 'a',
    password: 'b',
    timeout: 50,
  };
  await expect(logIn({ options, root: '/' })).rejects.toThrow(/cannot connect to .*(Timeout|within 50 ms)/);
});
