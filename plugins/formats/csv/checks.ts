// Finds out from a delimited file's first records whether it is as its job declares it.

import {
  isChosenByName,
  NO_BYTE,
  type ColumnSpec,
  type Layout,
  type ReadContext,
  type RecordScanner,
  type TextWindow,
} from 'datax-ts/files';
import { likelierDelimiter, neededWidth } from '../common/delimiters.js';
import {
  isPaddedTitle,
  isTooNarrow,
  looksLikeRow,
  mayBeRows,
  mayNameOneColumn,
  startsWithHeader,
  type SampledRecord,
} from '../common/first-records.js';
import type { FirstRecords } from './sampling.js';

const DECIMAL_COMMA = /^-?(?:\d+,(?:\d\d?|\d{4,})|\d{1,3}(?:[.\s]\d{3})+,\d+)$/;
const JSON_KEY = /^\s*\{\s*"[^"]*"\s*:/;
const POINT_AND_THREE_DIGITS = /^-?[1-9]\d{0,2}\.\d{3}$/;

export class SampleChecks {
  constructor(
    private readonly context: ReadContext,
    private readonly specs: ColumnSpec[] | undefined,
    private readonly scanner: RecordScanner,
    private readonly text: TextWindow,
  ) {}

  /** For the scanner's last record. */
  checkRecord(): void {
    // The encoding comes first: in the wrong one, all else may look wrong too.
    this.scanner.badBytes(this.text, this.context.options);
    this.checkLineBreak();
  }

  /** `below` is the header and the first rows. */
  checkTitles({ records, count }: Required<FirstRecords>['titles'], below: SampledRecord[]): void {
    const { context, text } = this;
    const [{ line }] = records;
    const setting = `"skipLines": ${count}`;
    const delimiter = this.scanner.dialect.delimiter.toString();
    if (context.options.isAuto && mayBeRows(records))
      throw text.problem(
        line,
        `the lines above line ${count + 1} may be rows. Set ${setting} to leave them out`,
      );
    // Among commas, a value with the delimiter would have quotes.
    if (context.options.isAuto && delimiter !== ',' && mayNameOneColumn(records[0], below)) {
      const advice = `Set ${setting} for a title, or "fieldDelimiter": "," for one column`;
      throw text.problem(line, `this may be a title, or the header of the only column. ${advice}`);
    }
    const problem = text.problem(line, 'what stands above the header is taken for a title, and left out');
    context.log.warn(`${problem.message}. Set ${setting} to say so.`);
  }

  /** For a header that only `auto` implies, which must not cost a file without one its first row. */
  checkImpliedHeader(top: SampledRecord, records: SampledRecord[]): void {
    if (JSON_KEY.test(top.text))
      throw this.text.problem(top.line, 'it looks like JSON Lines. Set "fileFormat" to "jsonl"');
    if (!looksLikeRow(top, records)) return;
    const advice = 'Set skipHeader to false if it is one, or to true if it names the columns';
    throw this.text.problem(top.line, `the first line looks like a row, and not like a header. ${advice}`);
  }

  /** DataX jobs also use skipHeader to pass a title. It is refused wherever it could be mistaken for the header. */
  isMereTitle(top: SampledRecord, records: SampledRecord[]): boolean {
    const { specs, text } = this;
    if (specs?.some(isChosenByName)) return false;
    const isNarrow = isTooNarrow(top, records);
    const { isAuto, skipHeader } = this.context.options;
    // `auto` implies a header, so a job that also sets skipHeader vouches for this line.
    if (!isNarrow && ((isAuto && skipHeader) || !isPaddedTitle(top, records))) return false;
    if (specs && !startsWithHeader(records)) {
      if (!isNarrow) return false;
      if (neededWidth(specs) > top.width || this.context.options.allowRaggedRows) return true;
    }
    const widest = Math.max(...records.map((record) => record.filledWidth));
    const problem = `the header names ${top.cells.filter(Boolean).length} field(s), but the rows have ${widest}`;
    const remedy = isAuto && !isNarrow ? 'set skipHeader to true' : 'list the columns by "index"';
    const otherwise = specs ? '' : `. Otherwise ${remedy}`;
    throw text.problem(top.line, `${problem}. If it is a title, set skipLines${otherwise}`);
  }

