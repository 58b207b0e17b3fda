import type { Batch, Schema } from 'datax-ts/plugin';
import { ScriptColumn, type Caster } from './columns.js';

const indexes = new WeakMap<Schema, Map<string, number>>();

/** Of two columns with one name, the first counts. */
function indexesByName(schema: Schema): Map<string, number> {
  let byName = indexes.get(schema);
  if (!byName)
    indexes.set(
      schema,
      (byName = new Map(schema.map(({ name }, index) => [name, index] as const).reverse())),
    );
  return byName;
}

/** One row, as a script sees it. A column is given by its index or its name. */
export class ScriptRecord {
  /** By index. The others are never taken out of their batch. */
  readonly changed: (ScriptColumn | undefined)[];

  constructor(
    private readonly batch: Batch,
    readonly row: number,
    private readonly caster: Caster,
  ) {
    // An empty array would grow to 17 places at its first value.
    this.changed = new Array<ScriptColumn | undefined>(batch.schema.length);
  }

  getColumnNumber(): number {
    return this.changed.length;
  }

  getColumn(column: number | string): ScriptColumn {
    const { batch } = this;
    const index = this.indexOf(column, this.getColumnNumber() - 1);
    return (
      this.changed[index] ?? new ScriptColumn(batch.schema[index], batch.cell(this.row, index), this.caster)
    );
  }

  setColumn(column: number | string, value: unknown): void {
    this.changed[this.indexOf(column, this.getColumnNumber())] = ScriptColumn.of(value, this.caster);
  }

  addColumn(value: unknown): void {
    this.setColumn(this.getColumnNumber(), value);
  }

  get(column: number | string): unknown {
    return this.getColumn(column).getRawData();
  }

  /** A value that is set back as it was keeps its type. */
  set(column: number | string, value: unknown): void {
    if (column === this.getColumnNumber() || value !== this.get(column)) this.setColumn(column, value);
  }

  private indexOf(column: number | string, highest: number): number {
    const { schema } = this.batch;
    const index = typeof column === 'string' ? (indexesByName(schema).get(column) ?? -1) : column;
    if (Number.isInteger(index) && index >= 0 && index <= highest) return index;
    throw new ReferenceError(
      `there is no column ${JSON.stringify(column)}. The columns are ${schema.map(({ name }) => name).join(', ')}, counted from 0`,
    );
  }
}
