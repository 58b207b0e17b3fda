import { DataxError } from '../../../plugin/index.js';
import { NO_BYTE } from './bytes.js';

/** The keys that `csvReaderConfig` and `csvWriterConfig` share. */
export interface CsvConfig {
  textQualifier?: string;
  useTextQualifier?: boolean;
  escapeMode?: 1 | 2;
  delimiter?: string;
  recordDelimiter?: string;
  comment?: string;
}

/** How fields and records are set apart. */
export interface Dialect {
  /** Empty if a record is one field. */
  delimiter: Buffer;
  /** When reading, empty for any of LF, CRLF and CR. */
  lineBreak: Buffer;
  quote: number;
  /** Escapes are made with a backslash: inside quotes, or anywhere if there is no `quote`. */
  backslash: boolean;
  comment: number;
}

export function linesDialect(lineBreak = ''): Dialect {
  return {
    delimiter: Buffer.alloc(0),
    lineBreak: Buffer.from(lineBreak),
    quote: NO_BYTE,
    backslash: false,
    comment: NO_BYTE,
  };
}

export function csvDialect(config: CsvConfig, fieldDelimiter: string, lineDelimiter = ''): Dialect {
  const { delimiter = fieldDelimiter, recordDelimiter = lineDelimiter, textQualifier = '"' } = config;
  const quote = config.useTextQualifier === false ? NO_BYTE : oneByte('textQualifier', textQualifier);
  const backslash = config.escapeMode === 2;
  const refuse = (problem: string): never => {
    throw new DataxError('CONFIG', `fieldDelimiter ${JSON.stringify(delimiter)} ${problem}`);
  };
  if (delimiter === '') refuse('is empty. For whole lines, set "fileFormat": "line"');
  if (/^\\(t|u[\da-f]{4}|0\d\d)$/i.test(delimiter))
    refuse('has a backslash too many. Write a tab as "\\t", and a control character like "\\u0001"');
  if (Buffer.from(delimiter + recordDelimiter).includes(quote) && quote !== NO_BYTE)
    refuse('and the line delimiter must not hold the quote character');
  if (backslash && /[\\a-z\d]/.test(delimiter + recordDelimiter))
    refuse('and the line delimiter must not hold a backslash, letter or digit when escapeMode is 2');
  // A delimiter before each newline, as in "|\n", is common and cannot be mistaken.
  const overlaps =
    recordDelimiter !== '' && !recordDelimiter.endsWith('\n') && recordDelimiter.includes(delimiter);
  if (overlaps || (recordDelimiter ? delimiter.includes(recordDelimiter) : /[\r\n]/.test(delimiter)))
    refuse('cannot be told from the end of a line');
  return {
    delimiter: Buffer.from(delimiter),
    lineBreak: Buffer.from(recordDelimiter),
    quote,
    backslash,
    comment: commentOf(config),
  };
}

export function commentOf({ comment = '#' }: CsvConfig): number {
  return oneByte('comment', comment);
}

function oneByte(key: string, text: string): number {
  if (/^[^\r\n]$/.test(text) && Buffer.byteLength(text) === 1) return text.charCodeAt(0);
  throw new DataxError('CONFIG', `${key} must be one ASCII character, not ${JSON.stringify(text)}`);
}