  /** Under a line delimiter that it lacks, a whole file would be one record. */
  private checkLineBreak(): void {
    const { text } = this;
    const { dialect, line, start, end } = this.scanner;
    if (dialect.lineBreak.length === 0 || line > 1 || !text.ended || text.at < text.end) return;
    const record = text.bytes.subarray(start, text.at);
    if (record.includes(dialect.lineBreak) || !record.subarray(0, end - start).includes('\n')) return;
    const shown = JSON.stringify(dialect.lineBreak.toString());
    const advice = 'Correct or remove lineDelimiter or csvReaderConfig.recordDelimiter';
    throw text.problem(line, `the file has several lines, but no ${shown}. ${advice}`);
  }

  /** For a job that sets its delimiter. */
  checkDelimiter(sample: SampledRecord[]): void {
    const { specs, text } = this;
    const { dialect } = this.scanner;
    const other = likelierDelimiter(sample, dialect);
    if (!other) return;
    const [{ line, width }] = sample;
    const [shown, declared] = [other, dialect.delimiter.toString()].map((sign) => JSON.stringify(sign));
    const problem = `the fields seem to be separated by ${shown}, not ${declared}. Set "fieldDelimiter": ${shown}`;
    const mismatches = specs
      ? specs.some((spec) => (isChosenByName(spec) ? width === 1 : (spec.index ?? 0) >= width))
      : width === 1 || sample.some((record) => record.width !== width);
    if (mismatches)
      throw text.problem(line, specs ? problem : `${problem}, or list the columns if they are not`);
    const wanted = width === 1 ? 'whole lines are wanted' : `${shown} is part of the values`;
    this.context.log.warn(`${text.problem(line, problem).message} unless ${wanted}.`);
  }

  /** DataX reads `text` like CSV, so a job may say `text` of a file that quotes every field. */
  checkQuotes([first, ...rest]: SampledRecord[], hasHeader: boolean): void {
    const { text } = this;
    const { quote, delimiter } = this.scanner.dialect;
    if (quote !== NO_BYTE || this.context.options.csvReaderConfig?.useTextQualifier !== undefined) return;
    const isQuoted = (record: SampledRecord): boolean =>
      record.width > 1 && record.text.split(delimiter.toString()).every((field) => /^".*"$/s.test(field));
    if (!isQuoted(first) || !(hasHeader || (rest.length > 0 && rest.every(isQuoted)))) return;
    const advice = 'Read it as csv, or set csvReaderConfig.useTextQualifier to false to keep them';
    throw text.problem(
      first.line,
      `every field is in quotes, which are plain text in this format. ${advice}`,
    );
  }

  /** Beside numbers with a decimal comma, `12.000` is more likely twelve thousand than twelve. */
  checkPoints(records: SampledRecord[], layout: Layout): void {
    const { schema, sources } = layout;
    const { isAuto } = this.context.options;
    if (this.scanner.dialect.delimiter.toString() === ',') return;
    if (!records.some(({ cells }) => cells.some((cell) => DECIMAL_COMMA.test(cell)))) return;
    for (const [column, { name, type }] of schema.entries()) {
      const isNumber = (isAuto ?? false) || type === 'long' || type === 'double';
      if (!isNumber || layout.hasNumberFormat(column)) continue;
      const cellOf = ({ cells }: SampledRecord): string => cells[sources[column]] ?? '';
      const pointed = records.filter((record) => cellOf(record).includes('.'));
      if (pointed.length === 0 || !pointed.every((record) => POINT_AND_THREE_DIGITS.test(cellOf(record))))
        continue;
      const problem = `the file has decimal commas, so the point in "${cellOf(pointed[0])}" of column "${name}" may group thousands`;
      const advice = 'Set "numberFormat": "1.234,5" if it does, or "1234.5" if not';
      throw this.text.problem(pointed[0].line, `${problem}. ${advice}`);
    }
  }

  notePadding(records: SampledRecord[], { sources, takesAnyText }: Layout): void {
    const padded = new Set(records.flatMap((record) => record.padded));
    if (!sources.some((field, column) => takesAnyText[column] && padded.has(field))) return;
    this.context.log.warn(
      'Spaces around unquoted values are kept, where DataX removes them. Set csvReaderConfig.trimWhitespace to choose.',
    );
  }
}
