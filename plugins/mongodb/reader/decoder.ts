import {
  BadValue,
  BatchBuilder,
  parseDecimal,
  type Batch,
  type Cell,
  type Json,
  type Schema,
  type TaskContext,
} from 'datax-ts/plugin';
import * as bson from '../bson.js';
import { DECIMAL_PRECISION, type Field } from '../fields.js';
import { fitsDouble, isInt32 } from '../numbers.js';
import { Finder } from './finder.js';
import { isOnCalendar, Output, scaleAt } from './output.js';
import type { Page } from './pages.js';
import { formOf, isAbsent } from './survey.js';

const NUMBER_TYPES = [bson.INT32, bson.INT64, bson.DOUBLE, bson.DECIMAL];

/** Turns pages into batches. Cells of text and bytes point into a copy of the page, and the others are printed after it. */
export class Decoder {
  private readonly finder: Finder;
  private readonly output = new Output();
  /** The start and end of each cell of the current row. */
  private readonly spans: Int32Array;
  /** Where the page's bytes start, of those that the batch gets, and how many they are. */
  private from = 0;
  private size = 0;

  /** With `isAll`, the fields stand for `*`, so a document that has another would lose it. */
  constructor(
    private readonly fields: Field[],
    private readonly schema: Schema,
    private readonly isAll: boolean,
  ) {
    const refuse = (name: string): never => {
      throw new BadValue(`the field "${name}" was in no document when the job began, so it has no column`);
    };
    this.finder = new Finder(
      fields.map(({ path }) => path),
      isAll ? refuse : undefined,
    );
    this.spans = new Int32Array(fields.length * 2);
  }

  decode({ bytes, documents }: Page, position: Json | undefined, task: TaskContext): Batch {
    const { fields, finder, output, spans } = this;
    const end = bson.valueEnd(bytes, bson.DOCUMENT, documents[documents.length - 1]);
    this.from = documents[0];
    this.size = end - this.from;
    const builder = new BatchBuilder(this.schema, this.size);
    builder.append(bytes, this.from, end);
    output.length = 0;
    for (const start of documents) {
      let column = -1;
      try {
        finder.find(bytes, start);
        if (finder.problem) throw new BadValue(finder.problem);
        for (column = 0; column < fields.length; column++) this.cell(bytes, column);
      } catch (error) {
        if (!(error instanceof BadValue)) throw error;
        this.report(bytes, start, { reason: error.message, column: fields[column]?.name }, task);
        continue;
      }
      for (let at = 0; at < spans.length; at += 2) builder.addSpan(spans[at], spans[at + 1]);
      builder.endRow();
    }
    builder.append(output.bytes, 0, output.length);
    return builder.finish(position);
  }

  private cell(bytes: Buffer, column: number): void {
    const { output, spans } = this;
    const field = this.fields[column];
    const { kind } = field;
    const type = this.finder.types[column];
    const at = this.finder.starts[column];
    let start: number;
    let end: number;
    if (type === bson.STRING && (kind === 'string' || kind === 'array')) {
      const last = at + 3 + bson.int32At(bytes, at);
      bson.assertUtf8(bytes, at + 4, last);
      start = at + 4 - this.from;
      end = last - this.from;
    } else if (isAbsent(type) && !(field.keepsNull && type === bson.NULL)) start = end = -1;
    else if (
      kind === 'bson' ||
      (kind === 'bytes' && type === bson.BINARY && !(this.isAll && bytes[at + 4] > 0))
    ) {
      start = (kind === 'bson' ? at : bson.payloadStart(bytes, at)) - this.from;
      end = bson.valueEnd(bytes, type, at) - this.from;
    } else {
      start = this.size + output.length;
      if (!this.print(bytes, type, at, field))
        throw new BadValue(
          `the column is read as ${kind}, which cannot hold this ${formOf(bytes, type, at)} value. A column without a type takes all of its values`,
        );
      end = this.size + output.length;
    }
    spans[column * 2] = start;
    spans[column * 2 + 1] = end;
  }

  /** False if the field's type cannot hold the value. */
  private print(bytes: Buffer, type: number, at: number, field: Field): boolean {
    const { output } = this;
    switch (field.kind) {
      case 'int':
      case 'long':
      case 'double':
      case 'decimal':
        return this.printNumber(bytes, type, at, field);
      case 'date':
        if (type !== bson.DATE || !isOnCalendar(bson.int64At(bytes, at))) return false;
        output.date(bson.int64At(bytes, at));
        return true;
      case 'json':
        output.json(bytes, type, at);
        return true;
      case 'array':
        if (type === bson.ARRAY) this.printJoined(bytes, at, field.splitter ?? '');
        return type === bson.ARRAY;
      case 'string':
        this.printText(bytes, type, at);
        return true;
      default:
        this.printText(bytes, type, at);
        return formOf(bytes, type, at) === field.kind;
    }
  }

