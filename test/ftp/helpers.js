import { randomBytes } from 'node:crypto';
import { chmodSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { FtpDriver } from '../../plugins/ftp/driver.js';
import { completeStorage } from '../../src/storage/complete.js';
import { driverContext } from '../storage/conformance.js';
import { startFtp } from '../support/servers/ftp.js';

/** An object that is the running server during the current suite's tests. */
export function useServer(flavor, options) {
  const server = {};
  beforeAll(async () => void Object.assign(server, await startFtp(flavor, options)));
  afterAll(() => server.stop?.());
  return server;
}

/** A server for the current test alone. */
export async function ownServer(flavor, options) {
  const server = await startFtp(flavor, options);
  onTestFinished(server.stop);
  return server;
}

export function openStorage(server, options = {}, logged = []) {
  const context = { ...driverContext(logged), waitsMs: [10, 50, 200] };
  const driver = new FtpDriver({ timeout: 30_000, ...server.options, ...options }, context);
  onTestFinished(() => driver.destroy());
  return completeStorage('ftp', 'ftp://server', driver);
}

/** A new folder that the server may change, with these files. A name that ends in / is a folder. */
export function folderWith(server, files = {}) {
  const folder = join(server.root, randomBytes(6).toString('hex'));
  for (const [name, content] of Object.entries({ './': '', ...files })) {
    const path = join(folder, name);
    const parent = name.endsWith('/') ? path : dirname(path);
    mkdirSync(parent, { recursive: true });
    chmodSync(parent, 0o777);
    if (!name.endsWith('/')) writeFileSync(path, content);
  }
  return folder;
}

/** The sorted lines of the files that a consumer would see. */
export function linesIn(folder) {
  const names = readdirSync(folder).filter((name) => !name.startsWith('.'));
  return names.flatMap((name) => readFileSync(join(folder, name), 'utf8').split('\n').slice(0, -1)).sort();
}

export const ftpReader = (server, parameter) => ({
  name: 'ftpreader',
  parameter: { ...server.options, ...parameter },
});

export const ftpWriter = (server, parameter) => ({
  name: 'ftpwriter',
  parameter: { ...server.options, fileName: 'out', writeMode: 'truncate', ...parameter },
});

export const localWriter = (path, parameter) => ({
  name: 'txtfilewriter',
  parameter: { path, fileName: 'out', writeMode: 'append', ...parameter },
});

/** The URL of a path under `key`, and the login, for the plugins that take any storage. */
export function urlOptions(server, key, path) {
  const { protocol, host, port, ...storageOptions } = server.options;
  return { [key]: `${protocol}://${host}:${port}${path}`, storageOptions };
}
