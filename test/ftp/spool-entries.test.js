import { appendFileSync, chmodSync, chownSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { expectExit, expectRefused, rows, spoolJob, sqliteTarget } from '../checkpoint/helpers.js';
import { runDatax } from '../support/datax.js';
import { isFtpAvailable } from '../support/servers/ftp.js';
import { folderWith, ownServer, urlOptions, useServer } from './helpers.js';

describe.runIf(await isFtpAvailable()).each(['vsftpd', 'openssh'])('a spool on %s', (flavor) => {
  const server = useServer(flavor);

  async function spoolWith(files) {
    const [folder, target] = [folderWith(server, files), await sqliteTarget()];
    const load = () => runDatax(spoolJob(undefined, target.writer(), urlOptions(server, 'spoolDir', folder)));
    return { folder, target, load };
  }

  test('fails when an upload has gone on after its file was retired', async () => {
    const { folder, target, load } = await spoolWith({ 'a.csv': rows(0, 2) });
    expectExit(await load());
    appendFileSync(`${folder}/a.csv.COMPLETED`, rows(2, 3));
    expectRefused(await load(), /a\.csv: the file changed after it had been read/);
    await target.expectAll(2);
  });

  test('loads a file whose name is not UTF-8, or fails after loading the others', async () => {
    const { folder, target, load } = await spoolWith({ 'a.csv': rows(0, 1) });
    writeFileSync(Buffer.from(`${folder}/caf\xe9.csv`, 'latin1'), rows(1, 2));
    const { code, stderr } = await load();
    const isSftp = flavor === 'openssh';
    expect([code, stderr.includes('its name is not UTF-8')]).toEqual([isSftp ? 1 : 0, isSftp]);
    await target.expectAll(isSftp ? 1 : 2);
  });
});

test.runIf(await isFtpAvailable()).each([
  ['proftpd', true],
  ['openssh', true],
  ['vsftpd', false],
])('a private bad file on %s shows its reason to nobody else', async (flavor, setsModes) => {
  const [server, target] = [await ownServer(flavor), await sqliteTarget()];
  const folder = folderWith(server, { 'a.csv': '1,"open\n', 'b.csv': rows(0, 2) });
  chownSync(`${folder}/a.csv`, server.uid, server.gid);
  chmodSync(`${folder}/a.csv`, 0o600);
  expectExit(await runDatax(spoolJob(undefined, target.writer(), urlOptions(server, 'spoolDir', folder))), 1);
  await target.expectAll(2);
  const note = `${folder}/.bad/a.csv.reason.txt`;
  expect(readFileSync(note, 'utf8')).toContain(setsModes ? 'line 1' : 'in the log');
  expect(statSync(note).mode & 0o777).toBe(setsModes ? 0o600 : 0o644);
});
