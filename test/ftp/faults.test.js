import { randomBytes } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readFile, writeFile } from '../storage/conformance.js';
import { startProxy } from '../support/proxy.js';
import { isFtpAvailable } from '../support/servers/ftp.js';
import { cutting, startFtpProxy } from './ftp-proxy.js';
import { folderWith, openStorage, ownServer, useServer } from './helpers.js';

const MB = 1 << 20;
const bytes = randomBytes(24 * MB + 5);
const isAvailable = await isFtpAvailable();
const offsetsIn = (commands) =>
  commands.filter((line) => line.startsWith('REST')).map((line) => +line.slice(5));
const once = (pattern, verdict) => (line) =>
  pattern?.test(line) ? ((pattern = undefined), verdict) : undefined;

describe.runIf(isAvailable).each(['vsftpd', 'proftpd'])('FTP with %s', (flavor) => {
  const server = useServer(flavor);
  async function through(faults, files, options) {
    const { port, commands } = await startFtpProxy(server, faults);
    const logged = [];
    const storage = openStorage(server, { port, ...options }, logged);
    return { storage, commands, logged, folder: folderWith(server, files) };
  }

  test('a cut download goes on from its offset', async () => {
    const { storage, folder, commands } = await through(
      { onData: cutting('RETR', 15 * MB, 20 * MB) },
      { a: bytes },
    );
    expect((await readFile(storage, `${folder}/a`)).equals(bytes)).toBe(true);
    // What still lay in buffers at the cut is lost.
    expect(offsetsIn(commands).map((offset) => offset > MB)).toEqual([true, true]);
  });

  test('a lock that is replaced at the moment of reading is read again', async () => {
    const steps = [];
    const onCommand = (line) => void (steps[0]?.at.test(line) && steps.shift().act());
    const { storage, folder } = await through({ onCommand }, { lock: 'old' });
    steps.push(
      { at: /^RETR/, act: () => unlinkSync(`${folder}/lock`) },
      { at: /./, act: () => writeFileSync(`${folder}/lock`, 'new') },
    );
    expect(await storage.readText(`${folder}/lock`)).toBe('new');
  });

  test('a reply that comes in two packets is read whole', async () => {
    const { storage, folder, logged } = await through({ splitsReplies: true }, { a: 'x'.repeat(12345) });
    expect(await storage.stat(`${folder}/a`)).toMatchObject({ size: 12345 });
    expect(await storage.realPath(folder)).toContain(basename(folder));
    expect(await readFile(storage, `${folder}/a`)).toHaveLength(12345);
    expect(logged).toEqual([]);
  });

  test('small files are read with one login', async () => {
    const { storage, folder, commands } = await through({}, { a: 'abc' });
    for (let round = 0; round < 10; round++)
      expect(String(await readFile(storage, `${folder}/a`))).toBe('abc');
    expect(commands.filter((line) => line.startsWith('USER'))).toHaveLength(1);
  });

  test('a download that is always cut fails by name', async () => {
    const onData = () => ({ last: Buffer.from('a') });
    const { storage, folder } = await through({ onData }, { 'a.csv': 'abc' });
    await expect(readFile(storage, `${folder}/a.csv`)).rejects.toThrow(/a\.csv ended at byte 1 of 3/);
    await expect(storage.readText(`${folder}/a.csv`)).rejects.toThrow(/a\.csv: only 1 of its 3 bytes came/);
  });

  test('a file that is replaced between two attempts is not spliced', async () => {
    const onCommand = (line) =>
      void (line.startsWith('REST') && writeFileSync(`${folder}/a`, Buffer.alloc(2 * MB)));
    const { storage, folder } = await through(
      { onData: cutting('RETR', MB), onCommand },
      { a: bytes.subarray(-2 * MB) },
    );
    await expect(readFile(storage, `${folder}/a`)).rejects.toThrow('was replaced while it was read');
  });

  test('a cut upload goes on from the end of what arrived', async () => {
    const { storage, folder, commands } = await through({ onData: cutting('STOR', 20 * MB + 7) });
    await writeFile(storage, `${folder}/a`, bytes);
    expect(readFileSync(`${folder}/a`).equals(bytes)).toBe(true);
    // The cut also takes what was still in the sockets' buffers.
    expect(offsetsIn(commands).map((offset) => offset > 10 * MB && offset <= 20 * MB + 7)).toEqual([true]);
  });

  test('an upload that the server calls complete, though its end is missing, is sent again', async () => {
    const { storage, folder, logged } = await through({ onData: cutting('STOR', 2) });
    await writeFile(storage, `${folder}/a`, 'abcde');
    expect(readFileSync(`${folder}/a`, 'utf8')).toBe('abcde');
    expect(logged).toEqual([expect.stringContaining('the server has 2 of its 5 bytes')]);
  });

  test.each(['rename', 'renameExclusively'])(
    '%s knows that it worked, though the reply was lost',
    async (method) => {
      const { storage, folder, logged } = await through({ onCommand: once(/^RNTO/, 'lose') }, { a: 'one' });
      expect(await storage[method](`${folder}/a`, `${folder}/b`)).toBe(true);
      expect([readdirSync(folder), logged.length]).toEqual([['b'], 1]);
    },
  );

  test('a cut listing is asked for again', async () => {
    const onData = cutting(flavor === 'vsftpd' ? 'LIST' : 'MLSD', 150);
    const { storage, folder, logged } = await through({ onData }, { a: '', b: '', '.c': '' });
    expect([(await storage.names(folder)).sort(), logged.length]).toEqual([['.c', 'a', 'b'], 1]);
  });

  test('a listed name cannot lead out of its folder, and a line of no known form is an error', async () => {
    let rewrite = (text) => text.replace('bait', '../outside');
    const onData = (data) => Buffer.from(rewrite(String(data)));
    const { storage, folder } = await through({ onData }, { 'in/bait': '', 'in/a': '', outside: '' });
    await expect(storage.list(`${folder}/in`)).rejects.toThrow('the impossible name "../outside"');
    await expect(storage.remove(`${folder}/in`)).rejects.toThrow('cannot remove');
    expect(existsSync(`${folder}/outside`)).toBe(true);
    rewrite = (text) => `${text}what is this\r\n`;
    await expect(storage.list(folder)).rejects.toThrow('a line of an unknown form: what is this');
  });

  test('a line break in a name sends no command', async () => {
    const { storage, folder, commands } = await through({}, { kept: 'x', 'a\nDELE kept': 'y' });
    const listed = (await storage.list(folder)).map(({ path }) => path).sort();
    expect(listed).toEqual([`${folder}/a\nDELE kept`, `${folder}/kept`]);
    const odd = `${folder}/a\r\nDELE ${folder}/kept`;
    for (const attempt of [
      () => readFile(storage, listed[0], 0, 1),
      () => writeFile(storage, odd, 'x'),
      () => storage.rename(`${folder}/kept`, odd),
      ...['stat', 'list', 'makeFolder', 'remove', 'readText'].map((method) => () => storage[method](odd)),
    ])
      await expect(attempt()).rejects.toThrow('FTP cannot name a file with a line break');
    expect(commands.filter((line) => line.includes('DELE'))).toEqual([]);
    expect(() => openStorage(server, { password: 'a\r\nDELE kept' })).toThrow('line break');
  });
});

