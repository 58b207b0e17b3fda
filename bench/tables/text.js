import { join } from 'node:path';
import { job } from '../../test/support/jobs.js';
import { measureDatax, SETTING } from '../datax.js';
import { DUCKDB, fromCsv, measureCopy } from '../duckdb.js';
import { dataxToTsv, halvesReader, intoFiles, spoolReader, wholeReader } from '../files/conversions.js';
import { CSV, textFiles, TSV, TYPED_COLUMNS } from '../files/csv.js';
import { measureAll } from '../measure.js';
import { intoFile, mysqlClient } from '../mysql/client.js';
import { intoMysql } from '../mysql/copies.js';
import { sourceTable } from '../mysql/servers.js';
import { ORDERS } from '../mysql/shapes.js';
import { FLUME, spoolWithFlume } from '../peers/flume.js';
import { MAX_PEAK } from './common.js';
import { FILE_CHANNEL } from './backlog.js';
import { smallFiles } from './small-files.js';

const DUMP = { ...TSV, cells: { note: `ifnull(note, 'NULL')` } };
const CUT = { ...TSV, cells: { ...TSV.cells, email: 'left(email, 10)' } };
const CUT_EMAIL = { name: 'dx_substr', parameter: { columnIndex: 7, paras: ['0', '10'] } };
const UNCHECKPOINTED = { against: '`txtfilereader`, no checkpoints', maxRatio: 1.25 };

async function tableReader(stage) {
  const { source } = await stage.use(sourceTable, 'mariadb', ORDERS);
  return source.reader({ table: 'orders', splitPk: 'id' });
}

async function dumpWithClients(stage, folder) {
  const { source, halves } = await stage.use(sourceTable, 'mariadb', ORDERS);
  const { command, env } = await mysqlClient(source);
  const dump = (half, index) => [
    intoFile(join(folder, `${index}`), command(`select * from orders where ${half}`)),
  ];
  return measureAll(halves.map(dump), env);
}

function dataxToMysql(readerOf) {
  return intoMysql('mariadb', async ({ stage, target }) => {
    const { name, parameter } = await readerOf(stage, { column: TYPED_COLUMNS });
    const writer = target.writer({ table: 'orders' });
    return measureDatax(job({ reader: { name, parameter }, writer, setting: SETTING }));
  });
}

async function loadWithClients({ stage, target }) {
  const { halves } = await stage.use(textFiles, ORDERS, CSV);
  const { command, env } = await mysqlClient(target);
  const load = (file) => [
    command(`load data local infile '${file.replace(/['\\]/g, '\\$&')}' into table orders character set utf8mb4
      fields terminated by ',' optionally enclosed by '"'`),
  ];
  return measureAll(halves.map(load), env);
}

function csvToTsv(source, readerOf, ours = dataxToTsv(readerOf)) {
  const baseline = intoFiles(async (stage, folder) => {
    const files = [(await readerOf(stage)).parameter.path].flat();
    const tsv = "format csv, delimiter '\t', header false, nullstr '\\N'";
    return measureCopy(fromCsv(files, 'all_varchar = true'), folder, tsv);
  });
  const aims = { maxRatio: 0.6, maxPeak: MAX_PEAK };
  return { name: 'csv-to-tsv', work: `CSV → TSV, ${source}`, ...DUCKDB, ours, baseline, ...aims };
}

const halvesToTsv = dataxToTsv(halvesReader);
const halvesToMysql = dataxToMysql(halvesReader);
const spoolToTsv = dataxToTsv(spoolReader, { write: { writeMode: 'append' } });
const throughFileChannel = {
  work: 'spool → file channel → TSV',
  ours: dataxToTsv(spoolReader, { write: { writeMode: 'append' }, core: FILE_CHANNEL }),
};

export const text = {
  name: 'text',
  title: 'Text files',
  lines: [
    {
      name: 'mysql-to-text',
      work: 'MySQL → text',
      against: '`mariadb -B --quick` for two key ranges',
      ours: dataxToTsv(tableReader, { write: { fileFormat: 'text', nullFormat: 'NULL' }, layout: DUMP }),
      baseline: intoFiles(dumpWithClients, { layout: DUMP }),
      maxRatio: 0.7,
      maxPeak: MAX_PEAK,
      note: "Every text file's line count and checksum are compared with the source's. Only datax syncs its files to disk.",
    },
    csvToTsv('two files', halvesReader, halvesToTsv),
    csvToTsv('one file', wholeReader),
    {
      name: 'transformer',
      work: 'CSV → TSV with one `dx_substr`',
      against: 'our plain run',
      ours: dataxToTsv(halvesReader, { transformer: [CUT_EMAIL], layout: CUT }),
      baseline: halvesToTsv,
      maxRatio: 1.3,
    },
    {
      name: 'spool-to-files',
      work: 'spool → TSV',
      ours: spoolToTsv,
      baseline: halvesToTsv,
      ...UNCHECKPOINTED,
    },
    {
      name: 'file-channel',
      ...throughFileChannel,
      against: 'the memory channel',
      baseline: spoolToTsv,
      maxRatio: 1.6,
      maxPeak: MAX_PEAK,
    },
    {
      name: 'flume',
      ...throughFileChannel,
      ...FLUME,
      baseline: intoFiles(spoolWithFlume, { layout: CSV }),
      runs: 1,
    },
    {
      name: 'csv-to-mysql',
      work: 'CSV → MySQL, typed columns',
      against: '`LOAD DATA` of the same two files',
      ours: halvesToMysql,
      baseline: intoMysql('mariadb', loadWithClients),
      maxRatio: 1.5,
    },
    {
      name: 'spool-to-mysql',
      work: 'spool → MySQL',
      ours: dataxToMysql(spoolReader),
      baseline: halvesToMysql,
      ...UNCHECKPOINTED,
    },
    smallFiles,
  ],
};
