import { basename } from 'node:path';
import type { Reject, TextWindow } from '../../plugin/format.js';
import { BatchBuilder, convertBatch, type Batch, type Rejection, type Rule } from '../../plugin/index.js';
import { accepts, CONSTANT, type Layout } from '../read/layout.js';
import { equals } from './dialect.js';
import { BARE, type Fields } from './fields.js';
import type { RecordScanner } from './scanner.js';
import { KEPT_BYTES } from './window.js';

const WHOLE_LINE = [{ name: 'line', type: 'string' }] as const;

/** Where a record starts. */
interface RecordStart {
  line: number;
  /** In the window. */
  start: number;
}

interface Flawed extends RecordStart {
  spans: number[];
  rejection: Rejection;
  /** It has no fields to speak of, so its first cell is the whole line. */
  isUnparsed: boolean;
}

/** Makes one batch of the records that follow in a window. Their text is copied late, in as few pieces as can be. */
export class RowCollector {
  readonly constantSpans: number[] = [];
  /** What to add to a place in the window to get its place in the batch. */
  readonly shift: number;
  private readonly builder: BatchBuilder;
  private readonly lines: number[] = [];
  private readonly starts: number[] = [];
  private readonly flawed: Flawed[] = [];

  constructor(
    readonly layout: Layout,
    private readonly text: TextWindow,
    private uncopied: number,
    private readonly maxRows = Infinity,
    private readonly nullText?: Buffer,
  ) {
    const builder = (this.builder = new BatchBuilder(layout.textSchema, text.end - uncopied));
    for (const [column, meta] of layout.metas.entries()) {
      // A line or an offset is filled in at the end.
      const constant = meta
        ? Buffer.from(meta === 'file' ? text.path : meta === 'basename' ? basename(text.path) : '')
        : layout.constants[column];
      const at = builder.byteLength;
      if (constant) builder.append(constant, 0, constant.length);
      this.constantSpans.push(constant ? at : -1, constant ? builder.byteLength : -1);
    }
    this.shift = builder.byteLength - uncopied;
  }

  /** How many more records it may take. */
  get room(): number {
    return this.maxRows - this.lines.length - this.flawed.length;
  }

  get full(): boolean {
    return (
      (this.builder.full && this.lines.length > 0) ||
      this.room <= 0 ||
      this.flawed.length * this.layout.sources.length > 1 << 16
    );
  }

  add(fields: Fields, record: RecordStart): void {
    this.addCells(fields, this.builder);
    this.builder.endRow();
    this.noteStart(record.line, record.start);
  }

  /** Adds sound rows, whose `text` replaces the window's from `start` on. Each then needs its `noteStart`. */
  addRun(start: number, text: Buffer, spans: Int32Array): void {
    this.builder.append(this.text.bytes, this.uncopied, start);
    this.builder.append(text, 0, text.length);
    this.uncopied = start + text.length;
    this.builder.addRows(spans);
  }

  noteStart(line: number, start: number): void {
    this.lines.push(line);
    if (this.layout.numbersRows) this.starts.push(start);
  }

  addFlawed(fields: Fields, { line, start }: RecordStart, rejection: Rejection): void {
    const spans: number[] = [];
    this.addCells(fields, { addSpan: (from, to) => spans.push(from, to) });
    this.flawed.push({ line, start, spans, rejection, isUnparsed: false });
  }

  addOverlong(scanner: RecordScanner): void {
    this.addUnparsed(
      scanner,
      Math.min(scanner.end, scanner.start + KEPT_BYTES),
      overlong(this.text, scanner),
    );
  }

  addUnparsed({ line, start }: RecordStart, end: number, rejection: Rejection): void {
    const spans = Array<number>(this.layout.sources.length * 2).fill(-1);
    spans.splice(0, 2, start + this.shift, end + this.shift);
    this.flawed.push({ line, start, spans, rejection, isUnparsed: true });
  }

