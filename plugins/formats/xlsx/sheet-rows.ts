import { BadValue } from 'datax-ts/plugin';
import { PlainSheetXml, SheetToken, tooLarge, type GrowingBuffer } from 'datax-ts/files';
import { EPOCH_1900, EPOCH_1904, lettersOf, MOST_COLUMNS } from './limits.js';
import { Shown } from './number-formats.js';
import type { SharedStrings } from './shared-strings.js';
import { appendAscii, appendIso, appendSerial, settleNumber, takeSerial } from './values.js';
import { BOOL, COMPUTED, DATE, DATETIME, EMPTY_TEXT, FLAWED, FRACTION, STATED_NULL } from './values.js';
import { TEXT, TIME, WHOLE } from './values.js';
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

const KIND_OF_TOKEN = new Uint16Array(SheetToken.hasFormula);
KIND_OF_TOKEN[SheetToken.text] = TEXT;
KIND_OF_TOKEN[SheetToken.whole] = WHOLE;
KIND_OF_TOKEN[SheetToken.fraction] = FRACTION;
KIND_OF_TOKEN[SheetToken.date] = DATE;
KIND_OF_TOKEN[SheetToken.datetime] = DATETIME;
KIND_OF_TOKEN[SheetToken.time] = TIME;
KIND_OF_TOKEN[SheetToken.bool] = BOOL;

