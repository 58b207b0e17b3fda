// Each format, written and read by other code than the product's. `options` are for its reader and its writer,
// `sources` hold its capacities, and `alphabets` are given if it cannot hold every text.

import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join as joinPath } from 'node:path';
import { deflateRawSync, deflateSync, gunzipSync, gzipSync } from 'node:zlib';
import { parse } from 'csv-parse/sync';
import { hadoopSnappy } from '../../soak/fuzz/encodings.js';
import { avroOf, once, sequenceFileOf } from '../support/containers.js';
import { tempDir } from '../support/datax.js';
import { literal, parquetOf, queryFile } from '../support/duckdb.js';
import { hasArrow, orcOf, rowsInOrc } from '../support/orc/arrow.js';
import { PLAIN_ALPHABETS } from '../support/shapes.js';
import { createSqliteDatabase } from '../support/sqlite.js';

const KIT = 'src/sdk/files';
const FORMAT = 'plugins/formats';
const CONTAINER = [
  `${KIT}/columns`,
  `${KIT}/compression/snappy.ts`,
  `${FORMAT}/common/records`,
  `${KIT}/read/summed-file.ts`,
];
// No generated text equals it.
const NULL_TEXT = '\\N';
const TEXT = { nullFormat: NULL_TEXT, byteEncoding: 'base64' };

const program = (command, input) => execFileSync('sh', ['-c', command], { input, maxBuffer: Infinity });
const linesOf = (rows, lineOf) => Buffer.from(rows.map((row) => `${lineOf(row)}\n`).join(''));
const namesOf = (columns) => columns.map(({ name }) => name);

function inFile(bytes) {
  const path = joinPath(tempDir(), 'rows');
  writeFileSync(path, bytes);
  return path;
}

