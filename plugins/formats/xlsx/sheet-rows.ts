import { BadValue } from 'datax-ts/plugin';
import { tooLarge, type GrowingBuffer } from 'datax-ts/files';
import { lettersOf, MOST_COLUMNS } from './limits.js';
import { Shown } from './number-formats.js';
import { PlainCell } from './plain-cell.js';
import type { SharedStrings } from './shared-strings.js';
import { appendAscii, appendIso, appendSerial, settleNumber, takeSerial } from './values.js';
import { BOOL, EMPTY_TEXT, FLAWED, STATED_NULL, TEXT } from './values.js';
import { idIn, idOf, NOT_UNICODE, XmlScanner, type Attribute } from './xml-scanner.js';

const [DATA, ROW, CELL, VALUE, FORMULA, INLINE, MERGED] = 'sheetData row c v f is mergeCell'
  .split(' ')
  .map(idOf);
const [NUMBER, SHARED, INLINE_TEXT, FORMULA_TEXT, BOOLEAN, ERROR, ISO_DATE] = 'n s inlineStr str b e d'
  .split(' ')
  .map(idOf);
const ZERO = 0x30;
const UPPER_A = 0x41;
const LOWER_CASE = 0x20;
const MOST_INDEX_DIGITS = 9;
const MOST_SHOWN = 40;
const BOOLEANS = new Map(Object.entries({ 1: 'true', 0: 'false', true: 'true', false: 'false' }));
const NO_RESULT = 'its formula has no saved result. Open the workbook in a spreadsheet program, and save it';

/** What the cells of a workbook's sheets depend on. */
export interface CellContext {
  strings: SharedStrings;
  /** By the number of a style. */
  formats: Shown[];
  is1904: boolean;
  /** Its writer asks that formulas be computed when it is opened, so a result of 0 may be a placeholder. */
  isUncomputed: boolean;
  nullTexts: Buffer[];
  maxRecordBytes: number;
}

/** The rows that a sheet stores, one at a time, with their values as canonical text. */
export class SheetRows {
  readonly xml: XmlScanner;
  readonly text: GrowingBuffer;
  /** The row's number, from 1. */
  number = 0;
  /** The columns up to its last value. */
  width = 0;
  /** It has no value, but for the empty text of formulas. */
  isEmpty = true;
  /** By column. */
  readonly kinds = new Uint16Array(MOST_COLUMNS);
  readonly starts = new Int32Array(MOST_COLUMNS);
  readonly ends = new Int32Array(MOST_COLUMNS);
  readonly flaws = new Map<number, string>();
  hasMergedCells = false;
  /** The bytes of all rows' values so far. */
  valueBytes = 0;

  private skims = false;
  private readonly plain = new PlainCell();
  private isInData = false;
  private isInRow = false;
  private isInCell = false;
  private isInString = false;
  private previous = 0;
  private isNumbered = false;
  // The cell that is being read.
  private column = -1;
  private start = 0;
  private style = -1;
  private type = 0;
  private hasValue = false;
  private hasFormula = false;

  constructor(private readonly context: CellContext) {
    this.xml = new XmlScanner(context.maxRecordBytes);
    this.text = this.xml.text;
  }

  /** Moves to the next row. False if the scanner's window ends first. */
  next(): boolean {
    const { xml } = this;
    for (this.takePlainCells(); xml.next(); this.takePlainCells()) {
      const { id } = xml;
      if (id === CELL && this.isInRow) {
        if (xml.opens) this.openCell();
        if (xml.closes) this.closeCell();
      } else if (this.isInCell) this.readWithinCell(id);
      else if (id === ROW && this.isInData) {
        if (xml.opens) this.openRow();
        if (xml.closes) return this.closeRow();
      } else if (id === DATA) this.isInData = !xml.closes;
      else if (id === MERGED) this.hasMergedCells = true;
      else if (this.isInData && (id === CELL || id === VALUE))
        throw this.damage('a value has no row or cell');
    }
    return false;
  }

