import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith, ownServer } from '../ftp/helpers.js';
import { isFtpAvailable } from '../support/servers/ftp.js';
import { examples, parsed } from './manual.js';
import { impatient, PRINTER, printedBy, terminal } from './running.js';

describe.skipIf(!(await isFtpAvailable()))('the examples with SFTP', () => {
  const [withPassword, withKey] = examples('docs/ftp.md', 'json json');

  test('ftpreader', async () => {
    const server = await ownServer('proftpd-sftp');
    const { host, port, username, password } = server.options;
    const folder = folderWith(server, { 'a.csv': '7,x\n', 'b.txt': '8,y\n' });
    const content = parsed(withPassword, {
      'files.example.com': host,
      shop: username,
      '/out/orders': folder,
    });
    content.job.content[0].reader.parameter.port = port;
    expect(await printedBy(content, { env: { FTP_PASSWORD: password } })).toBe('7\tx\n');
  });

  test('datax copy', async () => {
    const server = await ownServer('proftpd-sftp');
    const { host, port, username, password } = server.options;
    const url = `sftp://${username}@${host}:${port}${folderWith(server, { 'a@1.csv': 'id,note\n7,x\n' })}`;
    const env = { DATAX_SOURCE_PASSWORD: password, DATAX_TARGET_PASSWORD: password };
    const script = `datax copy ${url}/a@1.csv ${url}/b.jsonl >&2 && datax copy ${url}/b.jsonl -`;
    expect(await terminal().run(script, env)).toBe('id,note\n7,x\n');
  });

  test('a spool', async () => {
    const server = await ownServer('openssh');
    const { host, port, username } = server.options;
    const parameter = parsed(withKey, {
      'files.example.com/out/orders': `${host}:${port}${folderWith(server, { 'a.csv': '7,x\n' })}`,
      '"shop"': `"${username}"`,
      '/etc/datax/id_ed25519': join(server.folder, 'user'),
    });
    const reader = impatient({ name: 'spooldirreader', parameter });
    expect(await printedBy({ reader, writer: PRINTER })).toBe('7\tx\n');
  });
});
