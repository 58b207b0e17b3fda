// What the name of a file says.

import type { Formats } from '../plugin/format.js';
import { formatWithExtension } from './formats.js';

/** The id in `<fileName>__<id><suffix>`: a UUID as in DataX, or under checkpoints a run, a task and a time. */
const OUTPUT_ID = /__(?:[\da-f]{8}(?:[_-][\da-f]{4}){3}[_-]|(?:[\da-f]{8}_\d{6}_)?[\da-f]{12}_)[\da-f]{12}/;
const LEADING_ID = new RegExp(`^${OUTPUT_ID.source}`);

/** What follows the id in a file's name, if a job with this `fileName` could have written the file. */
export function suffixOf(name: string, fileName: string): string | undefined {
  const id = name.startsWith(fileName) && LEADING_ID.exec(name.slice(fileName.length));
  return id ? name.slice(fileName.length + id[0].length) : undefined;
}

const ENDINGS =
  /(?:\.([a-z][a-z\d]*))??(?:\.(gz|gzip|bz2|zip|zstd?|deflate|snappy|xz|lz4|lzo|br|7z|rar|tar|tgz))?$/;

/** The name as its job gave it, so that `q.parquet__<id>` is `q.parquet`. */
export function withoutId(name: string): string {
  return name.replace(OUTPUT_ID, '');
}

/** For `a.csv.gz`, `csv` and `gz`. Either may be empty. */
export function endingsOf(name: string): { format: string; packing: string } {
  const [, format = '', packing = ''] = ENDINGS.exec(withoutId(name).toLowerCase()) ?? [];
  return { format, packing };
}

/** The options that a file's name implies. */
export interface Implied {
  fileFormat?: string;
  fieldDelimiter?: string;
}

/** What a name implies, for a job that sets no format and this `fieldDelimiter`. */
export function impliedBy(formats: Formats, name: string, fieldDelimiter?: string): Implied {
  const { format } = endingsOf(name);
  if (format === 'tsv') return { fieldDelimiter: fieldDelimiter ?? '\t' };
  const fileFormat = formatWithExtension(formats, format)?.name;
  // Another delimiter means plain delimited text: DataX jobs move lines of JSON so, as one column.
  const isOtherText =
    (fileFormat === 'jsonl' || fileFormat === 'csv') && !/^[,;]$/.test(fieldDelimiter ?? ',');
  return { fileFormat: isOtherText ? undefined : fileFormat, fieldDelimiter };
}
