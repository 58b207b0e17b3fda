import type { ColumnSettings, Format, Logger } from '../../../plugin/index.js';
import type { Compression } from '../compression/codecs.js';
import type { CsvConfig } from '../text/dialect.js';

export interface ColumnDeclaration {
  name: string;
  /** One of Hive's. */
  type: string;
  nullable?: boolean;
}

/** The keys of any writer of files. */
export interface WriteOptions {
  path: string;
  fileName: string;
  suffix: string;
  writeMode: 'truncate' | 'append' | 'nonConflict';
  singleFile: boolean;
  /** Absent means `text`, though the job has not said that it will be read as that. */
  fileFormat?: 'text' | 'csv' | 'sql' | 'jsonl' | 'line' | 'parquet' | 'par' | 'orc' | 'rc';
  column?: ColumnDeclaration[];
  fieldDelimiter?: string;
  lineDelimiter: string;
  nullFormat?: string;
  dateFormat?: string;
  format?: string;
  /** `true` stands for the names of the rows' columns. */
  header?: string[] | boolean;
  round?: boolean;
  emptyAsNull?: boolean;
  encoding: string;
  compress?: Compression | 'snappy';
  byteEncoding?: 'base64';
  escapeFormulas: boolean;
  csvWriterConfig?: CsvConfig & { forceQualifier?: boolean };
  table?: string;
  quoteChar?: string;
  sqlDialect?: 'mysql' | 'standard';
  commitSize: number;
  parquetSchema?: string;
  parquetUtcTimestamp?: boolean;
}

/** The names that `header` lists, if any. */
export function listedNames({ header }: WriteOptions): string[] | undefined {
  return Array.isArray(header) && header.length > 0 ? header : undefined;
}

export interface WriteContext {
  options: WriteOptions;
  columnSettings: ColumnSettings;
  log: Logger;
  format?: Format;
  /** Names that `truncate` and `nonConflict` are about, beside `<fileName>__<id><suffix>`. */
  isOutput?(name: string): boolean;
}
