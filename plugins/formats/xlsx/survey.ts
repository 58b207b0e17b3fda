// A sheet states neither its columns' types nor, reliably, its size. So it is read through once before any row is given.

import type { Column } from 'datax-ts/plugin';
import { GrowingBuffer, namesTotal } from 'datax-ts/files';
import { typeOf } from './column-types.js';
import { lettersOf, MOST_COLUMNS } from './limits.js';
import type { SheetRows } from './sheet-rows.js';
import { COMPUTED, TEXT, VALUES } from './values.js';

/** What a cell takes in a batch, even if it is NULL. */
const CELL_BYTES = 8;
const LABEL_BYTES = 24;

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
  /** Of the last row: the column of its first value, the start of that if it is text, and the kinds that are new in it. */
  private labelColumn = 0;
  private readonly label = new GrowingBuffer();
  private newKinds = 0;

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

  /** The columns left of a table with a header, which have neither a name nor a value. */
  get margin(): number {
    const named = this.header?.names.findIndex(Boolean) ?? -1;
    const filled = this.kinds.subarray(0, Math.max(0, named)).findIndex(Boolean);
    return Math.max(0, filled < 0 ? named : filled);
  }

  /** A total may also have no label, and show only in a formula below plain values. */
  get endsInTotal(): boolean {
    const isUnlabelled = this.labelColumn > this.margin && this.filledRows > 2;
    return (
      namesTotal(this.label.content.toString().trim()) || (isUnlabelled && (this.newKinds & COMPUTED) !== 0)
    );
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
      this.noteLabel(rows);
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
      ...typeOf(this.kinds[column]),
    }));
  }

  private takeHeader(rows: SheetRows): void {
    const names = Array.from({ length: rows.width }, (_, column) => rows.textAt(column));
    const isText = names.every((_, column) => !(rows.kinds[column] & VALUES & ~TEXT));
    this.header = { number: rows.number, names, isText };
    this.width = names.length;
    this.first = rows.number + 1;
  }

  private noteLabel({ kinds, starts, ends, width, text }: SheetRows): void {
    let column = 0;
    while (column < width - 1 && !(kinds[column] & VALUES)) column++;
    this.labelColumn = column;
    this.label.length = 0;
    if (!(kinds[column] & TEXT)) return;
    this.label.reserve(LABEL_BYTES);
    this.label.copy(text.view, starts[column], Math.min(ends[column], starts[column] + LABEL_BYTES));
  }

  private count(number: number, kinds: Uint16Array, width: number): void {
    let newKinds = 0;
    for (let column = 0; column < width; column++) {
      newKinds |= kinds[column] & ~this.kinds[column];
      this.kinds[column] |= kinds[column];
    }
    this.newKinds = newKinds;
    this.width = Math.max(this.width, width);
    this.last = number;
    this.filledRows++;
  }
}
