// Reads a job's own files, so that it can be verified.

import type { ReadOptions } from '../../plugin/format-options.js';
import { DataxError, type Column, type Json, type Reader, type Schema } from '../../plugin/index.js';
import { entryAt } from '../find-files.js';
import { formatNamed } from '../formats.js';
import type { Division, Partitioning } from '../partitions/partitioning.js';
import { fileReader } from '../read/file-reader.js';
import { compressionFor, type OutputFiles } from './output-files.js';
import { listedNames } from './text-rules.js';

const MOST_RECORD_BYTES = 512 << 20;

/** A reader of the files at `paths`, which hold rows of this schema and may still lie under other names. */
export async function readerOf(
  files: OutputFiles,
  paths: string[],
  schema: Schema | undefined,
  partitioning?: Partitioning,
): Promise<Reader> {
  const { storage, context, rows, folder } = files;
  // Without rows there is no partition.
  if (paths.length === 0 && !partitioning)
    throw new DataxError('VERIFY', `${folder} has no file of this job, such as ${files.singleName}`);
  const division = schema && partitioning?.divisionOf(schema);
  const written = rows.declared ?? division?.fileSchema ?? schema;
  const keepsTypes = rows.isContainer && !rows.readBack;
  const options: ReadOptions = {
    fileFormat: context.options.fileFormat ?? 'text',
    encoding: 'UTF-8',
    decodeErrorPolicy: 'fail',
    skipLines: 0,
    maxRecordBytes: MOST_RECORD_BYTES,
    ...(!keepsTypes && textOptions(files, written)),
    ...rows.readBack,
  };
  if (division) options.column = withKeys(options.column, division);
  // The reader's advice is about options that the job does not have.
  const quietly = context.log.debug.bind(context.log);
  const log = { debug: quietly, info: quietly, warn: quietly };
  const rules = {
    option: 'path',
    filesAt: async (path: string) => [await entryAt(storage, path)],
    hasDataAround: () => Promise.resolve(false),
  };
  const reader = await fileReader(storage, paths, { ...context, options, log }, rules);
  if (keepsTypes) return reader;
  const asCompared = (found: Schema): Schema =>
    found.map((column, index) => {
      const place = division ? division.filePlaces.indexOf(index) : index;
      return place < 0 ? column : comparedAs(column, written?.[place]);
    });
  return { ...reader, check: async (needs) => ((await reader.check?.(needs)) ?? []).map(asCompared) };
}

/** The entries for the files' own columns, with those for the folders where the source has them. */
function withKeys(own: ReadOptions['column'], { filePlaces, keyPlaces, keySchema }: Division): Json[] {
  const entries: Json[] = [];
  for (const [index, place] of filePlaces.entries())
    entries[place] = Array.isArray(own) ? own[index] : { index };
  for (const [index, key] of keySchema.entries())
    entries[keyPlaces[index]] = {
      name: key.name,
      type: key.temporal === 'instant' ? 'instant' : typeNameOf(key),
    };
  return entries;
}

function comparedAs(found: Column, written = found): Column {
  // An instant's text is on the clock of its source. So it is read as text, and cast in that column's zone.
  if (written.temporal === 'instant') return written;
  // JSON within a line has a spelling of its own.
  return found.meaning === 'json' ? { ...written, nativeType: 'jsonl', isParsed: true } : found;
}

function textOptions({ context, rows }: OutputFiles, schema: Schema | undefined): Partial<ReadOptions> {
  const { options, formats } = context;
  const { fileFormat = 'text', encoding, lineDelimiter, nullFormat, byteEncoding } = options;
  const format = options.dateFormat ?? options.format;
  const formatName = formatNamed(formats, fileFormat)?.name;
  const column = schema?.map((one, index) => ({
    index,
    name: one.name,
    type:
      formatName === 'jsonl' && (one.meaning === 'json' || one.meaning === 'array')
        ? 'json'
        : typeNameOf(one),
    ...(one.type === 'date' && format !== undefined && { format }),
  }));
  const shared = { column, encoding, lineDelimiter, byteEncoding, compress: compressionFor(rows, options) };
  if (formatName !== 'csv') return shared;
  return {
    ...shared,
    fieldDelimiter: options.fieldDelimiter ?? ',',
    nullFormat: nullFormat ?? (fileFormat === 'line' ? undefined : 'null'),
    skipHeader: options.header === true || listedNames(options) !== undefined,
    csvReaderConfig: {
      useTextQualifier: fileFormat === 'csv',
      ...(fileFormat === 'csv' && options.csvWriterConfig),
      useComments: false,
      trimWhitespace: false,
      skipEmptyRecords: false,
    },
  };
}

function typeNameOf({ type, temporal = 'datetime' }: Column): string {
  if (type !== 'date') return type;
  if (temporal === 'instant') return 'string';
  return temporal === 'date' ? 'dateOnly' : temporal;
}