function delimited(fileFormat, delimiter) {
  const quote = fileFormat === 'csv' && '"';
  const field = (cell) =>
    quote && /^$|["\s,|#]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : (cell ?? NULL_TEXT);
  return {
    options: { ...TEXT, fileFormat, fieldDelimiter: delimiter },
    readerOptions: { csvReaderConfig: { useTextQualifier: Boolean(quote), skipEmptyRecords: false } },
    alphabets: quote ? undefined : PLAIN_ALPHABETS,
    encode: ({ rows }) => {
      const known = once(field);
      return linesOf(rows, (row) => row.map(known).join(delimiter));
    },
    decode: (bytes) =>
      parse(bytes, { delimiter, quote, record_delimiter: '\n' }).map((row) =>
        row.map((cell) => (cell === NULL_TEXT ? null : cell)),
      ),
  };
}

const csv = delimited('csv', ',');

const jsonl = {
  options: { fileFormat: 'jsonl', byteEncoding: 'base64' },
  isByName: true,
  sources: [`${FORMAT}/jsonl`, `${KIT}/text/fields.ts`, `${KIT}/text/text-piece.ts`, `${KIT}/text/window.ts`],
  encode: ({ columns, rows }) =>
    linesOf(rows, (row) => {
      const value = (cell, index) => (columns[index].type === 'long' ? cell : JSON.stringify(cell));
      return `{${row.map((cell, index) => `"${columns[index].name}":${value(cell, index)}`)}}`;
    }),
  decode(bytes) {
    // JSON.parse would round long numbers. No generated text has a colon.
    const lines = bytes
      .toString()
      .replace(/":(-?\d+)/g, '":"$1"')
      .split('\n');
    return lines.slice(0, -1).map((line) => Object.values(JSON.parse(line)));
  },
};

const sql = {
  options: { fileFormat: 'sql', table: 't', quoteChar: '"', commitSize: 1e9, byteEncoding: 'base64' },
  needsHeader: true,
  async decode(bytes, columns) {
    const db = createSqliteDatabase(':memory:');
    await db.run(`create table t (${namesOf(columns)})`, 'begin', bytes.toString());
    return db.query('select * from t order by rowid');
  },
};

const DUCKDB_TYPES = { long: 'bigint', datetime: 'timestamp', string: 'varchar', bytes: 'varchar' };

const parquet = (copyOptions, compress) => ({
  options: { fileFormat: 'parquet' },
  writerOptions: { compress },
  isTyped: true,
  overhead: 4,
  sources: [`${FORMAT}/parquet`, `${FORMAT}/common/plain`, ...CONTAINER, 'src/bytes'],
  encode(table) {
    const { columns } = table;
    const types = columns.map(({ name, type }) => `${name}: '${DUCKDB_TYPES[type]}'`);
    const lines = csv.encode(table);
    const longest = Math.max(lines.length, 1 << 16);
    const dialect = `auto_detect = false, header = false, quote = '"', escape = '"', new_line = '\\n', nullstr = '${NULL_TEXT}'`;
    const sizes = `max_line_size = ${longest}, buffer_size = ${longest * 2}, parallel = false`;
    const selected = columns.map(({ name, type }) =>
      type === 'bytes' ? `from_base64(${name}) ${name}` : name,
    );
    const from = `read_csv(${literal(inFile(lines))}, columns = {${types}}, ${dialect}, ${sizes})`;
    return parquetOf(`select ${selected} from ${from}`, copyOptions);
  },
  decode(bytes, columns) {
    const selected = columns.map(({ name, type }) => (type === 'bytes' ? `base64(${name})` : name));
    return queryFile(bytes, `select ${selected} from read_parquet(FILE)`);
  },
});

const ARROW_TYPES = { long: 'int64', datetime: 'timestamp[us]', string: 'string', bytes: 'binary' };

const orc = {
  options: { fileFormat: 'orc' },
  isTyped: true,
  isMissing: !hasArrow,
  sources: [`${FORMAT}/orc`],
  encode: ({ columns, rows }) =>
    orcOf(
      rows,
      columns.map(({ type }) => ARROW_TYPES[type]),
      { compression: 'zlib' },
      namesOf(columns),
    ),
  decode: rowsInOrc,
};

const avro = (codec, pack, blockBytes) => ({
  options: { fileFormat: 'avro' },
  isTyped: true,
  overhead: 3,
  sources: [`${FORMAT}/avro`, ...CONTAINER],
  encode: (table) => avroOf(table, codec, pack, blockBytes),
});

/** Lines of Hive's text as the values, each a record of its own or in compressed blocks. */
const sequenceFile = (hasBlocks) => ({
  options: { ...TEXT, fileFormat: 'seq', sequenceRecord: 'fields', fieldDelimiter: '\x01' },
  alphabets: PLAIN_ALPHABETS,
  sources: [`${FORMAT}/sequence`, ...CONTAINER],
  encode({ rows }) {
    const lines = rows.map((row) => row.map((cell) => cell ?? NULL_TEXT).join('\x01'));
    return sequenceFileOf(lines, hasBlocks, 1e6);
  },
});

/** CSV inside another layer. */
const wrapped = (options, sources, wrap, unwrap) => ({
  ...csv,
  options: { ...csv.options, ...options },
  sources: sources.map((path) => `${KIT}/${path}.ts`),
  encode: (table) => wrap(csv.encode(table)),
  decode: (bytes) => csv.decode(unwrap(bytes)),
});

const compressed = (compress, file, wrap, unwrap) =>
  wrapped({ compress }, [`compression/${file}`, 'text/window'], wrap, unwrap);

const byProgram = (name) =>
  compressed(
    name,
    name,
    (bytes) => program(`${name} -1 -c`, bytes),
    (bytes) => program(`${name} -dc`, bytes),
  );

const transcoded = (encoding) =>
  wrapped(
    { encoding },
    ['text/transcode', 'text/window'],
    (bytes) => program(`iconv -f UTF-8 -t ${encoding}`, bytes),
    (bytes) => program(`iconv -f ${encoding} -t UTF-8`, bytes),
  );

function zip(bytes) {
  const path = inFile(bytes);
  program(`zip -1jq '${path}.zip' '${path}'`);
  return readFileSync(`${path}.zip`);
}

export const FORMATS = {
  CSV: csv,
  'CSV with a long delimiter': {
    ...delimited('csv', '||'),
    sources: ['scanner', 'fields', 'text-piece', 'record-runs', 'row-collector'].map(
      (name) => `${KIT}/text/${name}.ts`,
    ),
  },
  text: delimited('text', '\t'),
  'JSON Lines': jsonl,
  SQL: sql,
  Parquet: parquet('compression snappy', 'snappy'),
  'Parquet, version 2': {
    ...parquet('compression zstd, parquet_version v2, row_group_size 20000', 'zstd'),
    sources: [],
  },
  ORC: orc,
  Avro: avro('null', (block) => block, 16_000),
  'Avro in large blocks': { ...avro('deflate', deflateRawSync, 4e6), sources: [] },
  SequenceFile: sequenceFile(false),
  'SequenceFile in blocks': { ...sequenceFile(true), sources: [`${FORMAT}/sequence/blocks.ts`] },
  gzip: compressed('gzip', 'gzip', gzipSync, gunzipSync),
  deflate: { ...compressed('deflate', 'gzip', deflateSync), sources: [] },
  snappy: compressed('hadoop-snappy', 'snappy', hadoopSnappy),
  bzip2: byProgram('bzip2'),
  zstd: byProgram('zstd'),
  zip: compressed('zip', 'zip', zip, (bytes) => program(`unzip -p '${inFile(bytes)}'`)),
  GB18030: transcoded('GB18030'),
  'UTF-16': transcoded('UTF-16'),
};
