import type { WriteOptions } from '../../plugin/format-options.js';
import type { Formats } from '../../plugin/format.js';
import { DataxError } from '../../plugin/index.js';
import { compressionOf } from '../compression/codecs.js';
import { endingsOf, impliedBy } from '../file-names.js';
import { formatNamed, formatWithExtension } from '../formats.js';
import { listedNames } from './text-rules.js';

// Text under this name would mislead its reader.
const WELL_KNOWN = /^xls$/;
// Spark and Hive name the pages' codec before the extension.
const PAGE_CODEC = /\.(gz|gzip|zstd?)(?=\.(parquet|orc)$)/i;

/** The options with the format, delimiter and compression that the file's name implies, where the job sets none. */
export function withImplied(formats: Formats, options: WriteOptions): WriteOptions {
  const name = options.fileName + options.suffix;
  const resolved = { ...options, ...(options.fileFormat === undefined && formatOf(formats, name, options)) };
  return {
    ...resolved,
    compress:
      options.compress ?? compressOf(name, formatNamed(formats, resolved.fileFormat)?.container ?? false),
  };
}

/** What the name or the source adds to a commit's file. Empty for CSV that is packed as its suffix says. */
export function impliedFormatOf(formats: Formats, given: WriteOptions): string {
  const { fileFormat = 'csv', fieldDelimiter, compress } = withImplied(formats, given);
  const isPackedByName =
    !given.singleFile && !formatNamed(formats, fileFormat)?.container && !endingsOf(given.suffix).packing;
  return [
    given.fileFormat === undefined && fileFormat !== 'csv' && fileFormat,
    given.fieldDelimiter === undefined && fieldDelimiter,
    given.compress === undefined && isPackedByName && compress,
    typeof given.header === 'boolean' && 'header',
  ]
    .filter(Boolean)
    .join(' ');
}

/** Refuses a name that implies a format which cannot be written. */
export async function checkImplied(formats: Formats, options: WriteOptions): Promise<void> {
  if (options.fileFormat !== undefined) return;
  const name = options.fileName + options.suffix;
  const { format: extension } = endingsOf(name);
  const manifest = formatWithExtension(formats, extension);
  const format = manifest && (await formats.load(manifest));
  const isWritable = format
    ? format.writer !== undefined || format.encode !== undefined
    : !WELL_KNOWN.test(extension);
  if (isWritable) return;
  const advice =
    'Give it another ending, such as .parquet, .xlsx or .csv, or set "fileFormat" (for hdfswriter, "fileType")';
  throw new DataxError(
    'CONFIG',
    `the name ${name} implies the format ${extension}, which cannot be written. ${advice}`,
  );
}

function formatOf(formats: Formats, name: string, options: WriteOptions): Partial<WriteOptions> {
  const { format } = endingsOf(name);
  const { fileFormat, fieldDelimiter } = impliedBy(formats, name, options.fieldDelimiter);
  if (format === 'sql' && options.table !== undefined) return { fileFormat: 'sql' };
  const names = listedNames(options);
  // Some DataX jobs give the whole line as one name, which csv would quote.
  const header =
    fileFormat === 'csv' && names?.length === 1 ? names[0].split(fieldDelimiter ?? ',') : options.header;
  return { fileFormat, fieldDelimiter, header };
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
