import { describe, expect, test } from 'vitest';
import { examples, parsed } from '../examples/manual.js';
import { folderWith, linesIn, useServer } from '../ftp/helpers.js';
import { configWith } from '../support/config.js';
import { isFtpAvailable } from '../support/servers/ftp.js';
import { isS3Available } from '../support/servers/s3.js';
import { expectEachPluginToWork, FILE } from './named-connection.js';
import { prefixWith, useS3 } from './s3-support.js';

describe.runIf(await isS3Available())('a named connection to S3', () => {
  const s3 = useS3();

  test("the manual's serves each plugin", async () => {
    const [text] = examples('docs/connections.md#defining-a-connection', 'json');
    const prefix = await prefixWith(s3);
    const { endpoint, accessId, accessKey } = s3.options;
    const connections = parsed(text, {
      'shop/exports': `${s3.bucket}/${prefix}`,
      'https://s3.eu-west-1.amazonaws.com': endpoint,
    });
    const env = { ...configWith(connections), LAKE_ID: accessId, LAKE_KEY: accessKey };
    await expectEachPluginToWork(env, 'lake', 's3', {
      read: { object: 'in/' },
      write: { object: 'in/out.csv' },
    });
    expect(await s3.keys(`${prefix}/in/out`)).toHaveLength(2);
  });
});

describe.runIf(await isFtpAvailable())('a named connection to SFTP', () => {
  const server = useServer('openssh');

  test('serves each plugin', async () => {
    const folder = folderWith(server, { 'in/': '' });
    const { protocol, host, port, username, ...options } = server.options;
    const env = configWith({
      inbox: { url: `${protocol}://${username}@${host}:${port}${folder}`, ...options },
    });
    await expectEachPluginToWork(env, 'inbox', 'ftp', {
      read: { path: 'in' },
      write: { path: 'in', ...FILE },
    });
    expect(linesIn(`${folder}/in`)).toEqual(['a', 'b']);
  });
});