  private printNumber(bytes: Buffer, type: number, at: number, { kind, scale }: Field): boolean {
    const start = this.output.length;
    this.printText(bytes, type, at);
    if (type === bson.INT32 && scale === undefined) return true;
    if (type === bson.INT64 ? kind === 'long' : type === bson.DOUBLE && kind === 'double') return true;
    if (type === bson.DECIMAL && scale !== undefined && scaleAt(bytes, at) === scale) return true;
    if (!NUMBER_TYPES.includes(type)) return false;
    if (kind === 'decimal' && scale === undefined) return true;

    const text = this.output.bytes.toString('latin1', start, this.output.length);
    if (kind === 'double') return fitsDouble(text);
    const { negative, whole, fraction } = parseDecimal(text);
    if (scale !== undefined) return fraction.length <= scale && whole.length <= DECIMAL_PRECISION - scale;
    // The shortest text of a large double is not the integer that it holds.
    if (type === bson.DOUBLE && !Number.isSafeInteger(Number(text))) return false;
    const value = BigInt(`${negative ? '-' : ''}0${whole}`);
    this.output.length = start;
    this.output.ascii(String(value));
    return fraction === '' && (kind === 'int' ? isInt32(Number(value)) : BigInt.asIntN(64, value) === value);
  }

  /** A value as a column of text shows it. What has no plain form is Extended JSON. */
  private printText(bytes: Buffer, type: number, at: number): void {
    const { output } = this;
    if (type === bson.INT32) output.integer(bson.int32At(bytes, at));
    else if (type === bson.INT64) output.int64(bytes, at);
    else if (type === bson.DOUBLE) output.double(bytes.readDoubleLE(at));
    else if (type === bson.DECIMAL) output.decimal(bytes, at);
    else if (type === bson.OBJECT_ID) output.hex(bytes, at, at + 12);
    else if (type === bson.BINARY && bson.isUuid(bytes, at)) output.uuid(bytes, at + 5);
    else if (type === bson.STRING) {
      const end = bson.valueEnd(bytes, type, at) - 1;
      bson.assertUtf8(bytes, at + 4, end);
      output.copy(bytes, at + 4, end);
    } else if (type === bson.DATE && isOnCalendar(bson.int64At(bytes, at))) {
      output.date(bson.int64At(bytes, at), 'T');
      output.ascii('Z');
    } else output.json(bytes, type, at);
  }

  /** The items between splitters, if splitting that text gives them back. */
  private printJoined(bytes: Buffer, start: number, splitter: string): void {
    const { output } = this;
    const first = output.length;
    const items: string[] = [];
    let hasNull = false;
    bson.eachElement(bytes, start, (type, at) => {
      hasNull ||= isAbsent(type);
      this.printText(bytes, type, at);
      items.push(output.bytes.toString('utf8', first, output.length));
      output.length = first;
    });
    const joined = items.join(splitter);
    const again = joined === '' ? [] : joined.split(splitter);
    if (hasNull || again.length !== items.length || again.some((item, index) => item !== items[index]))
      throw new BadValue(
        'an item is null, holds the splitter, or is empty and alone. Without a splitter, the array is read as JSON',
      );
    output.text(joined);
  }

  /** A dirty row shows its `_id` and the whole document, as far as they can be printed. */
  private report(
    bytes: Buffer,
    start: number,
    rejection: { reason: string; column?: string },
    task: TaskContext,
  ): void {
    const printed = (find: () => bson.Element | undefined): Cell => {
      const { output } = this;
      const from = output.length;
      try {
        const element = find();
        if (element) this.printText(bytes, element.type, element.at);
        return element ? output.bytes.toString('utf8', from, output.length) : null;
      } catch (error) {
        if (error instanceof BadValue) return null;
        throw error;
      } finally {
        output.length = from;
      }
    };
    const cells = [
      printed(() => bson.findElement(bytes, start, '_id')),
      printed(() => ({ type: bson.DOCUMENT, at: start })),
    ];
    const builder = new BatchBuilder(DIRTY_SCHEMA, 64);
    builder.addRow(cells);
    task.dirty(builder.finish(), 0, rejection);
  }
}

const DIRTY_SCHEMA: Schema = [
  { name: '_id', type: 'string' },
  { name: 'document', type: 'string' },
];
