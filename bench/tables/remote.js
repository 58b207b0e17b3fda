import { join } from 'node:path';
import { dataxToTsv, fileReader } from '../files/conversions.js';
import { CSV, NULL_FORMAT, textFiles, wholeFile } from '../files/csv.js';
import { hdfsServer, s3Server } from '../files/stores.js';
import { inTurn, measure, measureAll } from '../measure.js';
import { ORDERS } from '../mysql/shapes.js';
import { tenfold } from './common.js';

/** The fixture of the orders on a server: in two files, or else `copies` times in one. */
async function uploaded(stage, server, copies) {
  const remote = await stage.use(server);
  const files =
    copies === 'halves'
      ? (await stage.use(textFiles, ORDERS, CSV)).halves
      : Array(copies).fill(await stage.use(wholeFile, ORDERS));
  const names = files.map((_, index) => `${copies}-${index}.csv`);
  for (const [index, file] of files.entries()) await measure([remote.put(names[index], file)]);
  const format = server === hdfsServer && { fileType: 'csv' };
  return { remote, names, reader: remote.reader(names, { ...format, nullFormat: NULL_FORMAT }) };
}

function downloadAndConvert(server, copies) {
  return async (stage) => {
    const { remote, names } = await stage.use(uploaded, server, copies);
    const path = stage.freshFolder('download');
    const curl = (name) => [remote.get(name, join(path, name))];
    return inTurn(await measureAll(names.map(curl)), await dataxToTsv(() => fileReader(path))(stage));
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