test.runIf(isAvailable)('a server that will not continue an upload fails it, in its own words', async () => {
  const server = await ownServer('proftpd', {
    settings: '<Directory />\nAllowStoreRestart off\n</Directory>',
  });
  const { port } = await startFtpProxy(server, { onData: cutting('STOR', 20 * MB) });
  const writing = writeFile(openStorage(server, { port }), `${server.root}/a`, bytes);
  await expect(writing).rejects.toThrow(/cannot write .*\/a: .*Restart not permitted/);
});

describe.runIf(isAvailable).each(['openssh', 'proftpd-sftp'])('SFTP with %s', (flavor) => {
  const server = useServer(flavor);

  test.each(['drop', 'stall'])('transfers go on from their offsets after a %s', async (fault) => {
    const proxy = await startProxy(server);
    const logged = [];
    const storage = openStorage(server, { port: proxy.port, timeout: 3000 }, logged);
    const path = `${folderWith(server)}/a`;
    const sent = bytes.subarray(0, 12 * MB);
    for (const [direction, transfer] of [
      ['toServer', () => writeFile(storage, path, sent).then(() => readFileSync(path))],
      ['toClient', () => readFile(storage, path)],
    ]) {
      proxy[fault]({ afterBytes: 8 * MB, direction, ...(fault === 'stall' && { existingOnly: true }) });
      // Starting over would come to this many bytes.
      const isBelow = startCounting(proxy, direction, 18 * MB);
      expect((await transfer()).equals(sent)).toBe(true);
      expect(isBelow()).toBe(true);
    }
    expect(logged.join('\n')).toMatch(/Trying again: cannot write[^]*Trying again: cannot read/);
  });

  test('a name with a line break is only a name', async () => {
    const storage = openStorage(server);
    const [{ path }] = await storage.list(folderWith(server, { 'a\r\nrm b': 'x' }));
    expect([basename(path), await storage.readText(path)]).toEqual(['a\r\nrm b', 'x']);
  });
});

