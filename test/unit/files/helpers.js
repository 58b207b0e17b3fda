import { readFileSync } from 'node:fs';
import { rowFiles } from '../../../src/sdk/files/read/by-format.js';
import { survey } from '../../../src/sdk/files/read/survey.js';
import { RowWriter } from '../../../src/sdk/files/write/row-writer.js';
import { builtInPlugins } from '../../../scripts/manifests.js';
import { BatchBuilder } from '../../../src/record/batch-builder.js';
import { ColumnSettings } from '../../../src/record/column-settings.js';

export const SEED = 20240229;
export const NEVER = new AbortController().signal;

const readJson = (path) => JSON.parse(readFileSync(new URL(`../../../${path}`, import.meta.url), 'utf8'));
const COLUMN = { ...readJson('conf/core.json').common.column, locale: 'en', timeZone: 'America/Denver' };
const PLUGINS = builtInPlugins();
const [READER, WRITER] = ['txtfilereader', 'txtfilewriter'].map((name) => {
  const { properties } = PLUGINS.find(({ own }) => own.name === name).manifest.options;
  return Object.fromEntries(Object.entries(properties).map(([key, option]) => [key, option.default]));
});

/** The built-in formats, from their sources. */
export const formats = {
  manifests: PLUGINS.map(({ manifest }) => manifest).filter(({ type }) => type === 'format'),
  async load(wanted) {
    const name = PLUGINS.find(({ manifest }) => manifest === wanted)
      .folder.split('/')
      .at(-1);
    return (await import(`../../../plugins/formats/${name}/index.ts`)).default();
  },
};

function contextOf(options) {
  const warnings = [];
  const log = { info() {}, warn: (message) => warnings.includes(message) || warnings.push(message) };
  return {
    options,
    log,
    formats,
    signal: NEVER,
    warnings,
    columnSettings: new ColumnSettings(COLUMN, () => {}),
  };
}

/** Opens files that exist only in memory. Like a real storage, it reuses its chunks' memory. */
export async function memoryFiles(contents, options = {}, chunkSize = 1 << 16) {
  const context = contextOf({ ...READER, ...options });
  const bytes = new Map(Object.entries(contents).map(([path, content]) => [path, Buffer.from(content)]));
  async function* read(path, start, end) {
    const chunk = Buffer.alloc(chunkSize);
    for (let at = start; at < end; at += chunkSize)
      yield chunk.subarray(0, bytes.get(path).copy(chunk, 0, at, Math.min(end, at + chunkSize)));
  }
  const files = [...bytes].map(([path, { length }]) => ({ path, size: length }));
  return { texts: await rowFiles({ read }, context), files, context, warnings: context.warnings };
}

/** The `rows` of a file or of some ranges of it, their `lines`, and the `dirty` ones. */
export async function collect(texts, file, ranges = []) {
  const result = { rows: [], lines: [], dirty: [] };
  const reject = (batch, row, rejection) =>
    result.dirty.push({ ...batch.origin(row), ...rejection, row: batch.row(row) });
  for (const range of ranges.length > 0 ? ranges : [undefined]) {
    for await (const batch of texts.read(file, reject, range)) {
      for (let row = 0; row < batch.rowCount; row++) {
        result.rows.push(batch.row(row));
        result.lines.push(batch.origin(row).line);
      }
      batch.memory.release();
    }
  }
  return result;
}

/** Checks and reads one file as a job would. */
export async function read(content, options, { name = 'in.csv', chunkSize } = {}) {
  const { texts, files, warnings, context } = await memoryFiles({ [name]: content }, options, chunkSize);
  const { schemas } = await survey(texts, files, context);
  return {
    ...(await collect(texts, files[0])),
    schemas,
    names: schemas[0]?.map(({ name }) => name),
    warnings,
  };
}

export const rowsOf = async (...args) => (await read(...args)).rows;

/** Columns by index: `typed('long', { type: 'date', format: 'yyyy' })`. */
export const typed = (...types) => ({
  column: types.map((type, index) => ({ index, ...(typeof type === 'string' ? { type } : type) })),
});

export const writeContext = (options) => contextOf({ ...WRITER, ...options });

/** Writes rows as one task would. `columns` are types or column objects; strings unless given. */
export async function write(rows, options, columns = rows[0].map(() => 'string'), batchRows = Infinity) {
  const context = writeContext(options);
  const writer = await RowWriter.create(context);
  const builder = new BatchBuilder(
    columns.map((type, index) => ({ name: `c${index}`, ...(typeof type === 'string' ? { type } : type) })),
  );
  for (const row of rows) builder.addRow(row);
  const [chunks, dirty] = [[writer.head], []];
  const sink = { write: (bytes) => chunks.push(Buffer.from(bytes)), close() {} };
  const task = writer.writeTo(sink, { dirty: (_, row, rejection) => dirty.push({ row, ...rejection }) });
  const batch = builder.finish();
  let from = 0;
  do await task.write(batch.slice(from, Math.min((from += batchRows), rows.length)));
  while (from < rows.length);
  await task.close();
  batch.memory.release();
  const bytes = Buffer.concat(chunks);
  return { bytes, text: bytes.toString(), dirty, warnings: context.warnings };
}
