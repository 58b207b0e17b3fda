// The other readers, writers and formats of local files.

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { query } from '../../test/support/duckdb.js';
import { CHANNELS } from '../datax.js';
import { DUCKDB, measureCopy } from '../duckdb.js';
import { linkInto } from '../files/csv.js';
import { fromAvro, fromSequenceFile } from './containers.js';
import { fromFile, intoFiles } from './ends.js';
import { conversion } from './file-works.js';
import { FORMATS, rowsOf, unquoted } from './files.js';
import { createTable, python } from './sqlite-works.js';
import { constant, literalsOf, withoutLineBreaks } from './variants.js';

const { csv, isoCsv, jsonl, parquet, text, tsv, typedCsv, zstd } = FORMATS;

const untypedCsv = { ...isoCsv, title: 'untyped CSV' };

const line = {
  ...text,
  title: 'lines',
  reader: () => ({ fileFormat: 'line' }),
  writer: () => ({ fileFormat: 'line' }),
  from: (files) => unquoted('\x01').from(files, { columns: [{ name: 'line' }] }),
};

/** A format whose writer is told no types, so that the check must cast its text. */
const untyped = (format, writer) => ({
  ...format,
  writer: () => writer,
  typed: (files, shape) =>
    `select ${shape.columns.map(({ name, type }) => `${name}::${type}`)} ${format.typed(files, shape)}`,
});

async function fromSpool(stage, shape) {
  const { path, reader } = await fromFile(csv)(stage, shape);
  const spoolDir = linkInto(stage.freshFolder('spool'), [path]);
  return {
    reader: {
      name: 'spooldirreader',
      parameter: { ...reader.parameter, path: undefined, spoolDir, minFileAgeSec: 0 },
    },
  };
}

/** SQLite runs the statements for the check. */
function intoStatements(stage, shape) {
  const options = { fileFormat: 'sql', table: 'wide', sqlDialect: 'standard' };
  const header = shape.columns.map(({ name }) => name);
  const target = intoFiles({ writer: () => ({ ...options, header }) })(stage, shape);
  async function fingerprint() {
    const table = await createTable(stage, 'statements', shape, 'text');
    for (const name of readdirSync(target.path).filter((entry) => !entry.startsWith('.')))
      await python('run', table.path, join(target.path, name));
    return table.fingerprint(csv);
  }
  return { ...target, fingerprint };
}

function statementsByDuckdb({ path, format }, target, shape) {
  const names = shape.columns.map(({ name }) => name);
  const values = names.map((name) => `coalesce('''' || replace(${name}, '''', '''''') || '''', 'NULL')`);
  const statement = `'INSERT INTO wide (${names}) VALUES(' || concat_ws(',', ${values}) || ');'`;
  return measureCopy(`select ${statement} ${format.from(path, shape)}`, target.path, text.to);
}

async function fromStream(stage, shape) {
  const { from, count } = await stage.use(rowsOf, shape);
  const [row] = await query(`${from} limit 1`);
  const column = shape.columns.map(({ readAs }, at) => ({
    type: { long: 'long', double: 'double', boolean: 'bool' }[readAs] ?? 'string',
    value: row[at],
  }));
  return {
    select: `select ${literalsOf(shape, row)} from range(${count})`,
    reader: { name: 'streamreader', parameter: { column, sliceRecordCount: count / CHANNELS } },
  };
}

function intoStream(stage, shape) {
  const target = intoFiles(unquoted('\t', 'null'))(stage, shape);
  return { ...target, writer: { name: 'streamwriter', parameter: { path: target.path, fileName: 'out' } } };
}

const appended = { ...tsv, writer: () => ({ ...tsv.writer(), writeMode: 'append' }) };

const flat = (work) => ({ ...work, variant: withoutLineBreaks });

export const FORMAT_WORKS = [
  conversion('typed-csv', typedCsv, isoCsv),
  conversion('untyped-jsonl', untypedCsv, jsonl),
  conversion('untyped-parquet', untypedCsv, untyped(parquet, { fileFormat: 'parquet' }), undefined, 250),
  conversion('jsonl-untyped', { ...jsonl, title: 'untyped JSON Lines', reader: () => ({}) }, isoCsv),
  conversion('zstd-zstd', zstd, zstd),
  flat(conversion('text-text', text, unquoted('|'))),
  flat(conversion('line-line', line, line)),
  flat({ ...conversion('csv-stream', isoCsv, { title: '`streamwriter`' }), into: intoStream }),
  { ...conversion('csv-sql', csv, { title: 'SQL' }), into: intoStatements, baseline: statementsByDuckdb },
  {
    name: 'stream-csv',
    work: '`streamreader` → CSV',
    variant: constant,
    from: fromStream,
    into: intoFiles(isoCsv),
    ...DUCKDB,
    baseline: ({ select }, { path }) => measureCopy(select, path, isoCsv.to),
  },
  ...[
    ['avro-csv', 'Avro → CSV', fromAvro, parquet, isoCsv],
    ['seq-csv', 'SequenceFile → CSV', fromSequenceFile, isoCsv, isoCsv],
    ['spool-tsv', 'spool → TSV', fromSpool, csv, appended],
  ].map(([name, work, from, plain, target]) => ({
    name,
    work,
    from,
    into: intoFiles(target),
    against: `our run from ${plain.title}`,
    baselineFrom: fromFile(plain),
  })),
].map((work) => ({ shapes: ['drawn'], ...work }));
