// What the first records of a delimited file or a sheet say about its header and its width.

import { isChosenByName, placeFinder, spellingsOf, type ColumnSpec } from 'datax-ts/files';
import type { SplitRecord } from './readings.js';

const NUMBER = /^[+-]?[\d.,]*\d$/;
const DATE = /^\d{1,4}([-/.])\d\d?\1\d/;
const YEAR = /^(19|20)\d\d$/;
const NO_VALUE = /^(n\/?a|nan|null|none|\\N|-+|\?)$/i;

export interface SampledRecord extends SplitRecord {
  line: number;
  /** The unquoted fields that start or end with a space or tab. */
  padded: number[];
  isOverlong?: boolean;
}

/** The place of the header among the first records that are not blank. It is 0 unless those above it can only be titles. */
export function placeOfHeader(records: SampledRecord[], specs: ColumnSpec[] | undefined): number {
  const named = specs?.filter(isChosenByName) ?? [];
  return named.length > 0 ? placeOfNames(records, named) : placeBelowTitles(records, specs);
}

function placeOfNames(records: SampledRecord[], named: (ColumnSpec & { name: string })[]): number {
  const place = records.findIndex(({ cells }) => {
    const placesOf = placeFinder(cells);
    const found = named.map((spec) => spellingsOf(spec).some((name) => placesOf(name).length > 0));
    return found.includes(true) && named.every(({ isOptional }, column) => isOptional || found[column]);
  });
  if (place <= 0) return 0;
  // A header may also stand below rows, as in a file that was sorted.
  const isTitle = (record: SampledRecord): boolean =>
    isComment(record) ||
    (!record.cells.some(isValue) &&
      (valueCount(record) < valueCount(records[place]) || isSetOff(records, place)));
  return records.slice(0, place).every((record) => isTitle(record) || isLabel(record)) ? place : 0;
}

/** With columns by index, skipHeader may be there only to pass the title, so a line that could be a row is no header. */
function placeBelowTitles(records: SampledRecord[], specs: ColumnSpec[] | undefined): number {
  const isBelowNarrower = (place: number): boolean =>
    records.slice(0, place).every((record) => valueCount(record) < valueCount(records[place]));
  const setOff = records.findIndex((_, place) => isSetOff(records, place) && isBelowNarrower(place));
  const first = records.findIndex((record) => !isComment(record) && valueCount(record) > 1);
  // Below a line of several values, a blank line may lie among rows.
  const isAfterGap = setOff > 0 && (setOff <= first || records[setOff].filledWidth > records[0].filledWidth);
  const place = isAfterGap ? setOff : first;
  // A header may leave its first column unnamed, but a title starts there.
  if (place <= 0 || (!isAfterGap && records[0].cells[0] === '')) return 0;
  const [header, ...rows] = records.slice(place);
  const fitting = rows.filter(
    ({ width, filledWidth }) => filledWidth <= header.width && width >= header.filledWidth,
  );
  if (!hasOnlyWords(header) || fitting.length * 2 <= rows.length) return 0;
  const fields = fieldsAboveValues(header, fitting);
  if (specs) {
    const isTyped = ({ index = -1, type }: ColumnSpec): boolean =>
      type.type !== 'string' && fields.includes(index);
    return specs.some(isTyped) ? place : 0;
  }
  const isMarked = isAfterGap || (records.slice(0, place).every(isComment) && isBelowNarrower(place));
  return fields.length > 0 || isMarked ? place : 0;
}

/** Whether what stands above a header could be a table of its own. */
export function mayBeRows(titles: SampledRecord[]): boolean {
  return (
    titles.filter((record) => valueCount(record) > 1 && !isComment(record) && !isLabel(record)).length > 1
  );
}

/** Whether a title could name a file's only column, whose values hold the delimiter, as `Drama|War` does. */
export function mayNameOneColumn(title: SampledRecord, [header, ...rows]: SampledRecord[]): boolean {
  if (title.width > 1 || isComment(title)) return false;
  if (rows.some(({ width }) => width !== header.width)) return true;
  return !title.text.includes(' ') && fieldsAboveValues(header, rows).length === 0;
}

/** Whether most records have values past the header's last field. */
export function isTooNarrow(header: SampledRecord, records: SampledRecord[]): boolean {
  return records.filter(({ filledWidth }) => filledWidth > header.width).length * 2 > records.length;
}