/** Returns a function that tells whether fewer bytes than that have passed since. */
function startCounting(proxy, direction, afterBytes) {
  let isBelow = true;
  proxy.drop({ afterBytes, direction }).then(() => (isBelow = false));
  return () => isBelow;
}

test.runIf(isAvailable)('an FTPS download goes on after its control connection is lost', async () => {
  const server = await ownServer('vsftpd-implicit-tls');
  const proxy = await startProxy(server);
  const logged = [];
  const storage = openStorage(server, { port: proxy.port }, logged);
  const chunks = [];
  for await (const chunk of storage.read(`${folderWith(server, { a: bytes })}/a`, 0, bytes.length))
    if (chunks.push(Buffer.from(chunk)) === 2) await proxy.drop();
  expect([Buffer.concat(chunks).equals(bytes), logged.length]).toEqual([true, 1]);
});

describe.runIf(isAvailable).each(['vsftpd', 'proftpd', 'openssh', 'proftpd-sftp'])(
  'files on %s',
  (flavor) => {
    const server = useServer(flavor);

    test('links are followed, but not in a circle, and not by a removal', async () => {
      const folder = folderWith(server, { 'in/': '', 'other/a': 'abcdefghijkl' });
      const links = { file: '../other/a', folder: '../other', dead: 'nowhere', up: '..' };
      for (const [name, target] of Object.entries(links)) symlinkSync(target, `${folder}/in/${name}`);
      const storage = openStorage(server);
      const listed = (await storage.list(`${folder}/in`)).sort((a, b) => (a.path < b.path ? -1 : 1));
      // Over FTP, ProFTPD does not list a link that leads nowhere.
      const dead = { path: `${folder}/in/dead`, kind: 'other', problem: 'is a link that leads nowhere' };
      expect(listed).toMatchObject([
        ...(flavor === 'proftpd' ? [] : [dead]),
        { path: `${folder}/in/file`, kind: 'file', size: 12, isLink: true },
        { path: `${folder}/in/folder`, kind: 'folder', isLink: true },
      ]);
      unlinkSync(`${folder}/in/dead`);
      await storage.remove(`${folder}/in`);
      expect([readdirSync(folder), readdirSync(`${folder}/other`)]).toEqual([['other'], ['a']]);
    });

    test('a folder that may not be read does not pass for an empty one', async () => {
      const folder = folderWith(server, { a: 'x' });
      chmodSync(folder, 0o311);
      const listing = openStorage(server).list(folder);
      await expect(listing.finally(() => chmodSync(folder, 0o777))).rejects.toThrow(/denied|failed to open/);
    });

    test('a rename that is refused leaves the file that it would have replaced', async () => {
      const folder = folderWith(server, { 'fixed/new': 'new', old: 'old' });
      chmodSync(`${folder}/fixed`, 0o555);
      const renaming = openStorage(server).rename(`${folder}/fixed/new`, `${folder}/old`);
      await expect(renaming.finally(() => chmodSync(`${folder}/fixed`, 0o777))).rejects.toThrow(
        'cannot rename',
      );
      expect([readdirSync(folder), readFileSync(`${folder}/old`, 'utf8')]).toEqual([['fixed', 'old'], 'old']);
    });

    test('of two clients on this machine, one gets a name', async () => {
      const folder = folderWith(server, { 0: '0', 1: '1' });
      const clients = [openStorage(server), openStorage(server)];
      await Promise.all(clients.map((storage) => storage.stat(folder)));
      const won = await Promise.all(
        clients.map((each, n) => each.renameExclusively(`${folder}/${n}`, `${folder}/next`)),
      );
      expect(won).toEqual(['0', '1'].map((name) => name === readFileSync(`${folder}/next`, 'utf8')));
    });
  },
);