const TOKEN_OF_FORMAT: Record<Shown, number> = {
  [Shown.number]: SheetToken.fraction,
  [Shown.date]: SheetToken.date,
  [Shown.dateOrTime]: SheetToken.date,
  [Shown.datetime]: SheetToken.datetime,
  [Shown.time]: SheetToken.time,
  [Shown.duration]: SheetToken.time,
};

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
  /** The kernel scans what is spelled in the usual ways. Its tokens from `nextToken` on are yet to be taken. */
  private readonly plain: PlainSheetXml;
  private nextToken = 0;
  private tokenCount = 0;
  private isInData = false;
  private isInRow = false;
  private isInCell = false;
  private isInString = false;
  private previous = 0;
  /** The latest row has stated its number. */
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
    this.plain = new PlainSheetXml(this.xml, {
      types: Uint8Array.from(context.formats, (shown) => TOKEN_OF_FORMAT[shown]),
      epoch: context.is1904 ? EPOCH_1904 : EPOCH_1900,
      trustsFormulas: !context.isUncomputed,
    });
  }

  /** Moves to the next row. False if the scanner's window ends first. */
  next(): boolean {
    while (!this.takeTokens()) {
      if (this.scanPlain()) continue;
      if (!this.xml.next()) return false;
      if (this.takeTag()) break;
    }
    return true;
  }

  /** From here on only the first value of each row needs its text, and the others only their kind. */
  skim(): void {
    this.skims = this.context.nullTexts.length === 0;
  }

  textAt(column: number): string {
    const hasText = column < this.width && this.kinds[column] & ~(STATED_NULL | COMPUTED);
    return hasText ? this.text.bytes.toString('utf8', this.starts[column], this.ends[column]) : '';
  }

  private scanPlain(): boolean {
    if (!this.isInData || this.isInCell || !this.isNumbered) return false;
    this.nextToken = 0;
    this.tokenCount = this.plain.scanCells(this.isInRow ? this.number : 0);
    return this.tokenCount > 0;
  }

  /** True if it has come to the end of a row. */
  private takeTokens(): boolean {
    const { tokens } = this.plain;
    while (this.nextToken < this.tokenCount) {
      const at = this.nextToken++ * 4;
      const type = tokens[at];
      if (type === SheetToken.rowEnd) {
        this.xml.leave(ROW);
        return this.closeRow();
      }
      if (type === SheetToken.rowStart) {
        this.xml.enter(ROW);
        this.openRow(tokens[at + 1]);
      } else this.takePlainCell(type, tokens[at + 1], tokens[at + 2], tokens[at + 3]);
    }
    return false;
  }

  private takePlainCell(token: number, column: number, start: number, end: number): void {
    const { text } = this;
    const type = token & ~SheetToken.hasFormula;
    this.beginCell(column);
    this.hasFormula = type !== token;
    if (type === SheetToken.noValue) return;
    if (type === SheetToken.sharedString) return this.addValue(this.appendShared(start));
    if (this.skims && this.text.length > 0) this.valueBytes += end - start;
    else {
      text.reserve(end - start);
      text.copy(this.plain.text.view, start, end);
    }
    this.addValue(start === end ? EMPTY_TEXT : KIND_OF_TOKEN[type]);
  }

  /** True if it ends a row. */
  private takeTag(): boolean {
    const { xml } = this;
    const { id } = xml;
    if (id === CELL && this.isInRow) {
      if (xml.opens) this.openCell();
      if (xml.closes) this.closeCell();
    } else if (this.isInCell) this.readWithinCell(id);
    else if (id === ROW && this.isInData) {
      if (xml.opens) this.openRow(xml.r.start < 0 ? -1 : this.indexIn(xml.r));
      if (xml.closes) return this.closeRow();
    } else if (id === DATA) this.isInData = !xml.closes;
    else if (id === MERGED) this.hasMergedCells = true;
    else if (this.isInData && (id === CELL || id === VALUE)) throw this.damage('a value has no row or cell');
    return false;
  }

  /** `number` is -1 if it states none. */
  private openRow(number: number): void {
    if (this.isInRow) throw this.damage('a row lies within another');
    this.isInRow = true;
    this.previous = this.number;
    this.isNumbered = number >= 0;
    this.number = this.isNumbered ? number : this.previous + 1;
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
    this.beginCell(r.start < 0 ? this.column + 1 : this.columnIn(r));
    this.style = s.start < 0 || s.start === s.end ? -1 : this.indexIn(s);
    this.type = t.start < 0 ? 0 : idIn(window.bytes, t.start, t.end);
    this.isInCell = true;
    this.hasValue = this.hasFormula = false;
  }

  private beginCell(column: number): void {
    if (column >= MOST_COLUMNS) throw this.damage(`there are over ${MOST_COLUMNS} columns`);
    this.column = column;
    this.start = this.text.length;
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
    this.isInCell = false;
    this.xml.endString(this.start);
    let kind: number;
    try {
      kind = this.settleValue();
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      kind = this.flawed(error.message);
    }
    if (kind !== 0) this.addValue(kind);
  }

  private flawed(problem: string): number {
    this.flaws.set(this.column, `cell ${lettersOf(this.column)}${this.number}: ${problem}`);
    this.text.length = this.start;
    return FLAWED;
  }

  private addValue(kind: number): void {
    const { column, start, text, context } = this;
    if (text.length > context.maxRecordBytes) throw tooLarge(`row ${this.number}`, context.maxRecordBytes);
    if (this.kinds[column] !== 0) throw this.damage(`the column ${lettersOf(column)} has two values`);
    if (kind !== EMPTY_TEXT || !this.hasFormula) this.isEmpty = false;
    const isNull = kind !== FLAWED && this.isNullText();
    this.kinds[column] = (isNull ? STATED_NULL : kind) | (this.hasFormula ? COMPUTED : 0);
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
      text.length = start;
      return this.appendShared(index);
    }
    const style = Math.max(this.style, 0);
    const shown = style < context.formats.length ? context.formats[style] : Shown.number;
    if (type !== 0 && type !== NUMBER) return this.settleOther(shown);
    if (this.hasFormula && context.isUncomputed && text.length === start + 1 && text.bytes[start] === ZERO)
      throw new BadValue(NO_RESULT);
    if (shown === Shown.number) return settleNumber(text, start);
    return appendSerial(text, takeSerial(text, start), shown, context.is1904);
  }

  private appendShared(index: number): number {
    const { strings } = this.context;
    if (index < 0 || index >= strings.count) throw this.damage('a shared string is missing');
    if (this.skims && this.text.length > 0) {
      const size = strings.sizeOf(index);
      this.valueBytes += size;
      return size > 0 ? TEXT : EMPTY_TEXT;
    }
    strings.copyTo(this.text, index);
    return this.kindOfText();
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
    return text.bytes[start] === NOT_UNICODE ? this.flawed('its text has half of a surrogate pair') : TEXT;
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
