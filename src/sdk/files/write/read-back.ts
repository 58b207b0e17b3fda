// Reads a job's own files, so that it can be verified.

import type { ReadOptions } from '../../plugin/format-options.js';
import { DataxError, type Column, type Reader, type Schema } from '../../plugin/index.js';
import { entryAt } from '../find-files.js';
import { formatNamed } from '../formats.js';
import { fileReader } from '../read/file-reader.js';
import { compressionFor, type OutputFiles } from './output-files.js';
import { listedNames } from './text-rules.js';

const MOST_RECORD_BYTES = 512 << 20;

/** A reader of the files at `paths`, which hold rows of this schema and may still lie under other names. */
export function readerOf(files: OutputFiles, paths: string[], schema: Schema | undefined): Promise<Reader> {
  const { storage, context, rows, folder } = files;
  if (paths.length === 0)
    throw new DataxError('VERIFY', `${folder} has no file of this job, such as ${files.singleName}`);
  const options: ReadOptions = {
    fileFormat: context.options.fileFormat ?? 'text',
    encoding: 'UTF-8',
    decodeErrorPolicy: 'fail',
    skipLines: 0,
    maxRecordBytes: MOST_RECORD_BYTES,
    ...(!rows.isContainer && textOptions(files, rows.declared ?? schema)),
  };
  // The reader's advice is about options that the job does not have.
  const quietly = context.log.debug.bind(context.log);
  const log = { debug: quietly, info: quietly, warn: quietly };
  const rules = {
    option: 'path',
    filesAt: async (path: string) => [await entryAt(storage, path)],
    hasDataAround: () => Promise.resolve(false),
  };
  return fileReader(storage, paths, { ...context, options, log }, rules);
}

function textOptions({ context, rows }: OutputFiles, schema: Schema | undefined): Partial<ReadOptions> {
  const { options, formats, columnSettings } = context;
  const { fileFormat = 'text', encoding, lineDelimiter, nullFormat, byteEncoding } = options;
  const format = options.dateFormat ?? options.format;
  const formatName = formatNamed(formats, fileFormat)?.name;
  const pattern = format ?? columnSettings.options.datetimeFormat;
  // Without an offset, an instant is written on the clock of its source, and must be compared on that.
  const hasOffsets = (formatName === 'jsonl' && format === undefined) || columnSettings.pattern(pattern).hasOffset;
  const column = schema?.map((one, index) => ({
    index,
    name: one.name,
    type: typeNameOf(one, hasOffsets),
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

function typeNameOf({ type, temporal = 'datetime' }: Column, hasOffsets: boolean): string {
  if (type !== 'date') return type;
  if (temporal === 'instant' && !hasOffsets) return 'datetime';
  return temporal === 'date' ? 'dateOnly' : temporal;
}