  /** Converts the rows, and reports those that are left out in the order of their lines. */
  finish(reject: Reject): Batch {
    const { builder, text, layout, lines } = this;
    const soundRows = lines.length;
    // Flawed rows go last, where a slice leaves them out.
    for (const { line, start, spans } of this.flawed) {
      for (let at = 0; at < spans.length; at += 2) builder.addSpan(spans[at], spans[at + 1]);
      builder.endRow();
      lines.push(line);
      this.starts.push(start);
    }
    builder.append(text.bytes, this.uncopied, text.at);
    const { file } = text;
    const all = this.numbered(builder.finish(undefined, (row) => ({ file, line: lines[row] })));
    const { batch, rejected } = convertBatch(all.slice(0, soundRows), layout.schema, layout.rules);

    const dirtyRows = [...rejected.keys(), ...this.flawed.map((_, index) => soundRows + index)];
    for (const row of dirtyRows.sort((a, b) => lines[a] - lines[b])) {
      const record = all.slice(row, row + 1);
      const rejection = rejected.get(row);
      if (rejection) reject(this.bestConverted(record), 0, this.explain(record, lines[row], rejection));
      else {
        const { isUnparsed, rejection: flaw } = this.flawed[row - soundRows];
        reject(isUnparsed ? convertBatch(record, WHOLE_LINE, []).batch : this.bestConverted(record), 0, flaw);
      }
    }
    return batch;
  }

  private numbered(all: Batch): Batch {
    const { layout, lines, starts, text } = this;
    if (!layout.numbersRows) return all;
    const filling = (numberOf: (row: number) => number): Rule[] => [
      (_, start, end, row) => (start === end ? String(numberOf(row)) : undefined),
    ];
    const rules = {
      file: [],
      basename: [],
      line: filling((row) => lines[row]),
      offset: filling((row) => text.offsetOf(starts[row])),
    };
    return convertBatch(
      all,
      all.schema,
      layout.metas.map((meta) => ({ rules: meta ? rules[meta] : [] })),
    ).batch;
  }

  private addCells({ count, spans, kinds }: Fields, row: Pick<BatchBuilder, 'addSpan'>): void {
    const { shift, nullText, constantSpans } = this;
    const { sources, takesAnyText } = this.layout;
    const { bytes } = this.text;
    const nullLength = nullText?.length ?? -1;
    for (let column = 0, width = sources.length; column < width; column++) {
      const field = sources[column];
      if (field === CONSTANT) {
        row.addSpan(constantSpans[column * 2], constantSpans[column * 2 + 1]);
        continue;
      }
      const start = field < count ? spans[field * 2] : -1;
      const end = field < count ? spans[field * 2 + 1] : -1;
      const isNull =
        start < 0 ||
        (end - start === nullLength &&
          nullText !== undefined &&
          equals(bytes, start, end, nullText) &&
          (kinds[field] === BARE || !takesAnyText[column]));
      row.addSpan(isNull ? -1 : start + shift, isNull ? -1 : end + shift);
    }
  }

  /** A dirty row with only its bad cells left as text, so that it can be loaded once those are fixed. */
  private bestConverted(record: Batch): Batch {
    const schema = [...this.layout.schema];
    const rules = this.layout.rules.map((ofColumn, column) => {
      const cell = ofColumn.rules.length > 0 && record.cellBytes(0, column);
      if (!cell || accepts(ofColumn.rules, cell)) return ofColumn;
      // The dirty file would add to these two: base64, or a Z.
      if (schema[column].type === 'bytes' || schema[column].temporal === 'instant')
        schema[column] = record.schema[column];
      return { rules: [] };
    });
    return convertBatch(record, schema, rules).batch;
  }

  private explain(record: Batch, line: number, rejection: Rejection): Rejection {
    const column = record.schema.findIndex(({ name }) => name === rejection.column);
    const value = String(record.cell(0, column));
    const format = this.layout.rightDateFormat(column, Buffer.from(value));
    // Skipping this row would not do: up to the 12th of each month, the others are misread.
    if (format !== undefined) {
      const problem = `"${value}" in column "${rejection.column}" has day and month the other way round`;
      throw this.text.problem(line, `${problem}. Set its "format": "${format}"`);
    }
    if (value === '')
      return { ...rejection, reason: 'the value is empty text. If that means NULL, set "nullFormat": ""' };
    if (line > 1 || !this.layout.mayHaveHeader) return rejection;
    return { ...rejection, reason: `${rejection.reason}. If this line is a header, set "skipHeader": true` };
  }
}

/** Why an overlong record is dirty. Its cut `raw` keeps it from being loaded from the dirty file. */
function overlong(text: TextWindow, { start, end, limits }: RecordScanner): Rejection {
  const raw = `${text.bytes.toString('utf8', start, Math.min(end, start + KEPT_BYTES))}…`;
  return {
    reason: `the line is longer than maxLineLength (${limits.maxLineLength} bytes)`,
    raw,
  };
}
