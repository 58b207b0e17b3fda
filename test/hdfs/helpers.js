import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, describe } from 'vitest';
import { HdfsDriver } from '../../plugins/hdfs/driver.ts';
import { completeStorage } from '../../src/storage/complete.ts';
import { driverContext, readFile, writeFile } from '../storage/conformance.js';
import { job, runDatax } from '../support/datax.js';
import { HADOOP, hadoopClasspath } from '../support/servers/hadoop-jars.js';
import { startHdfs } from '../support/servers/hdfs.js';
import { orSkip } from '../support/servers/installations.js';

export const classpath = await orSkip(HADOOP, hadoopClasspath);

export function openHdfs(address, options, logged, waitsMs) {
  const driver = new HdfsDriver(
    address,
    { haveKerberos: false, timeoutSec: 30, ...options },
    { ...driverContext(logged), waitsMs },
  );
  return { ...completeStorage('hdfs', address, driver), destroy: () => driver.destroy() };
}

/** Declares a suite with a cluster. The object that it gets is filled in before the first test. */
export function describeHdfs(title, defineTests) {
  describe.skipIf(!classpath)(title, () => {
    const hdfs = {
      /** A new folder with these files. */
      async folderWith(files = {}) {
        const folder = `/${randomBytes(6).toString('hex')}`;
        await hdfs.storage.makeFolder(folder);
        for (const [name, content] of Object.entries(files))
          await writeFile(hdfs.storage, `${folder}/${name}`, Buffer.from(content));
        return folder;
      },
      visibleIn: async (folder) => (await hdfs.storage.names(folder)).filter((name) => !name.startsWith('.')),
      async contentsOf(folder) {
        const names = await hdfs.visibleIn(folder);
        return Promise.all(names.map((name) => readFile(hdfs.storage, `${folder}/${name}`)));
      },
    };
    beforeAll(async () => {
      Object.assign(hdfs, await startHdfs(classpath));
      hdfs.storage = openHdfs('hdfs://test', { hadoopConfig: hdfs.hadoopConfig });
    });
    afterAll(async () => {
      await hdfs.storage?.destroy();
      await hdfs.stop?.();
    });
    defineTests(hdfs);
  });
}

const endpoint =
  (name, defaults) =>
  ({ hadoopConfig }, path, parameter) => ({
    name,
    parameter: { defaultFS: 'hdfs://test', hadoopConfig, path, fileType: 'text', ...defaults, ...parameter },
  });

export const hdfsReader = endpoint('hdfsreader');
export const hdfsWriter = endpoint('hdfswriter', { fileName: 'part', writeMode: 'append' });

/** Reads to stdout. `printed` is the rows, with tabs between the values. */
export async function printFrom(reader, options) {
  const result = await runDatax(job({ reader, writer: { name: 'streamwriter' } }), {
    args: ['-q'],
    ...options,
  });
  return {
    ...result,
    printed: result.stdout.split('\n').filter((line) => line && !/^\d{4}-.* WARN /.test(line)),
  };
}
