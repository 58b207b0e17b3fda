import { randomBytes } from 'node:crypto';
import { describe, inject, onTestFinished } from 'vitest';
import { connectAsRoot } from './connection.js';
import { serverEndpoint } from './jobs.js';
import { ACCOUNT } from './servers/account.js';
import { FLAVORS } from './servers/installations.js';

/** Declares the same suite for each flavor of server; it is skipped where that server is unavailable. */
export function describeEachServer(title, defineTests) {
  const running = inject('servers');
  if (!running) throw new Error('No servers run for test/unit: move this test out of that folder.');

  for (const flavor of ['mariadb', 'mysql']) {
    const server = { flavor, ...ACCOUNT, ...running[flavor], database: () => createDatabase(server) };
    const suite = running[flavor] ? describe : describe.skip;
    suite(`${title} (${FLAVORS[flavor].title})`, () => defineTests(server));
  }
}

/** A fresh database on `server`, dropped when the current test finishes. */
export async function createDatabase(server) {
  const name = `test_${randomBytes(6).toString('hex')}`;
  const admin = await connectAsRoot(server.port);
  onTestFinished(() => dropDatabase(admin, name).finally(admin.close));
  await admin.run(`create database ${name} character set utf8mb4`);

  async function connect() {
    const connection = await connectAsRoot(server.port, name);
    onTestFinished(connection.close);
    return connection;
  }

  const { query, run } = await connect();
  return { name, query, run, connect, ...serverEndpoint(server, name) };
}

async function dropDatabase(admin, name) {
  // A killed or stalled job can leave a session whose locks would block the drop.
  for (const [id] of await admin.query('select id from information_schema.processlist where db = ?', [
    name,
  ])) {
    await admin.run(`kill ${id}`).catch((error) => {
      if (error.code !== 'ER_NO_SUCH_THREAD') throw error;
    });
  }
  await admin.run('set foreign_key_checks = 0', `drop database if exists ${name}`);
}
