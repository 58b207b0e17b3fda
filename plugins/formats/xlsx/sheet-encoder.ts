import { DataxError, type Batch, type Column, type Schema } from 'datax-ts/plugin';
import { viewOf, type RowEncoder } from 'datax-ts/files';
import { Archive, checkRowCount, DATA_START, SHEET_START } from './archive.js';
import { CellWriter, putDigits, Token } from './cell-writer.js';
import { lettersOf } from './limits.js';
import { MOST_DECIMALS, Style } from './styles.js';
import { appendAscii } from './values.js';

const PIECE_BYTES = 1 << 19;
const ROW_START = new Token('<row r="');
const ROW_OPENED = new Token('">');
const ROW_END = new Token('</row>');
/** A NULL that ends its row. Without it, a reader could not know of an empty last column or last row. */
const STATED_NULL = new Token('" t="n"/>');

const Form = { text: 0, exact: 1, float: 2, bool: 3, date: 4, time: 5 } as const;
type Form = (typeof Form)[keyof typeof Form];

/** In characters, by form. Excel shows ##### for a date or number that does not fit. */
const WIDTHS = [20, 18, 14, 8, 24, 14];
const DATE_WIDTH = 12;
const WIDEST = 60;

export interface SheetSettings {
  sheetName: string;
  header?: string[] | true;
  rounds: boolean;
  /** The job has a pattern for dates, so they come as text. */
  formatsDates: boolean;
  /** Hears of each value that is written as text because Excel's own type would change it. */
  onText(column: Column): void;
}

interface ColumnPlan {
  start: Token;
  form: Form;
  style: number;
}

export class SheetEncoder implements RowEncoder {
  private readonly archive: Archive;
  private readonly cells: CellWriter;
  private readonly digits = Buffer.alloc(16);
  private readonly digitsView = viewOf(this.digits);
  private digitCount = 0;
  private rowCount = 0;
  /** The schema that the sheet began with, and the latest. */
  private first?: Schema;
  private planned?: Schema;
  private plans: ColumnPlan[] = [];

  constructor(private readonly settings: SheetSettings) {
    this.archive = new Archive(settings.sheetName);
    this.cells = new CellWriter(settings.rounds);
  }

  /** Each cell has its own type, so only the header binds the rows. */
  takes(schema: Schema): boolean {
    const { first = schema } = this;
    const hasSameName = ({ name }: Column, column: number): boolean => name === first[column].name;
    return schema.length === first.length && (this.settings.header !== true || schema.every(hasSameName));
  }

  encode(batch: Batch): Buffer[] {
    const { xml } = this.cells;
    const pieces: Buffer[] = [];
    this.plan(batch.schema);
    checkRowCount(this.rowCount + batch.rowCount);
    const { bytes, offsets, rowCount } = batch;
    const view = viewOf(bytes);
    for (let row = 0; row < rowCount; row++) {
      this.putRow(bytes, view, offsets, row * this.plans.length * 2);
      if (xml.length >= PIECE_BYTES) pieces.push(...this.flush());
    }
    // Under partitionBy many files are open, so none holds much back.
    if (xml.length >= PIECE_BYTES / 8) pieces.push(...this.flush());
    return pieces;
  }

  end(expected?: Schema): Buffer[] {
    const { header } = this.settings;
    const listed = Array.isArray(header)
      ? header.map((name): Column => ({ name, type: 'string' }))
      : undefined;
    const schema = this.first ?? expected ?? listed;
    if (schema) this.plan(schema);
    return [...this.flush(), ...this.archive.end()];
  }

  private flush(): Buffer[] {
    const { xml } = this.cells;
    const pieces = xml.length > 0 ? this.archive.add(xml.content) : [];
    xml.length = 0;
    return pieces;
  }

