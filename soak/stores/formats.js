import { parse } from 'csv-parse/sync';
import { parquetOf, queryFile } from '../../test/support/duckdb.js';
import { kindOf } from '../rows.js';
import { fromText, toText } from './base64.js';
import { xlsx } from './excel.js';
import { avro, orc, seq } from './hadoop-formats.js';

const NULL_TEXT = '\\N';

const DUCKDB_TYPES = {
  id: 'bigint',
  step: 'bigint',
  big: 'bigint',
  amount: 'decimal(30,10)',
  ratio: 'double',
  moment: 'timestamp',
  day: 'date',
  flag: 'boolean',
};
const UNQUOTED_IN_JSON = ['id', 'step', 'big', 'amount', 'ratio', 'flag'];

const lines = (rows, lineOf) => Buffer.from(rows.map((row) => `${lineOf(row)}\n`).join(''));
const strictText = (bytes) => new TextDecoder('utf-8', { fatal: true }).decode(bytes);

const csv = {
  isText: true,
  isByIndex: true,
  options: { fieldDelimiter: ',', nullFormat: NULL_TEXT, byteEncoding: 'base64' },
  encode(columns, rows) {
    const field = (cell) =>
      cell === null ? NULL_TEXT : /^\w+$/.test(cell) ? cell : `"${cell.replaceAll('"', '""')}"`;
    return lines(rows, (row) => columns.map((name) => field(toText(name, row[name]))).join());
  },
  decode(columns, bytes) {
    const text = strictText(bytes);
    const cast = (field, { quoting } = {}) => (field === NULL_TEXT && !quoting ? null : field);
    // The parser is slow to tell which fields have quotes, so it is asked only if that matters.
    const records = text.includes(`"${NULL_TEXT}"`)
      ? parse(text, { cast, record_delimiter: '\n' })
      : parse(text, { record_delimiter: '\n' }).map((fields) => fields.map((field) => cast(field)));
    return records.map((cells) => cells.map((cell, index) => fromText(columns[index], cell)));
  },
};

const jsonl = {
  isText: true,
  encode(columns, rows) {
    const value = (name, cell) =>
      UNQUOTED_IN_JSON.includes(kindOf(name)) ? cell : JSON.stringify(toText(name, cell));
    return lines(rows, (row) => `{${columns.map((name) => `"${name}":${value(name, row[name])}`)}}`);
  },
  decode(columns, bytes) {
    // Numbers are put in quotes first, or JSON.parse would round them.
    const quoted = strictText(bytes).replace(/"(?:[^"\\]|\\.)*"|(-?\d[\d.eE+-]*)/g, (text, number) =>
      number ? `"${number}"` : text,
    );
    const records = quoted
      .split('\n')
      .filter(Boolean)
      .map((line) => Object.values(JSON.parse(line)));
    return records.map((cells) => cells.map((cell, index) => fromText(columns[index], cell)));
  },
};

/** It is only a source. */
const json = {
  isText: true,
  options: { resultKey: 'rows' },
  encode(columns, rows) {
    const items = jsonl.encode(columns, rows).toString().split('\n').slice(0, -1);
    return Buffer.from(`{\n "rows": [${items.map((item) => `\n {\n  ${item.slice(1)}`)}\n ]\n}`);
  },
};

const parquet = {
  isTyped: true,
  encode(columns, rows) {
    const hex = (name, cell) => (kindOf(name) === 'note' ? Buffer.from(cell).toString('hex') : cell);
    const tuples = rows.map(
      (row) => `(${columns.map((name) => (row[name] === null ? 'null' : `'${hex(name, row[name])}'`))})`,
    );
    const typed = (name) =>
      ({ note: `decode(unhex(${name}::varchar))`, body: 'unhex(body)' })[kindOf(name)] ??
      `cast("${name}" as ${DUCKDB_TYPES[kindOf(name)]})`;
    const selected = columns.map((name) => `${typed(name)} as "${name}"`);
    return parquetOf(`select ${selected} from (values ${tuples}) t(${columns.map((name) => `"${name}"`)})`);
  },
  async decode(columns, bytes) {
    const asText = (name) =>
      ({ note: `hex(${name})`, body: 'hex(body)' })[kindOf(name)] ?? `cast("${name}" as varchar)`;
    const records = await queryFile(bytes, `select ${columns.map(asText)} from read_parquet(FILE)`);
    const cellOf = (cell, index) =>
      kindOf(columns[index]) === 'note' && cell ? Buffer.from(cell, 'hex').toString() : cell;
    return records.map((cells) => cells.map(cellOf));
  },
};

/**
 * Rows to a file's bytes, and bytes to lists of cells, by other code than the product's. `options` are for the job.
 * A format that `isText` may be compressed as a whole, and one that `isTyped` states its columns.
 */
export const FORMATS = { csv, json, jsonl, parquet, orc, avro, seq, xlsx };
