import { appendFileSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { literal, query } from '../../test/support/duckdb.js';
import { EXCEL_PEERS } from '../../test/support/excel/libraries.js';
import { job } from '../../test/support/jobs.js';
import { measureDatax, SETTING } from '../datax.js';
import { NULL_FORMAT } from '../files/csv.js';
import { assertSame, toFingerprint } from '../fingerprint.js';
import { measure } from '../measure.js';
import { tenfold } from './common.js';
import { COLUMNS, CSV } from './parquet.js';

const PROGRAM = join(import.meta.dirname, '../peers/excel-program.py');
const MAX_PEAK = 200;
// The peers write 16 digits of a float, and calamine gives every number as one.
const COMPARED = { id: 'double', customer: 'double', ratio: 'float', due: 'timestamp' };

const python = (program) => async (input, output, stage) =>
  measure([['python3', PROGRAM, program, input, output, NULL_FORMAT]], {
    PYTHONPATH: await stage.install(EXCEL_PEERS),
  });

async function fingerprint(file) {
  const columns = COLUMNS.map(([name, [, type]]) => `${name}: '${COMPARED[name] ?? type}'`);
  const options = `auto_detect = false, columns = {${columns}}, nullstr = ['', '${NULL_FORMAT}']`;
  return toFingerprint(
    (await query(`select count(*), sum(hash(t)) from read_csv(${literal(file)}, ${options}) t`))[0],
  );
}

const expectedRows = async (stage) => fingerprint(await CSV.file(stage));

const datax = (reader, writer) => (input, output) =>
  measureDatax(
    job({
      reader: { name: 'txtfilereader', parameter: { path: input, ...reader } },
      writer: {
        name: 'txtfilewriter',
        parameter: {
          path: dirname(output),
          fileName: basename(output),
          singleFile: true,
          writeMode: 'truncate',
          ...writer,
        },
      },
      setting: SETTING,
    }),
  );

async function csvFile(stage, copies) {
  const file = join(stage.freshFolder(`csv-${copies}`), 'orders.csv');
  const bytes = readFileSync(await CSV.file(stage));
  for (let copy = 0; copy < copies; copy++) appendFileSync(file, bytes);
  return file;
}

/** XlsxWriter would take over a minute for ten times the rows, so the workbooks that compare memory are our own. */
async function workbook(stage, copies, isOurs) {
  const file = join(stage.freshFolder(`xlsx-${copies}-${isOurs}`), 'orders.xlsx');
  await (isOurs ? datax(CSV.reader) : python('xlsxwriter-shared'))(
    await stage.use(csvFile, copies),
    file,
    stage,
  );
  return file;
}

/** The trial of `convert(input, output, stage)`. calamine turns a written workbook into text for the check. */
function trial(inputOf, name, convert, copies) {
  return async (stage) => {
    const [input, expected] = [await inputOf(stage), await stage.use(expectedRows)];
    const folder = stage.freshFolder('output');
    const result = await convert(input, join(folder, name), stage);
    const text = join(folder, 'orders.csv');
    if (name.endsWith('.xlsx')) await python('calamine-read')(join(folder, name), text, stage);
    assertSame(await fingerprint(text), expected, copies);
    return result;
  };
}

const reading = (convert, copies = 1, isOurs = false) =>
  trial((stage) => stage.use(workbook, copies, isOurs), 'orders.csv', convert, copies);
const writing = (convert, copies = 1) =>
  trial((stage) => stage.use(csvFile, copies), 'orders.xlsx', convert, copies);

const [toCsv, toWorkbook] = [datax({}, CSV.writer), datax(CSV.reader)];
const READ = { work: 'Excel → CSV', ours: reading(toCsv), maxPeak: MAX_PEAK };
const WRITE = { work: 'CSV → Excel', ours: writing(toWorkbook), maxPeak: MAX_PEAK };

// These peers take many seconds, and many times as long as we do, so one run of each will do.
const [READ_ONCE, WRITE_ONCE] = [READ, WRITE].map((line) => ({ ...line, runs: 1 }));

/** The lines for wall time and CPU time, which share their runs. */
function against(name, peer, line, baseline, maxCpuRatio) {
  const both = { ...line, against: peer, baseline };
  return [
    { ...both, name, maxRatio: 1 },
    { ...both, name: `${name}-cpu`, metric: 'cpu', maxRatio: maxCpuRatio },
  ];
}

export const excel = {
  name: 'excel',
  title: 'Excel',
  // Ten times these rows still fit in a sheet.
  share: 1 / 20,
  lines: [
    ...against('xlsx-to-csv', 'openpyxl, read-only', READ_ONCE, reading(python('openpyxl-read')), 0.5),
    ...against('xlsx-to-csv-calamine', 'python-calamine', READ, reading(python('calamine-read')), 1),
    ...against('csv-to-xlsx', 'openpyxl, write-only', WRITE_ONCE, writing(python('openpyxl-write')), 0.5),
    ...against('csv-to-xlsx-xlsxwriter', 'XlsxWriter', WRITE_ONCE, writing(python('xlsxwriter-write')), 0.5),
    ...[
      tenfold('xlsx-to-csv-tenfold', READ.work, (copies) => reading(toCsv, copies, true)),
      tenfold('csv-to-xlsx-tenfold', WRITE.work, (copies) => writing(toWorkbook, copies), WRITE.ours),
    ].map((line) => ({
      ...line,
      maxValue: MAX_PEAK,
      note: 'Ten times the rows are in one sheet. It is run once.',
    })),
  ],
};