  private plan(schema: Schema): void {
    if (schema === this.planned) return;
    if (!this.takes(schema)) throw otherColumns();
    this.planned = schema;
    this.plans = schema.map((column, index) => ({
      start: new Token(`<c r="${lettersOf(index)}`),
      form: formOf(column, this.settings.formatsDates),
      style: styleOf(column),
    }));
    if (!this.first) this.begin((this.first = schema));
  }

  private begin(schema: Schema): void {
    const { cells, plans } = this;
    const { header } = this.settings;
    const names = header === true ? schema.map(({ name }) => name) : header;
    const widths = schema.map(({ temporal }, column) => {
      const least = temporal === 'date' ? DATE_WIDTH : WIDTHS[plans[column].form];
      const width = Math.min(WIDEST, Math.max(least, (names?.[column].length ?? 0) + 2));
      return `<col min="${column + 1}" max="${column + 1}" width="${width}" customWidth="1"/>`;
    });
    appendAscii(
      cells.xml,
      SHEET_START + (widths.length > 0 ? `<cols>${widths.join('')}</cols>` : '') + DATA_START,
    );
    if (!names) return;
    this.openRow();
    for (const [column, name] of names.entries()) {
      const bytes = Buffer.from(name);
      this.openCell(plans[column]);
      cells.putText(bytes, 0, bytes.length);
    }
    cells.put(ROW_END);
  }

  private putRow(bytes: Buffer, view: DataView, offsets: Int32Array, at: number): void {
    const { cells, plans } = this;
    this.openRow();
    for (let column = 0; column < plans.length; column++, at += 2) {
      const start = offsets[at];
      if (start < 0 && column < plans.length - 1) continue;
      const end = offsets[at + 1];
      const plan = plans[column];
      const { form } = plan;
      this.openCell(plan);
      if (start < 0) cells.put(STATED_NULL);
      else if (form === Form.text) cells.putText(bytes, start, end);
      else if (form === Form.bool) cells.putBool(bytes, start);
      else if (!this.putTyped(plan, bytes, view, start, end)) {
        cells.putText(bytes, start, end);
        this.settings.onText((this.planned as Schema)[column]);
      }
    }
    cells.put(ROW_END);
  }

  private putTyped(
    { form, style }: ColumnPlan,
    bytes: Buffer,
    view: DataView,
    start: number,
    end: number,
  ): boolean {
    const { cells } = this;
    if (form === Form.date) return cells.putDate(bytes, start, end);
    if (form === Form.time) return cells.putTime(bytes, start, end);
    return cells.putNumber(bytes, view, start, end, style, form === Form.exact);
  }

  private openRow(): void {
    const { cells } = this;
    this.digitCount = putDigits(++this.rowCount, this.digits, 0);
    cells.put(ROW_START);
    this.putRowNumber();
    cells.put(ROW_OPENED);
  }

  private openCell({ start }: ColumnPlan): void {
    this.cells.put(start);
    this.putRowNumber();
  }

  private putRowNumber(): void {
    const { xml } = this.cells;
    xml.reserve(this.digitCount);
    xml.copy(this.digitsView, 0, this.digitCount);
  }
}

export function otherColumns(): DataxError {
  const advice = 'If only their names differ, list the names in "header"';
  return new DataxError('SCHEMA', `a sheet has one set of columns, but its rows have several. ${advice}`);
}

function formOf({ type, temporal, precision, meaning }: Column, formatsDates: boolean): Form {
  if (type === 'long') return Form.exact;
  if (type === 'double') return precision !== undefined || meaning === 'decimal' ? Form.exact : Form.float;
  if (type === 'date' && !formatsDates) return temporal === 'time' ? Form.time : Form.date;
  return type === 'bool' ? Form.bool : Form.text;
}

/** Under the general format, Excel would show a long id as 1.23457E+11, and 1.50 as 1.5. */
function styleOf({ type, scale = Infinity }: Column): number {
  if (type === 'long') return Style.whole;
  return scale >= 0 && scale <= MOST_DECIMALS ? Style.whole + scale : Style.general;
}