/** A spreadsheet pads a title to the table's width. A real header often leaves only its first columns unnamed. */
export function isPaddedTitle(header: SampledRecord, records: SampledRecord[]): boolean {
  const under = records.find(({ cells }) =>
    header.cells.some((name, field) => field > 0 && name === '' && cells[field]),
  );
  if (!under) return false;
  const isOneCellAndPadding = valueCount(header) === 1 && header.cells.at(-1) === '';
  const [first, ...others] = under.cells.slice(0, under.filledWidth);
  return isOneCellAndPadding || (!isValue(first) && others.every(isWord));
}

/** Whether the first record of full width has only words, and one of them stands above numbers or dates. */
export function startsWithHeader(records: SampledRecord[]): boolean {
  const widest = Math.max(...records.map(({ filledWidth }) => filledWidth));
  const [first, ...rest] = records.slice(records.findIndex(({ filledWidth }) => filledWidth === widest));
  return rest.length > 0 && hasOnlyWords(first) && fieldsAboveValues(first, rest).length > 0;
}

/** Whether the first record has no number or date, but a word where the others have those, as a row of units does. */
export function mayBeUnits([first, ...rest]: SampledRecord[]): boolean {
  return rest.length > 0 && !first.cells.some(isValue) && fieldsAboveValues(first, rest).length > 0;
}

/** Whether a space follows each delimiter in every record, as in `id, name`. */
export function hasSpacedDelimiters(records: SampledRecord[], delimiter: string): boolean {
  return records.every(({ width, text }) => width > 1 && text.split(`${delimiter} `).length >= width);
}

/** Whether a line has a value of the rows' own kind above each column of numbers or dates, or none at all. */
export function looksLikeRow(top: SampledRecord, rows: SampledRecord[]): boolean {
  if (rows.length === 0) return top.cells.some((cell) => isValue(cell) && !YEAR.test(cell));
  const columns = top.cells.map((cell, field) => ({ cell, values: valuesIn(rows, field) }));
  // A row may lack a value. But a header often leaves its first column unnamed.
  const isMissing = (cell: string, field: number): boolean =>
    NO_VALUE.test(cell) || (cell === '' && field > 0);
  const ofValues = columns.filter(({ cell, values }, field) => values.length > 0 && !isMissing(cell, field));
  // Years and days may name columns of amounts.
  const isAlike = (one: string, other: string): boolean =>
    isValue(one) && DATE.test(one) === DATE.test(other) && (!YEAR.test(one) || YEAR.test(other));
  return (
    ofValues.length > 0 && ofValues.every(({ cell, values }) => values.some((value) => isAlike(cell, value)))
  );
}

/** The fields in which a word stands above numbers or dates. */
function fieldsAboveValues(header: SampledRecord, rows: SampledRecord[]): number[] {
  return header.cells.flatMap((name, field) =>
    isWord(name) && !NO_VALUE.test(name) && valuesIn(rows, field).length > 0 ? field : [],
  );
}

/** The numbers or dates in a field, or none if it has words too. */
function valuesIn(rows: SampledRecord[], field: number): string[] {
  const cells = rows.map((row) => row.cells[field]).filter((cell) => cell && !NO_VALUE.test(cell));
  return cells.every(isValue) ? cells : [];
}

function isSetOff(records: SampledRecord[], place: number): boolean {
  if (place === 0) return false;
  const { line, text } = records[place - 1];
  const distance = records[place].line - line;
  return distance > 1 && distance > text.split(/\r\n?|\n/).length;
}

function hasOnlyWords({ cells, filledWidth }: SampledRecord): boolean {
  return cells.slice(0, filledWidth).every(isWord);
}

function valueCount({ cells }: SampledRecord): number {
  return cells.filter(Boolean).length;
}

function isComment({ text }: SampledRecord): boolean {
  return text.startsWith('# ');
}

function isLabel(record: SampledRecord): boolean {
  return valueCount(record) === 2 && record.cells[0].endsWith(':');
}

function isValue(cell: string): boolean {
  return NUMBER.test(cell) || DATE.test(cell);
}

function isWord(cell: string): boolean {
  return cell !== '' && !isValue(cell);
}
