import type { ColumnSettings, Format, Json, Logger } from '../../../plugin/index.js';
import type { ReadCompression } from '../compression/codecs.js';
import type { CsvConfig } from '../text/dialect.js';

export type ReadFormat =
  | 'csv'
  | 'text'
  | 'jsonl'
  | 'line'
  | 'dirty'
  | 'blob'
  | 'seq'
  | 'sequence'
  | 'avro'
  | 'parquet'
  | 'par'
  | 'orc'
  | 'rc';

/** The keys of any reader of files. */
export interface ReadOptions {
  /** If the job sets none, each file is read in the format that its name implies. */
  fileFormat?: ReadFormat;
  /** The options for such a file, if they are not simply these with that format, or with `csv` for none. */
  forFormat?(implied?: ReadFormat): ReadOptions;
  sequenceRecord: 'keyValue' | 'fields';
  parquetUtcTimestamp?: boolean;
  column?: Json[];
  fieldDelimiter?: string;
  lineDelimiter?: string;
  allowRaggedRows?: boolean;
  encoding: string;
  decodeErrorPolicy: 'fail' | 'dirty' | 'replace' | 'ignore';
  compress?: ReadCompression;
  nullFormat?: string;
  byteEncoding?: 'base64';
  skipHeader: boolean;
  skipLines: number;
  maxRecordBytes: number;
  maxLineLength?: number;
  csvReaderConfig?: CsvConfig & {
    trimWhitespace?: boolean;
    useComments?: boolean;
    skipEmptyRecords?: boolean;
  };
}

export interface ReadContext {
  options: ReadOptions;
  columnSettings: ColumnSettings;
  log: Logger;
  format?: Format;
}

/** The text that ends a record. Empty for any of LF, CRLF and CR, which is what people mean by `"\n"`. */
export function lineBreakOf({ lineDelimiter = '', csvReaderConfig }: ReadOptions): string {
  return csvReaderConfig?.recordDelimiter ?? (lineDelimiter === '\n' ? '' : lineDelimiter);
}
