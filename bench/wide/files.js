// A shape as a file of each format. DuckDB writes the sources, and reads every cell of what a trial has written.

import { statSync } from 'node:fs';
import { join } from 'node:path';
import { literal, query } from '../../test/support/duckdb.js';
import { CHANNELS } from '../datax.js';
import { toFingerprint } from '../fingerprint.js';

const BYTES_PER_ROW = 50;
const SAMPLED_ROWS = 2000;
const DAY_FIRST = "dateformat '%d/%m/%Y'";

/** The size as CSV that stands for so many rows of `--rows`. */
export const bytesOf = (rows) => rows * BYTES_PER_ROW;

const typesOf = ({ columns }, type) =>
  `{${columns.map((column) => `${column.name}: '${type ?? column.type}'`)}}`;
export const namedColumns = ({ columns }) => columns.map(({ name, readAs }) => ({ name, type: readAs }));
const typedText = (shape) =>
  namedColumns(shape).map((column) =>
    column.type === 'dateOnly' ? { ...column, format: 'dd/MM/yyyy' } : column,
  );

/** `isTyped` is false where both sides take every field as text, so that days stay as the source has them. */
function delimited(title, name, { isTyped = true, isDayFirst = true, delimiter = ',', compress } = {}) {
  const dialect = `header = true, delim = '${delimiter}', quote = '"', escape = '"', auto_detect = false`;
  const packing = compress ? `, compression ${compress}` : '';
  const from = (files, shape, type) =>
    `from read_csv(${literal(files)}, ${dialect}, columns = ${typesOf(shape, type)}${isDayFirst ? ", dateformat = '%d/%m/%Y'" : ''}${packing.replace('compression ', 'compression = ')})`;
  const options = { fileFormat: 'csv', fieldDelimiter: delimiter, nullFormat: '', compress };
  return {
    title,
    name,
    reader: (shape) => ({ ...options, skipHeader: true, ...(isTyped && { column: typedText(shape) }) }),
    writer: () => ({ ...options, header: true }),
    typed: from,
    from: (files, shape) => from(files, shape, isTyped ? undefined : 'text'),
    to: `format csv, header true, delim '${delimiter}'${isDayFirst ? `, ${DAY_FIRST}` : ''}${packing}`,
  };
}

/** Text without quotes or a header. */
export function unquoted(delimiter, nullFormat = '') {
  const dialect = `header false, delim '${delimiter}', quote '', escape '', nullstr '${nullFormat}'`;
  const named = dialect.replace(/(\w) /g, '$1 = ');
  const from = (files, shape, type) =>
    `from read_csv(${literal(files)}, ${named}, auto_detect = false, columns = ${typesOf(shape, type)})`;
  const options = () => ({ fileFormat: 'text', fieldDelimiter: delimiter, nullFormat });
  return {
    title: 'text',
    name: 'a.txt',
    reader: options,
    writer: options,
    typed: from,
    from: (files, shape) => from(files, shape, 'text'),
    to: `format csv, ${dialect}`,
  };
}

const fromJson = (files, shape) =>
  `from read_json(${literal(files)}, format = 'newline_delimited', columns = ${typesOf(shape)})`;
const fromParquet = (files) => `from read_parquet(${literal(files)})`;

/** `from` is how the baseline reads a format, and `typed` how the check does. */
export const FORMATS = {
  typedCsv: delimited('typed CSV', 'a.csv'),
  csv: delimited('CSV', 'a.csv', { isTyped: false }),
  isoCsv: delimited('CSV', 'iso.csv', { isTyped: false, isDayFirst: false }),
  tsv: delimited('TSV', 'a.tsv', { isTyped: false, delimiter: '\t' }),
  gzip: delimited('gzip CSV', 'a.csv.gz', { isTyped: false, compress: 'gzip' }),
  zstd: delimited('zstd CSV', 'a.csv.zst', { isTyped: false, compress: 'zstd' }),
  text: unquoted('\t'),
  jsonl: {
    title: 'JSON Lines',
    name: 'a.jsonl',
    reader: (shape) => ({ fileFormat: 'jsonl', column: namedColumns(shape) }),
    writer: () => ({ fileFormat: 'jsonl' }),
    typed: fromJson,
    from: fromJson,
    to: 'format json',
  },
  parquet: {
    title: 'Parquet',
    name: 'a.parquet',
    reader: () => ({ fileFormat: 'parquet' }),
    writer: ({ columns }) => ({
      fileFormat: 'parquet',
      column: columns.map(({ name, parquet }) => ({ name, type: parquet })),
    }),
    typed: fromParquet,
    from: fromParquet,
    to: 'format parquet, compression snappy',
  },
};

export async function fingerprintOf(from) {
  return toFingerprint((await query(`select count(*), sum(hash(t)) from (${from}) t`))[0]);
}

/** The fixture of a shape's rows: a Parquet file from which its other files are made, and their fingerprint. */
export async function rowsOf(stage, shape) {
  const folder = stage.freshFolder(shape.title.replaceAll(' ', '-'));
  const [sample, master] = ['sample.csv', 'master.parquet'].map((name) => join(folder, name));
  await query(`copy (${shape.select(SAMPLED_ROWS)}) to ${literal(sample)}`);
  // `streamreader` makes as many rows on each channel.
  const count = CHANNELS * Math.ceil((bytesOf(stage.rows) * SAMPLED_ROWS) / statSync(sample).size / CHANNELS);
  await query(`copy (${shape.select(count)}) to ${literal(master)}`);
  return { folder, count, from: fromParquet(master), expected: await fingerprintOf(fromParquet(master)) };
}

async function written(stage, shape, name, options) {
  const { folder, from } = await stage.use(rowsOf, shape);
  await query(`copy (${from}) to ${literal(join(folder, name))} (${options})`);
  return join(folder, name);
}

export const fileOf = (stage, shape, format) => stage.use(written, shape, format.name, format.to);
