import { basename } from 'node:path';
import type { Reject, TextWindow } from '../../plugin/format.js';
import {
  BatchBuilder,
  convertBatch,
  type Batch,
  type Cell,
  type Rejection,
  type Rule,
} from '../../plugin/index.js';
import { accepts, CONSTANT, type Layout } from '../read/layout.js';
import type { RecordScanner } from './scanner.js';
import { KEPT_BYTES } from './window.js';

const WHOLE_LINE = [{ name: 'line', type: 'string' }] as const;

/** Where a record starts. */
interface RecordStart {
  line: number;
  /** In the window. */
  start: number;
}

interface Flaw {
  rejection: Rejection;
  /** It has no fields to speak of, so its first cell is the whole line. */
  isUnparsed?: boolean;
}

/** Makes one batch of the records that follow in a window. */
export class RowCollector {
  /** @internal */
  readonly constantSpans: number[] = [];
  count = 0;
  private readonly builder: BatchBuilder;
  private readonly flaws = new Map<number, Flaw>();
  /** Some rows and their lines. Each row after one of them is on the next line. */
  private readonly notedRows: number[] = [];
  private readonly lines: number[] = [];
  /** The start of each row, if a column needs it. */
  private readonly starts: number[] = [];

  constructor(
    readonly layout: Layout,
    private readonly text: TextWindow,
    expectedBytes: number,
    private readonly maxRows = Infinity,
  ) {
    const builder = (this.builder = new BatchBuilder(layout.textSchema, expectedBytes));
    for (const [column, meta] of layout.metas.entries()) {
      // A line or an offset is filled in at the end.
      const constant = meta
        ? Buffer.from(meta === 'file' ? text.path : meta === 'basename' ? basename(text.path) : '')
        : layout.constants[column];
      const at = builder.byteLength;
      if (constant) builder.append(constant, 0, constant.length);
      this.constantSpans.push(constant ? at : -1, constant ? builder.byteLength : -1);
    }
  }

  /** How many more records it may take. */
  get room(): number {
    return this.maxRows - this.count;
  }

  get full(): boolean {
    return (
      (this.builder.full && this.count > 0) ||
      this.room <= 0 ||
      this.flaws.size * this.layout.sources.length > 1 << 16
    );
  }

  /** @internal Where the text of the next run will lie in the batch. */
  get byteLength(): number {
    return this.builder.byteLength;
  }

  /** Adds a record by the values of its fields. */
  add(fields: Cell[], { line, start }: RecordStart, flaw?: Rejection): void {
    const { builder, constantSpans } = this;
    for (const [column, field] of this.layout.sources.entries()) {
      if (field === CONSTANT) builder.addSpan(constantSpans[column * 2], constantSpans[column * 2 + 1]);
      else builder.addCell(fields[field] ?? null);
    }
    builder.endRow();
    this.noteStart(this.count++, line, start);
    if (flaw) this.flawLast(flaw);
  }

  /** @internal Adds rows whose cells lie in `text`. The first then needs its `noteStart`. */
  addRun(text: Buffer, spans: Int32Array, count: number): void {
    this.builder.append(text, 0, text.length);
    this.builder.addRows(spans);
    this.count += count;
  }

  /** @internal */
  noteStart(row: number, line: number, start: number): void {
    this.notedRows.push(row);
    this.lines.push(line);
    if (this.layout.numbersRows) this.starts.push(start);
  }

  /** @internal */
  flawLast(rejection: Rejection, isUnparsed?: boolean): void {
    this.flaws.set(this.count - 1, { rejection, isUnparsed });
  }

  /** @internal */
  addOverlong(scanner: RecordScanner): void {
    this.addUnparsed(
      scanner,
      Math.min(scanner.end, scanner.start + KEPT_BYTES),
      overlong(this.text, scanner),
    );
  }

  /** @internal */
  addUnparsed({ line, start }: RecordStart, end: number, rejection: Rejection): void {
    this.builder.addRow(
      this.layout.schema.map((_, column) => (column === 0 ? this.text.bytes.subarray(start, end) : null)),
    );
    this.noteStart(this.count++, line, start);
    this.flawLast(rejection, true);
  }

  /** Converts the rows, and reports those that are left out in the order of their lines. */
  finish(reject: Reject): Batch {
    const { layout, flaws } = this;
    const { file } = this.text;
    const all = this.numbered(this.builder.finish(undefined, (row) => ({ file, line: this.lineOf(row) })));
    const soundRows: number[] = [];
    const sound = flaws.size > 0 ? all.filter((row) => !flaws.has(row) && soundRows.push(row) > 0) : all;
    const { batch, rejected } = convertBatch(sound, layout.schema, layout.rules);

    const dirty = [...rejected].map(([row, rejection]): [number, Flaw] => [
      soundRows.at(row) ?? row,
      { rejection },
    ]);
    for (const [row, { rejection, isUnparsed }] of [...dirty, ...flaws].sort(([a], [b]) => a - b)) {
      const record = all.slice(row, row + 1);
      const shown = isUnparsed ? convertBatch(record, WHOLE_LINE, []).batch : this.bestConverted(record);
      reject(shown, 0, flaws.has(row) ? rejection : this.explain(record, this.lineOf(row), rejection));
    }
    return batch;
  }

  private lineOf(row: number): number {
    const { notedRows, lines } = this;
    let low = 0;
    for (let high = notedRows.length; high - low > 1;) {
      const middle = (low + high) >> 1;
      if (notedRows[middle] <= row) low = middle;
      else high = middle;
    }
    return lines[low] + row - notedRows[low];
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
