// What the name of a file says.

/** The id in `<fileName>__<id><suffix>`: a UUID as in DataX, or under checkpoints a run, a task and a time. */
const OUTPUT_ID = /__(?:[\da-f]{8}(?:[_-][\da-f]{4}){3}[_-]|(?:[\da-f]{8}_\d{6}_)?[\da-f]{12}_)[\da-f]{12}/;
const LEADING_ID = new RegExp(`^${OUTPUT_ID.source}`);

/** What follows the id, if a job with this `fileName` could have written the file. */
export function suffixOf(name: string, fileName: string): string | undefined {
  const id = name.startsWith(fileName) && LEADING_ID.exec(name.slice(fileName.length));
  return id ? name.slice(fileName.length + id[0].length) : undefined;
}

const FORMATS = new Map(
  Object.entries({
    csv: 'csv',
    jsonl: 'jsonl',
    ndjson: 'jsonl',
    json: 'jsonl',
    parquet: 'parquet',
    parq: 'parquet',
    avro: 'avro',
    seq: 'seq',
  } as const),
);
const ENDINGS = /(?:\.([a-z]+))??(?:\.(gz|gzip|bz2|zip|zstd?|deflate|snappy|xz|lz4|lzo|br|7z|rar|tar|tgz))?$/;

/** The name as its job gave it, so that `q.parquet__<id>` is `q.parquet`. */
export function withoutId(name: string): string {
  return name.replace(OUTPUT_ID, '');
}

/** For `a.csv.gz`, `csv` and `gz`. Either may be empty. */
export function endingsOf(name: string): { format: string; packing: string } {
  const [, format = '', packing = ''] = ENDINGS.exec(withoutId(name).toLowerCase()) ?? [];
  return { format, packing };
}

export interface Implied {
  fileFormat?: 'csv' | 'jsonl' | 'parquet' | 'avro' | 'seq';
  fieldDelimiter?: string;
}

/** What a name implies, for a job that sets no format and this `fieldDelimiter`. */
export function impliedBy(name: string, fieldDelimiter?: string): Implied {
  const { format } = endingsOf(name);
  if (format === 'tsv') return { fieldDelimiter: fieldDelimiter ?? '\t' };
  const fileFormat = FORMATS.get(format);
  // Another delimiter means plain delimited text: DataX jobs move lines of JSON so, as one column.
  const isOtherText =
    (fileFormat === 'jsonl' || fileFormat === 'csv') && !/^[,;]$/.test(fieldDelimiter ?? ',');
  return { fileFormat: isOtherText ? undefined : fileFormat, fieldDelimiter };
}

/** The format that the job sets, or else the one that the name implies, or else CSV. */
export function formatOf(name: string, job: { fileFormat?: string; fieldDelimiter?: string }): string {
  return job.fileFormat ?? impliedBy(name, job.fieldDelimiter).fileFormat ?? 'csv';
}
