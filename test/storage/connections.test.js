import { describe, expect, test } from 'vitest';
import { expectExit } from '../checkpoint/helpers.js';
import { examples, parsed } from '../examples/manual.js';
import { constants, printedBy, PRINTER } from '../examples/running.js';
import { folderWith, linesIn, useServer } from '../ftp/helpers.js';
import { describeHdfs } from '../hdfs/helpers.js';
import { configWith, named } from '../support/config.js';
import { runCommand, tempDir } from '../support/datax.js';
import { isFtpAvailable } from '../support/servers/ftp.js';
import { isS3Available } from '../support/servers/s3.js';
import { prefixWith, useS3 } from './s3-support.js';

const FILE = { fileName: 'out', writeMode: 'append' };

/** Writes into the connection's folder `in` with the storage's own writer and txtfilewriter, and reads that in every way. */
async function expectEachPluginToWork(env, name, system, { read, write }) {
  const run = (reader, writer) => printedBy({ reader, writer }, { env });
  await run(constants('a'), named(`${system}writer`, name, write));
  await run(constants('b'), named('txtfilewriter', name, { path: '/in', ...FILE }));
  for (const reader of [
    named(`${system}reader`, name, read),
    named('txtfilereader', name, { path: 'in/*' }),
    named('txtfilereader', name),
  ])
    expect([...(await run(reader, PRINTER))].sort().join('')).toBe('\n\nab');
  const copy = [
    'copy',
    `@${name}/in/`,
    'out.csv',
    '--from-format',
    'csv',
    '--set',
    'reader.skipHeader=false',
  ];
  expectExit(await runCommand(copy, { env, cwd: tempDir() }));
  const spool = named('spooldirreader', name, { spoolDir: 'in', minFileAgeSec: 0 });
  expect([...(await run(spool, PRINTER))].sort().join('')).toBe('\n\nab');
}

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

describeHdfs('a named connection to HDFS', (hdfs) => {
  test('serves each plugin', async () => {
    const folder = await hdfs.folderWith();
    const env = configWith({
      hive: { url: `hdfs://test${folder}`, hadoopConfig: hdfs.hadoopConfig, fileType: 'text' },
    });
    const write = { path: 'in', createPath: true, ...FILE };
    await expectEachPluginToWork(env, 'hive', 'hdfs', { read: { path: 'in' }, write });
    expect(await hdfs.visibleIn(`${folder}/in`)).toHaveLength(2);
  });
});