  /** From here on only the kinds of the values are needed, and not their text. */
  skim(): void {
    this.skims = this.context.nullTexts.length === 0;
  }

  textAt(column: number): string {
    const hasText = column < this.width && this.kinds[column] & ~STATED_NULL;
    return hasText ? this.text.bytes.toString('utf8', this.starts[column], this.ends[column]) : '';
  }

  private takePlainCells(): void {
    const { plain, xml, text } = this;
    if (!this.isInRow || this.isInCell || !this.isNumbered) return;
    while (plain.take(xml, this.number)) {
      this.beginCell(plain.column, plain.style, plain.isInline ? INLINE_TEXT : plain.type);
      this.hasValue = true;
      text.reserve(plain.end - plain.start);
      text.copy(xml.window.view, plain.start, plain.end);
      this.closeCell();
    }
  }

  private openRow(): void {
    const { r } = this.xml;
    if (this.isInRow) throw this.damage('a row lies within another');
    this.isInRow = true;
    this.previous = this.number;
    this.isNumbered = r.start >= 0;
    this.number = this.isNumbered ? this.indexIn(r) : this.previous + 1;
    for (let column = 0; column < this.width; column++) this.kinds[column] = 0;
    if (this.flaws.size > 0) this.flaws.clear();
    this.width = 0;
    this.text.length = 0;
    this.isEmpty = true;
    this.column = -1;
  }

  private closeRow(): true {
    if (this.number <= this.previous) throw this.damage('the rows are out of order');
    this.isInRow = false;
    this.valueBytes += this.text.length;
    return true;
  }

  private openCell(): void {
    const { r, s, t, window } = this.xml;
    if (this.isInCell) throw this.damage('a cell lies within another');
    this.beginCell(
      r.start < 0 ? this.column + 1 : this.columnIn(r),
      s.start < 0 || s.start === s.end ? -1 : this.indexIn(s),
      t.start < 0 ? 0 : idIn(window.bytes, t.start, t.end),
    );
  }

  private beginCell(column: number, style: number, type: number): void {
    if (column >= MOST_COLUMNS) throw this.damage(`there are over ${MOST_COLUMNS} columns`);
    this.column = column;
    this.style = style;
    this.type = type;
    this.start = this.text.length;
    this.isInCell = true;
    this.hasValue = this.hasFormula = false;
  }

  private readWithinCell(id: number): void {
    const { xml } = this;
    if (id === VALUE || id === INLINE) {
      // Some writers give a text in both forms.
      if (xml.opens) this.text.length = this.start;
      this.hasValue = true;
      if (id === VALUE) xml.gather();
      else this.isInString = !xml.closes;
      if (id === INLINE) this.type = INLINE_TEXT;
    } else if (this.isInString) xml.gatherRuns();
    else if (id === FORMULA) this.hasFormula = true;
  }

  private closeCell(): void {
    const { column, start, text, context } = this;
    this.isInCell = false;
    this.xml.endString(start);
    let kind: number;
    try {
      kind = this.settleValue();
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      this.flaws.set(column, `cell ${lettersOf(column)}${this.number}: ${error.message}`);
      text.length = start;
      kind = FLAWED;
    }
    if (kind === 0) return;
    if (text.length > context.maxRecordBytes) throw tooLarge(`row ${this.number}`, context.maxRecordBytes);
    if (this.kinds[column] !== 0) throw this.damage(`the column ${lettersOf(column)} has two values`);
    if (kind !== EMPTY_TEXT || !this.hasFormula) this.isEmpty = false;
    this.kinds[column] = kind !== FLAWED && this.isNullText() ? STATED_NULL : kind;
    this.starts[column] = start;
    this.ends[column] = text.length;
    if (column >= this.width) this.width = column + 1;
  }

