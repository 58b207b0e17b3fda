// One cluster serves all of these, for it takes long to start. Some disturb it, so they run in turn.

import { describe, expect, test } from 'vitest';
import { testHdfsExamples } from '../examples/hdfs.js';
import { describeStorage } from '../storage/conformance.js';
import { expectEachPluginToWork, FILE } from '../storage/named-connection.js';
import { configWith } from '../support/config.js';
import { testFaults } from './faults.js';
import { describeHdfs, openHdfs } from './helpers.js';
import { testPlugins } from './plugins.js';
import { testSpool } from './spool.js';

describeHdfs('HDFS', (hdfs) => {
  for (const server of ['rpc', 'webhdfs', 'httpfs'])
    describeStorage(server, () => ({ storage: openHdfs(hdfs[server]), root: '/conformance' }));
  describe('plugins', () => testPlugins(hdfs));

  test('a named connection serves each plugin', async () => {
    const folder = await hdfs.folderWith();
    const env = configWith({
      hive: { url: `hdfs://test${folder}`, hadoopConfig: hdfs.hadoopConfig, fileType: 'text' },
    });
    const write = { path: 'in', createPath: true, ...FILE };
    await expectEachPluginToWork(env, 'hive', 'hdfs', { read: { path: 'in' }, write });
    expect(await hdfs.visibleIn(`${folder}/in`)).toHaveLength(2);
  });

  describe('examples', () => testHdfsExamples(hdfs));
  describe('a spool delivers each row once', () => testSpool(hdfs));
  describe('under faults', () => testFaults(hdfs));
});
