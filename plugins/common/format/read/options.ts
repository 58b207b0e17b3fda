import type { ColumnSettings, Format, Json, Logger } from 'datax-ts/plugin';
import type { ReadCompression } from '../compression/codecs.js';
import type { CsvConfig } from '../text/dialect.js';

/** The keys of any reader of files. */
export interface ReadOptions {
  fileFormat:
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
