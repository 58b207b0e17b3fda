// A sheet states neither its columns' types nor, reliably, its size. So it is read through once before any row is given.

import type { Column } from 'datax-ts/plugin';
import { lettersOf, MOST_COLUMNS } from './limits.js';
import type { SheetRows } from './sheet-rows.js';
import { BOOL, DATE, DATETIME, DECIMAL, LONG_WHOLE, LONG_WHOLE_DIGITS, NUMBERS } from './values.js';
import { TEXT, TIME, WHOLE } from './values.js';

/** What a cell takes in a batch, even if it is NULL. */
const CELL_BYTES = 8;
const VALUES = NUMBERS | DATE | DATETIME | TIME | BOOL | TEXT;
const DATE_ADVICE = 'If they are dates, give their cells the format of a date in the workbook';

/** Which of a sheet's rows are data. */
export interface RowChoice {
  skipLines: number;
  hasHeader: boolean;
  /** Addax's `skipRows`, which comes after the header and counts only the rows that the sheet stores. */
  skipStoredRows: number;
  skipFooter: number;
  skipEmptyRows: boolean;
}

interface HeldRow {
  number: number;
  kinds: Uint16Array;
}

export class Survey {
  header?: { number: number; names: string[]; isText: boolean };
  /** The numbers of the first and the last row of data. */
  first: number;
  last = 0;
  /** The rows between those that are not empty. */
  filledRows = 0;
  width = 0;
  private textBytes = 0;
  private toSkip: number;
  private readonly kinds = new Uint16Array(MOST_COLUMNS);
  /** The rows that may yet prove to be the footer. */
  private readonly held: HeldRow[] = [];

  constructor(private readonly choice: RowChoice) {
    this.first = choice.skipLines + 1;
    this.toSkip = choice.skipStoredRows;
  }

  get rowCount(): number {
    return this.choice.skipEmptyRows ? this.filledRows : Math.max(0, this.last - this.first + 1);
  }

  /** What the rows take in batches. A far cell or a repeated shared string can make that far more than the file has. */
  get bytes(): number {
    return this.rowCount * this.width * CELL_BYTES + this.textBytes;
  }

  get lastCell(): string {
    return `${lettersOf(Math.max(0, this.width - 1))}${this.last}`;
  }

  add(rows: SheetRows): void {
    const { hasHeader, skipFooter } = this.choice;
    const { number, width, isEmpty } = rows;
    this.textBytes = rows.valueBytes;
    if (number < this.first) return;
    if (hasHeader && !this.header) {
      if (!isEmpty || this.toSkip > 0) this.takeHeader(rows);
    } else if (this.toSkip > 0) {
      this.toSkip--;
      this.first = number + 1;
    } else if (!isEmpty) {
      rows.skim();
      if (skipFooter === 0) return this.count(number, rows.kinds, width);
      this.held.push({ number, kinds: rows.kinds.slice(0, width) });
      while (this.held[0].number <= number - skipFooter) {
        const row = this.held.shift() as HeldRow;
        this.count(row.number, row.kinds, row.kinds.length);
      }
    }
  }

  columns(): Column[] {
    return Array.from({ length: this.width }, (_, column) => ({
      name: this.header ? (this.header.names[column] ?? '') : `column${column}`,
      ...typeOf(this.kinds[column] & VALUES),
    }));
  }

  private takeHeader(rows: SheetRows): void {
    const names = Array.from({ length: rows.width }, (_, column) => rows.textAt(column));
    const isText = names.every((_, column) => !(rows.kinds[column] & VALUES & ~TEXT));
    this.header = { number: rows.number, names, isText };
    this.width = names.length;
    this.first = rows.number + 1;
  }

  private count(number: number, kinds: Uint16Array, width: number): void {
    for (let column = 0; column < width; column++) this.kinds[column] |= kinds[column];
    this.width = Math.max(this.width, width);
    this.last = number;
    this.filledRows++;
  }
}

/** A column that mixes kinds is text, which holds each of them unchanged. */
function typeOf(kinds: number): Omit<Column, 'name'> {
  const isAmong = (allowed: number): boolean => kinds !== 0 && (kinds & ~allowed) === 0;
  if (isAmong(NUMBERS)) return { ...numberTypeOf(kinds), dateUnitAdvice: DATE_ADVICE };
  if (kinds === DATE) return { type: 'date', temporal: 'date' };
  if (isAmong(DATE | DATETIME)) return { type: 'date', temporal: 'datetime' };
  if (kinds === TIME) return { type: 'date', temporal: 'time', scale: 3 };
  if (kinds === BOOL) return { type: 'bool' };
  // A real number is spelled plainly, so its column must not be read as if all of it followed `numberFormat`.
  return kinds & NUMBERS ? { type: 'string' } : { type: 'string', blankIsNull: true };
}

function numberTypeOf(kinds: number): Omit<Column, 'name'> {
  if (kinds === WHOLE) return { type: 'long', bits: 64 };
  if ((kinds | WHOLE) === (WHOLE | LONG_WHOLE)) return { type: 'long', precision: LONG_WHOLE_DIGITS };
  return kinds & DECIMAL ? { type: 'double', meaning: 'decimal' } : { type: 'double' };
}
