import { gunzipSync, gzipSync } from 'node:zlib';
import { isConstantColumn, KEY_COLUMN, kindOf, rowOf } from '../rows.js';
import { FORMATS, NULL_TEXT } from './formats.js';
import { folderOf, valueAt } from './partitions.js';
import { STORAGES } from './storages.js';

export const READ_AS = {
  id: 'long',
  step: 'long',
  note: 'string',
  big: 'long',
  amount: 'double',
  ratio: 'double',
  body: 'bytes',
  moment: 'datetime',
  day: 'dateOnly',
  flag: 'boolean',
};
const HIVE_TYPES = {
  id: 'bigint',
  step: 'bigint',
  note: 'string',
  big: 'bigint',
  amount: 'decimal(30,10)',
  ratio: 'double',
  body: 'binary',
  moment: 'datetime',
  day: 'date',
  flag: 'boolean',
};
const SPOOL_TIMING = { minFileAgeSec: 0, lockTimeoutSec: 3, commitSec: 0.3 };

/** A folder of files on any storage. */
export async function openFiles(place, { columns, channel, reader, writer }) {
  const { kind, format, isGzip, fileCount, spool, isCleared, isPartitioned, isDocument } = place.end;
  const storage = await STORAGES[kind](place);
  const suffix = `.${format}${isGzip ? '.gz' : ''}`;
  const dialect = {
    [kind === 'hdfs' && !spool ? 'fileType' : 'fileFormat']: format,
    ...(format === 'csv' && { fieldDelimiter: ',', nullFormat: NULL_TEXT, byteEncoding: 'base64' }),
    ...(format === 'xlsx' && { byteEncoding: 'base64' }),
  };
  const inFiles = columns.filter((name) => !isPartitioned || name !== KEY_COLUMN);
  // The job adds the constants of a text file, so that their cells share their bytes.
  const stored = format === 'parquet' ? inFiles : inFiles.filter((name) => !isConstantColumn(name));
  let constants;
  const field = (name) => ({
    name,
    type: READ_AS[kindOf(name)],
    ...(isConstantColumn(name)
      ? { value: constants[name] }
      : format === 'csv' && stored.includes(name) && { index: stored.indexOf(name) }),
  });
  const visible = async () => (await storage.names(isPartitioned)).filter((name) => !/(^|\/)\./.test(name));
  const added = [];

  return {
    reader: () => ({
      name: reader,
      parameter: {
        ...dialect,
        column: format === 'parquet' ? columns : columns.map(field),
        ...(spool ? { ...storage.spool, ...SPOOL_TIMING, ...spool } : storage.reader),
        ...(spool && isPartitioned && { recursiveDirectorySearch: true }),
        ...(isDocument && { resultKey: 'rows' }),
        ...(reader === 'jsonfilereader' && { fileFormat: undefined }),
        ...(channel !== 'file' && { retireOn: undefined }),
      },
    }),
    writer: () => ({
      name: writer,
      parameter: {
        ...dialect,
        ...storage.writer(suffix),
        writeMode: isCleared ? 'truncate' : 'append',
        ...(isPartitioned && { partitionBy: [KEY_COLUMN] }),
        ...(isGzip && { compress: 'gzip' }),
        ...(format === 'parquet' && {
          column: columns.map((name) => ({ name, type: HIVE_TYPES[kindOf(name)] })),
        }),
      },
    }),
    async add(rows) {
      [constants] = rows;
      const size = Math.ceil(rows.length / fileCount);
      for (let start = 0; start < rows.length; start += size) {
        const some = rows.slice(start, start + size);
        const folderFor = (row) => (isPartitioned ? `${folderOf(row[KEY_COLUMN])}/` : '');
        for (const folder of new Set(some.map(folderFor))) {
          const bytes = await FORMATS[isDocument ? 'json' : format].encode(
            stored,
            some.filter((row) => folderFor(row) === folder),
          );
          added.push(`${folder}in-${added.length}${suffix}`);
          await storage.put(added.at(-1), isGzip ? gzipSync(bytes) : bytes);
        }
      }
    },
    columns: () => columns,
    /** As many files are written again, under the same names. */
    replaceAll(rows) {
      added.length = 0;
      return this.add(rows);
    },
    async read() {
      const rows = [];
      for (const name of await visible()) {
        const bytes = await storage.get(name);
        const records = await FORMATS[format].decode(inFiles, isGzip ? gunzipSync(bytes) : bytes);
        const whole = (cells) =>
          isPartitioned ? cells.toSpliced(columns.indexOf(KEY_COLUMN), 0, valueAt(name)) : cells;
        rows.push(...records.map((cells) => rowOf(columns, whole(cells))));
      }
      return rows;
    },
    /** The files that a drained spool should have retired. */
    async unretired() {
      if (spool.trackingPolicy) return [];
      return (await visible()).filter((name) => added.includes(name) || name.endsWith('.inprogress'));
    },
  };
}
