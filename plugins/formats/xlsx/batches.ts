import { BatchBuilder, type Rejection, type Schema } from 'datax-ts/plugin';
import type { BlockRows } from 'datax-ts/files';
import type { SheetRows } from './sheet-rows.js';
import { COMPUTED, DATE, EMPTY_TEXT, FLAWED, STATED_NULL } from './values.js';

const MIDNIGHT = Buffer.from(' 00:00:00');

/** Gathers rows. Each method that adds one tells whether the batch is full. */
export class Batches {
  private builder?: BatchBuilder;
  private rejected = new Map<number, Rejection>();
  /** For each column, the kinds that are NULL in it. Among numbers or dates, empty text stands for a missing value. */
  private readonly nullKinds: Uint16Array;
  private readonly isDatetime: boolean[];

  constructor(
    private readonly schema: Schema,
    /** The columns of the sheet that lie left of the schema's first. */
    private readonly margin: number,
    private readonly wanted: ReadonlySet<number>,
  ) {
    this.nullKinds = Uint16Array.from(
      schema,
      ({ type }) => STATED_NULL | FLAWED | COMPUTED | (type === 'string' ? 0 : EMPTY_TEXT),
    );
    this.isDatetime = schema.map(({ temporal }) => temporal === 'datetime');
  }

  get hasRows(): boolean {
    return this.builder !== undefined;
  }

  add({ text, kinds, starts, ends, flaws }: SheetRows): boolean {
    const { nullKinds, schema, margin } = this;
    const builder = (this.builder ??= new BatchBuilder(schema));
    const shift = builder.byteLength;
    builder.append(text.bytes, 0, text.length);
    for (let place = 0, column = margin; place < nullKinds.length; place++, column++) {
      const kind = kinds[column] & ~nullKinds[place];
      if (kind === 0) builder.addSpan(-1, -1);
      else if (kind === DATE && this.isDatetime[place]) {
        const start = builder.byteLength;
        builder.append(text.bytes, starts[column], ends[column]);
        builder.append(MIDNIGHT, 0, MIDNIGHT.length);
        builder.addSpan(start, builder.byteLength);
      } else builder.addSpan(shift + starts[column], shift + ends[column]);
    }
    const flaw = flaws.size > 0 && [...flaws].find(([column]) => this.wanted.has(column - margin));
    if (flaw) this.rejected.set(builder.rowCount, { reason: flaw[1], column: schema[flaw[0] - margin].name });
    builder.endRow();
    return builder.full;
  }

  addAbsentRow(): boolean {
    const builder = (this.builder ??= new BatchBuilder(this.schema));
    for (let column = 0; column < this.schema.length; column++) builder.addSpan(-1, -1);
    builder.endRow();
    return builder.full;
  }

  take(): BlockRows {
    const rows = { offset: 0, batch: (this.builder as BatchBuilder).finish(), rejected: this.rejected };
    this.builder = undefined;
    this.rejected = new Map();
    return rows;
  }
}
