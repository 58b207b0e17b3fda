import { DataxError } from '../../../plugin/index.js';
import { compressionOf } from '../compression/codecs.js';
import { isParquet } from '../container-kinds.js';
import { endingsOf, impliedBy } from '../file-names.js';
import { listedNames, type WriteOptions } from './options.js';

const UNWRITTEN = /^(avro|seq|orc|xlsx?)$/;
// Spark and Hive name the pages' codec before the extension.
const PAGE_CODEC = /\.(gz|gzip|zstd?)(?=\.parquet$)/i;

/** The options with the format, delimiter and compression that the file's name implies, where the job sets none. */
export function withImplied(options: WriteOptions): WriteOptions {
  const name = options.fileName + options.suffix;
  const resolved = { ...options, ...(options.fileFormat === undefined && formatOf(name, options)) };
  return {
    ...resolved,
    compress: options.compress ?? compressOf(name, isParquet(resolved.fileFormat ?? '')),
  };
}

/** What the name or the source adds to a commit's file. Empty for CSV that is packed as its suffix says. */
export function impliedFormatOf(given: WriteOptions): string {
  const { fileFormat = 'csv', fieldDelimiter, compress } = withImplied(given);
  const isPackedByName = !given.singleFile && !isParquet(fileFormat) && !endingsOf(given.suffix).packing;
  return [
    given.fileFormat === undefined && fileFormat !== 'csv' && fileFormat,
    given.fieldDelimiter === undefined && fieldDelimiter,
    given.compress === undefined && isPackedByName && compress,
    typeof given.header === 'boolean' && 'header',
  ]
    .filter(Boolean)
    .join(' ');
}

function formatOf(name: string, options: WriteOptions): Partial<WriteOptions> {
  const { format } = endingsOf(name);
  const { fileFormat, fieldDelimiter } = impliedBy(name, options.fieldDelimiter);
  if (UNWRITTEN.test(format)) {
    const advice =
      'Give it another ending, such as .parquet or .csv, or set "fileFormat" (for hdfswriter, "fileType")';
    throw new DataxError(
      'CONFIG',
      `the name ${name} implies the format ${format}, which cannot be written. ${advice}`,
    );
  }
  if (format === 'sql' && options.table !== undefined) return { fileFormat: 'sql' };
  const names = listedNames(options);
  // Some DataX jobs give the whole line as one name, which csv would quote.
  const header =
    fileFormat === 'csv' && names?.length === 1 ? names[0].split(fieldDelimiter ?? ',') : options.header;
  return { fileFormat: fileFormat as WriteOptions['fileFormat'], fieldDelimiter, header };
}

function compressOf(name: string, forPages: boolean): WriteOptions['compress'] {
  const { packing } = endingsOf(name);
  const known = compressionOf((forPages && PAGE_CODEC.exec(name)?.[0].replace('.', 'pages.')) || name);
  if (known !== 'none') return known;
  if (packing === '' || (forPages && packing === 'snappy')) return undefined;
  const advice = 'Use .gz, .bz2, .zst or .zip, or set "compress"';
  throw new DataxError(
    'CONFIG',
    `the name ${name} implies .${packing} packing, which cannot be written. ${advice}`,
  );
}
