// What CSV shares with the delimited values of a SequenceFile.

import { DataxError } from 'datax-ts/plugin';
import { NO_BYTE, type ColumnSpec, type CsvConfig, type Dialect, type ReadOptions } from 'datax-ts/files';

export const DEFAULT_DELIMITER = ',';
/** How much of a record's text is looked at. */
export const SAMPLED_LENGTH = 1 << 16;

export const USUAL_DELIMITERS = [',', ';', '\t', '|', '\u0001'];

/** Another usual delimiter, if one cuts the first record into more fields, and most others into as many. */
export function likelierDelimiter(
  sample: { text: string; width: number }[],
  { delimiter, quote }: Dialect,
): string | undefined {
  const unquoted = (text: string): string => outsideQuotes(text, quote);
  const first = unquoted(sample[0].text);
  return USUAL_DELIMITERS.filter((candidate) => candidate !== delimiter.toString()).find((candidate) => {
    const width = first.split(candidate).length;
    if (width <= sample[0].width) return false;
    const agreeing = sample.filter(({ text }) => unquoted(text).split(candidate).length === width);
    return agreeing.length * 2 > sample.length;
  });
}

export function outsideQuotes(text: string, quote: number): string {
  return text
    .split(String.fromCharCode(quote))
    .filter((_, run) => run % 2 === 0)
    .join('');
}

/** The delimiter that the job sets, if it does. */
export function declaredDelimiter(options: ReadOptions): string | undefined {
  return options.csvReaderConfig?.delimiter ?? options.fieldDelimiter;
}

/** The width that most records have. Of equally common ones, that which is nearest above `expected` wins. */
export function usualWidth(widths: number[], expected: number): number {
  const countOf = (width: number): number => widths.filter((other) => other === width).length;
  const distance = (width: number): number => (width < expected ? Number.MAX_VALUE : width - expected);
  const ranked = [...new Set(widths)].sort((a, b) => countOf(b) - countOf(a) || distance(a) - distance(b));
  return ranked.at(0) ?? expected;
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

/** The fewest fields that a record must have for the columns that go by index. */
export function neededWidth(specs: ColumnSpec[]): number {
  return specs.reduce((most, { index = 0 }) => Math.max(most, index + 1), 1);
}
