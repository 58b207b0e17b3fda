import { execFileSync } from 'node:child_process';
import { gunzipSync, gzipSync } from 'node:zlib';
import { isConstantColumn, KEY_COLUMN, kindOf, rowOf } from '../rows.js';
import { FORMATS } from './formats.js';
import { folderOf, valueAt } from './partitions.js';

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
// A long shape would otherwise spend minutes on its commits.
const MOST_COMMITS = 30;
// These plugins take one format, and no key that names it.
const ONE_FORMAT = ['jsonfilereader', 'excelreader', 'excelwriter'];

const zstd = (flags) => (input) => execFileSync('zstd', [flags], { input, maxBuffer: Infinity });
const CODECS = {
  none: { ending: '', pack: (bytes) => bytes, unpack: (bytes) => bytes },
  gzip: { ending: '.gz', pack: gzipSync, unpack: gunzipSync },
  zstd: { ending: '.zst', pack: zstd('-c'), unpack: zstd('-dc') },
};

/** A folder of files on any storage. */
export function openFiles(storage, { end }, { columns, rowCount, channel, reader, writer }) {
  const { compress, fileCount, spool, isCleared, isPartitioned } = end;
  const format = FORMATS[end.format];
  const codec = CODECS[compress ?? 'none'];
  const suffix = `.${end.format}${codec.ending}`;
  const dialectOf = (plugin) => ({
    ...(!ONE_FORMAT.includes(plugin) && {
      [plugin.startsWith('hdfs') ? 'fileType' : 'fileFormat']: end.format,
    }),
    ...format.options,
  });
  const inFiles = columns.filter((name) => !isPartitioned || name !== KEY_COLUMN);
  // The job adds the constants of a text file, so that their cells share their bytes.
  const stored = format.isTyped ? inFiles : inFiles.filter((name) => !isConstantColumn(name));
  let constants;
  const field = (name) => ({
    name,
    type: READ_AS[kindOf(name)],
    ...(isConstantColumn(name)
      ? { value: constants[name] }
      : format.isByIndex && stored.includes(name) && { index: stored.indexOf(name) }),
  });
  const visible = async () => (await storage.names(isPartitioned)).filter((name) => !/(^|\/)\./.test(name));
  const added = [];
  const decoded = new Map();

  /** The target is read after each process, and most of its files are then as they were. */
  async function recordsIn(name) {
    const bytes = await storage.get(name);
    if (!decoded.get(name)?.bytes.equals(bytes))
      decoded.set(name, { bytes, records: await format.decode(inFiles, codec.unpack(bytes)) });
    return decoded.get(name).records;
  }

  return {
    reader: () => ({
      name: reader,
      parameter: {
        ...dialectOf(reader),
        column: format.isTyped ? columns : columns.map(field),
        ...(spool ? { ...storage.spool, ...SPOOL_TIMING, ...spool } : storage.reader),
        ...(spool && { commitCount: Math.max(spool.commitCount, Math.ceil(rowCount / MOST_COMMITS)) }),
        ...(spool && isPartitioned && { recursiveDirectorySearch: true }),
        ...(channel !== 'file' && { retireOn: undefined }),
      },
    }),
    writer: () => ({
      name: writer,
      parameter: {
        ...dialectOf(writer),
        ...storage.writer(ONE_FORMAT.includes(writer) ? undefined : suffix),
        writeMode: isCleared ? 'truncate' : 'append',
        ...(isPartitioned && { partitionBy: [KEY_COLUMN] }),
        compress,
        ...(format.isTyped && {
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
          const bytes = await format.encode(
            stored,
            some.filter((row) => folderFor(row) === folder),
            end,
          );
          added.push(`${folder}in-${added.length}${suffix}`);
          await storage.put(added.at(-1), codec.pack(bytes));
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
        const records = await recordsIn(name);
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