  /** Replaces the text that the cell stores by its value, and gives the kind of that. */
  private settleValue(): number {
    const { type, text, start, context } = this;
    if (this.hasValue && (type === INLINE_TEXT || type === FORMULA_TEXT)) return this.kindOfText();
    if (text.length === start) {
      if (this.hasFormula) throw new BadValue(NO_RESULT);
      // Our writer marks so a NULL that ends a row. The empty cells that Excel saves have a style.
      return type === NUMBER && this.style < 0 ? STATED_NULL : 0;
    }
    if (type === SHARED) {
      const index = naturalIn(text.bytes, start, text.length);
      if (index < 0 || index >= context.strings.count) throw this.damage('a shared string is missing');
      text.length = start;
      if (this.skims) {
        const size = context.strings.sizeOf(index);
        this.valueBytes += size;
        return size > 0 ? TEXT : EMPTY_TEXT;
      }
      context.strings.copyTo(text, index);
      return this.kindOfText();
    }
    const style = Math.max(this.style, 0);
    const shown = style < context.formats.length ? context.formats[style] : Shown.number;
    if (type !== 0 && type !== NUMBER) return this.settleOther(shown);
    if (this.hasFormula && context.isUncomputed && text.length === start + 1 && text.bytes[start] === ZERO)
      throw new BadValue(NO_RESULT);
    if (shown === Shown.number) return settleNumber(text, start, this.skims);
    return appendSerial(text, takeSerial(text, start), shown, context.is1904, this.skims);
  }

  private settleOther(shown: Shown): number {
    const { type, text, start } = this;
    if (type === ERROR && this.isNullText()) return STATED_NULL;
    const stored = text.bytes.toString('utf8', start, text.length).trim();
    text.length = start;
    if (type === ISO_DATE) return appendIso(text, stored, shown);
    if (type === ERROR) {
      const error = stored.slice(0, MOST_SHOWN);
      throw new BadValue(`it has the error ${error}. To read that as NULL, list "${error}" in "nullFormat"`);
    }
    if (type !== BOOLEAN) throw this.damage('a cell has an unknown type');
    const word = BOOLEANS.get(stored.toLowerCase());
    if (!word) throw new BadValue('not true or false');
    appendAscii(text, word);
    return BOOL;
  }

  private kindOfText(): number {
    const { text, start } = this;
    if (text.length === start) return EMPTY_TEXT;
    if (text.bytes[start] === NOT_UNICODE) throw new BadValue('its text has half of a surrogate pair');
    return TEXT;
  }

  private isNullText(): boolean {
    const { text, start } = this;
    const { nullTexts } = this.context;
    for (let index = 0; index < nullTexts.length; index++) {
      const nullText = nullTexts[index];
      const mayMatch = nullText.length === text.length - start;
      if (mayMatch && nullText.every((byte, at) => byte === text.bytes[start + at])) return true;
    }
    return false;
  }

  /** The column of a reference such as `B7`, which also numbers a row that has no number of its own. */
  private columnIn({ start, end }: Attribute): number {
    const { bytes } = this.xml.window;
    let column = 0;
    let at = start;
    for (; at < end && bytes[at] >= UPPER_A && column <= MOST_COLUMNS; at++)
      column = column * 26 + (bytes[at] & ~LOWER_CASE) - UPPER_A + 1;
    const row = naturalIn(bytes, at, end);
    if (!this.isNumbered && row > 0) this.number = row;
    this.isNumbered = true;
    if (column > 0 && row === this.number) return column - 1;
    throw this.damage(`a cell has the reference "${this.xml.valueOf(this.xml.r).slice(0, MOST_SHOWN)}"`);
  }

  private indexIn({ start, end }: Attribute): number {
    const index = naturalIn(this.xml.window.bytes, start, end);
    if (index < 0) throw this.damage('a row or a style has no valid number');
    return index;
  }

  private damage(problem: string): Error {
    return new Error(`${problem}, at row ${this.number}`);
  }
}

/** -1 unless the bytes are a few digits. */
function naturalIn(bytes: Buffer, start: number, end: number): number {
  if (start === end || end - start > MOST_INDEX_DIGITS) return -1;
  let value = 0;
  for (let at = start; at < end; at++) {
    const digit = bytes[at] ^ ZERO;
    if (digit > 9) return -1;
    value = value * 10 + digit;
  }
  return value;
}
