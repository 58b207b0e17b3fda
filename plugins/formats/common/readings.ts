// Finds the delimiter of a file whose job sets none, by comparing what each usual one makes of its first records.

import { isChosenByName, Layouts, type ColumnSpec, type Layout, type ReadContext } from 'datax-ts/files';
import { DataxError } from 'datax-ts/plugin';
import { DEFAULT_DELIMITER, neededWidth, outsideQuotes } from './delimiters.js';

// In fewer records, a sign that a value happens to hold looks as regular as a delimiter.
const RECORDS_THAT_SHOW_A_PATTERN = 3;

/** How well the records agree on a number of fields, from worst to best. */
const ONE_FIELD = 0;
const RAGGED = 1;
const MOSTLY_EVEN = 2;
const EVEN = 3;

export interface SplitRecord {
  text: string;
  width: number;
  /** Its width without the empty fields at its end. */
  filledWidth: number;
  /** The start of each field, trimmed. */
  cells: string[];
  hasStrayQuote?: boolean;
}

/** The first records of a file under one delimiter. */
export interface Reading {
  delimiter: string;
  quote: number;
  header?: SplitRecord & { names: string[] };
  rows: SplitRecord[];
}

interface Rated extends Reading {
  records: SplitRecord[];
  evenness: number;
}

export class DelimiterFinder {
  private readonly layouts: Layouts;

  constructor(
    private readonly context: ReadContext,
    private readonly specs: ColumnSpec[] | undefined,
  ) {
    this.layouts = new Layouts(context, { blankIsNull: true });
  }

  /** The first reading is the comma's. `problem` makes the error for a file that fits several. */
  choose(readings: Reading[], problem: (message: string) => Error): string {
    const [comma, ...others] = readings.map((reading) => this.rated(reading));
    const fitting = this.specs ? this.fittingColumns(comma, others) : fittingShape(comma, others);
    const { delimiter } = fitting[0];
    if (fitting.length > 1) {
      const [first, second] = fitting.map((reading) => JSON.stringify(reading.delimiter));
      const advice = `Set "fieldDelimiter": ${second}, or ${first} if that is right`;
      throw problem(`the fields may be separated by ${second} or by ${first}. ${advice}`);
    }
    if (delimiter === DEFAULT_DELIMITER) return delimiter;
    const found = `Fields are taken to be separated by ${JSON.stringify(delimiter)}`;
    // Version 0.1.0 could read such a file by its commas.
    if (!this.specs && comma.evenness > ONE_FIELD)
      this.context.log.warn(`${found}, which fits better than ",". Set fieldDelimiter to choose.`);
    else this.context.log.info(`${found}, since fieldDelimiter is not set.`);
    return delimiter;
  }

  private rated(reading: Reading): Rated {
    const { header, rows } = reading;
    // Above columns that go by index, skipHeader may pass a title.
    const isTitle = header?.width === 1 && neededWidth(this.specs ?? []) > 1 && rows.length > 0;
    const records = header && !isTitle ? [header, ...rows] : rows;
    return { ...reading, records, evenness: evennessOf(records) };
  }

  private fittingColumns(comma: Rated, others: Rated[]): Rated[] {
    const fitting = others.filter((other) => other.records.some(isSplit) && this.fits(other));
    if (this.fits(comma)) {
      if (this.specs?.some(isChosenByName)) return [comma];
      return [comma, ...rivalsOf(comma, fitting).filter(({ evenness }) => evenness > RAGGED)];
    }
    // If the columns fit no reading, the likeliest gives the most useful error.
    return fitting.length > 0 ? mostEven(fitting) : mostEven([comma, ...others]).slice(0, 1);
  }

  /** Whether the header has the job's names, and some row its fields and types. */
  private fits({ header, rows }: Reading): boolean {
    const layout = this.layoutFor(header?.names ?? []);
    if (!layout) return false;
    if (rows.length === 0 || this.specs?.some(isChosenByName)) return (header?.width ?? 0) >= layout.width;
    // A number that lacks its numberFormat still shows where its field ends.
    const takes = (column: number, cell: string): boolean =>
      layout.takes(column, cell) || layout.takes(column, cell.replace(/(?<=\d)[.,](?=\d)/g, ''));
    return rows.some(
      ({ width, cells }) =>
        width >= layout.width &&
        layout.sources.every((field, column) => field < 0 || takes(column, cells[field])),
    );
  }

  private layoutFor(names: string[]): Layout | undefined {
    try {
      return this.layouts.forHeader(this.specs ?? [], names, (message) => new DataxError('SCHEMA', message));
    } catch (error) {
      if (error instanceof DataxError && error.code === 'SCHEMA') return undefined;
      throw error;
    }
  }
}

/** For a job without `column`, which has only the numbers of fields to go by. */
function fittingShape(comma: Rated, others: Rated[]): Rated[] {
  const best = mostEven(rivalsOf(comma, others));
  if (best.length === 0) return [comma];
  const [{ evenness }] = best;
  const isCommaLikely = comma.evenness >= MOSTLY_EVEN && !isPunctuation(comma);
  return evenness === comma.evenness || evenness === RAGGED || isCommaLikely ? [comma, ...best] : best;
}

/** The readings that are as good as the comma's, leaving out those of a sign that is plainly part of a value. */
function rivalsOf(comma: Rated, others: Rated[]): Rated[] {
  const isInValue = (other: Rated): boolean => {
    if (comma.evenness === ONE_FIELD || isPunctuation(comma)) return false;
    const surplus = comma.records[0].width - other.records[0].width;
    return isPunctuation(other)
      ? surplus >= 0
      : surplus > 0 && other.records.length < RECORDS_THAT_SHOW_A_PATTERN;
  };
  return others.filter((other) => other.evenness >= Math.max(RAGGED, comma.evenness) && !isInValue(other));
}

function mostEven(readings: Rated[]): Rated[] {
  const best = Math.max(...readings.map(({ evenness }) => evenness));
  return readings.filter(({ evenness }) => evenness === best);
}

function evennessOf(records: SplitRecord[]): number {
  const [first] = records;
  if (records.length === 0 || !isSplit(first)) return ONE_FIELD;
  const split = records.filter(isSplit);
  const even = split.filter(
    ({ width, filledWidth }) => filledWidth <= first.width && width >= first.filledWidth,
  );
  if (even.length === records.length) return EVEN;
  if (even.length * 2 > records.length) return MOSTLY_EVEN;
  return split.length * 2 > records.length ? RAGGED : ONE_FIELD;
}

function isSplit({ width, hasStrayQuote }: SplitRecord): boolean {
  return width > 1 && !hasStrayQuote;
}

/** Whether the sign always comes before a space, as in prose, or is a comma between digits or a tab beside a comma. */
function isPunctuation({ delimiter, quote, records }: Rated): boolean {
  return records.every(({ text }) =>
    outsideQuotes(text, quote)
      .replace(/(?<=\d),(?=\d)|(?<=,)\t|\t(?=,)/g, '')
      .split(delimiter)
      .slice(1)
      .every((field) => field.startsWith(' ')),
  );
}
