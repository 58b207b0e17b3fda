import { once } from 'node:events';
import { chmodSync, copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { unpackedEnv, unpackPackages } from './apt.js';
import { cachedInstall } from './cache.js';
import { FLAVORS, PASSWORD } from './ftp-flavors.js';
import { orSkip } from './installations.js';
import { isRoot, runProgram } from './programs.js';
import { createScratchSpace } from './scratch-space.js';
import { freePort } from './start.js';

const PATIENCE_MS = 30_000;
// No server runs as root, so none needs an account or a folder of the system.
const USER = isRoot ? { username: 'nobody', uid: 65534, gid: 65534 } : userInfo();
// The two FTP servers' packages conflict, so each is unpacked by itself.
const PACKAGES = {
  proftpd: ['proftpd-core', 'proftpd-mod-crypto'],
  vsftpd: ['vsftpd'],
  openssh: ['openssh-server', 'openssh-client', 'libnss-wrapper'],
};

const install = (name) => cachedInstall(name, (folder) => unpackPackages(PACKAGES[name], folder));

/** False, after one line of advice, if the servers cannot be installed. */
export async function isFtpAvailable() {
  const installAll = () => Promise.all(Object.keys(PACKAGES).map(install));
  const subject = { title: 'FTP and SFTP', advice: "their servers are unpacked with Debian's apt-get" };
  return (await orSkip(subject, installAll)) !== undefined;
}

/**
 * Starts a throw-away server on loopback, with `settings` added to its own. It serves local paths as they are, and
 * may write in `root`. Gives the `options` to reach it, the `folder` with its keys, and `stop`.
 */
export async function startFtp(flavor, { settings = '', port, ...credentials } = {}) {
  const { server: name, program = name, args, env, config, options } = FLAVORS[flavor];
  const home = await install(name);
  const space = createScratchSpace(flavor);
  try {
    const { folder } = space;
    const { uid, gid } = USER;
    const place = { ...USER, home, folder, port: port ?? (await freePort()), root: join(folder, 'files') };
    place.group = (await runProgram('id', ['-gn', USER.username])).trim();
    mkdirSync(place.root);
    await makeCredentials(place, options(place).protocol, credentials);
    writeFileSync(join(folder, 'config'), `${settings}\n${config(place)}\n`.replace(/^ +/gm, ''));
    await runProgram('chown', ['-R', `${uid}:${gid}`, folder]);
    const variables = { ...unpackedEnv(home), ...env?.(place) };
    const server = space.start(join(home, 'usr/sbin', program), args(place), variables, { uid, gid });
    await untilListening(place.port, server);
    return {
      ...place,
      options: { host: '127.0.0.1', port: place.port, ...options(place) },
      log: server.log,
      stop: () => space.remove(),
    };
  } catch (error) {
    await space.remove();
    throw error;
  }
}

async function makeCredentials(place, protocol, { certifiedName = 'IP:127.0.0.1', hasOwnHostKey = false }) {
  const { folder, root, uid, gid } = place;
  const run = (program, ...args) => runProgram(program, args, { cwd: folder });
  const hash = (await run('openssl', 'passwd', '-1', PASSWORD)).trim();
  writeFileSync(join(folder, 'users'), `datax:${hash}:${uid}:${gid}::${root}:/bin/sh\n`, { mode: 0o600 });
  if (protocol === 'ftps') {
    const request = 'req -x509 -newkey rsa:2048 -nodes -keyout tls.key -out tls.crt -days 2 -subj /CN=test';
    await run('openssl', ...request.split(' '), '-addext', `subjectAltName=${certifiedName}`);
  }
  if (protocol !== 'sftp') return;
  const keygen = join(await install('openssh'), 'usr/bin/ssh-keygen');
  const makeHostKey = async (cwd) => {
    mkdirSync(cwd, { recursive: true });
    await runProgram(keygen, ['-t', 'ecdsa', '-m', 'PEM', '-N', '', '-f', 'host'], { cwd });
    chmodSync(join(cwd, 'host'), 0o644);
  };
  // Jobs remember a host key by its port, and a later server may get the same port. So all servers share one key.
  if (hasOwnHostKey) await makeHostKey(folder);
  else {
    const shared = await cachedInstall('sftp-host-key', makeHostKey);
    for (const name of ['host', 'host.pub']) copyFileSync(join(shared, name), join(folder, name));
  }
  chmodSync(join(folder, 'host'), 0o600);
  await run(keygen, '-t', 'ed25519', '-N', '', '-f', 'user');
  await run(keygen, '-t', 'ecdsa', '-N', PASSWORD, '-a', '1', '-f', 'locked');
  const keys = ['user.pub', 'locked.pub'].map((name) => readFileSync(join(folder, name), 'utf8'));
  writeFileSync(join(folder, 'authorized'), keys.join(''));
}

async function untilListening(port, server) {
  let hasExited = false;
  server.exited.then(() => (hasExited = true));
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(50)) {
    const socket = connect(port, '127.0.0.1');
    try {
      return await once(socket, 'connect');
    } catch (error) {
      if (hasExited || Date.now() > deadline)
        throw new Error(`The server did not start:\n${server.log()}`, { cause: error });
    } finally {
      socket.destroy();
    }
  }
}
