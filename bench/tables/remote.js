import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { HADOOP, hadoopClasspath } from '../../test/support/servers/hadoop-jars.js';
import { startHdfs } from '../../test/support/servers/hdfs.js';
import { isS3Available, startS3 } from '../../test/support/servers/s3.js';
import { dataxToTsv, fileReader } from '../files/conversions.js';
import { CSV, NULL_FORMAT, textFiles, wholeFile } from '../files/csv.js';
import { inTurn, measureAll } from '../measure.js';
import { ORDERS } from '../mysql/shapes.js';
import { Unavailable } from '../stage.js';
import { tenfold } from './common.js';

const USER = userInfo().username;
const CURL_OPTIONS = ['-fsSL', '--noproxy', '*'];

// A server's fixture gives `put(name, localFile)`, `urlOf(name)` for a plain download, and `reader(names)`.

async function s3Server(stage) {
  if (!(await isS3Available())) throw new Unavailable();
  const { put, signedUrl, options, bucket, stop } = await startS3();
  stage.onClose(stop);
  return {
    put: (name, file) => put(name, readFileSync(file)),
    urlOf: signedUrl,
    reader: (object) => ({
      name: 's3reader',
      parameter: { ...options, bucket, object, nullFormat: NULL_FORMAT },
    }),
  };
}

async function hdfsServer(stage) {
  const classpath = await stage.install({ ...HADOOP, findOrInstall: hadoopClasspath });
  // Hadoop's and Java's defaults, where the tests have their own.
  const settings = { 'dfs.blocksize': 128 << 20, 'dfs.webhdfs.rest-csrf.enabled': false };
  const { port, hadoopConfig, stop } = await startHdfs(classpath, { settings, javaArgs: [] });
  stage.onClose(stop);
  const url = (name, op) => `http://127.0.0.1:${port}/webhdfs/v1/bench/${name}?op=${op}&user.name=${USER}`;
  return {
    put: (name, file) => promisify(execFile)('curl', [...CURL_OPTIONS, '-T', file, url(name, 'CREATE')]),
    urlOf: (name) => url(name, 'OPEN'),
    reader: (names) => ({
      name: 'hdfsreader',
      parameter: {
        ...{ defaultFS: 'hdfs://test', hadoopConfig, hdfsUsername: USER, fileType: 'csv' },
        path: names.map((name) => `/bench/${name}`),
        nullFormat: NULL_FORMAT,
      },
    }),
  };
}

/** The fixture of the orders on a server: in two files, or else `copies` times in one. */
async function uploaded(stage, server, copies) {
  const remote = await stage.use(server);
  const files =
    copies === 'halves'
      ? (await stage.use(textFiles, ORDERS, CSV)).halves
      : Array(copies).fill(await stage.use(wholeFile, ORDERS));
  const names = files.map((_, index) => `${copies}-${index}.csv`);
  for (const [index, file] of files.entries()) await remote.put(names[index], file);
  return { reader: remote.reader(names), urls: () => names.map(remote.urlOf) };
}

function downloadAndConvert(server, copies) {
  return async (stage) => {
    const { urls } = await stage.use(uploaded, server, copies);
    const path = stage.freshFolder('download');
    const curl = (url, index) => [['curl', ...CURL_OPTIONS, '-o', join(path, `${index}.csv`), url]];
    return inTurn(await measureAll(urls().map(curl)), await dataxToTsv(() => fileReader(path))(stage));
  };
}

function remoteReads(name, title, server) {
  const work = `CSV on ${title} → TSV`;
  const convert = (copies) =>
    dataxToTsv(async (stage) => (await stage.use(uploaded, server, copies)).reader, {
      copies: copies === 'halves' ? 1 : copies,
    });
  const [twoFiles, oneFile] = Object.entries({ 'two files': 'halves', 'one file': 1 }).map(
    ([source, copies]) => ({
      name,
      work: `${work}, ${source}`,
      against: '`curl`, then our local run',
      ours: convert(copies),
      baseline: downloadAndConvert(server, copies),
      maxRatio: 1.3,
    }),
  );
  return [twoFiles, oneFile, { ...tenfold(name, work, convert, oneFile.ours), maxValue: 400 }];
}

export const remote = {
  name: 'remote',
  title: 'S3 and HDFS',
  lines: [...remoteReads('s3', 'S3', s3Server), ...remoteReads('hdfs', 'HDFS', hdfsServer)],
};
