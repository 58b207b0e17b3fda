import {
  BatchBuilder,
  type Batch,
  type Column,
  type ColumnRules,
  type Rule,
  type Schema,
} from 'datax-ts/plugin';
import type { Caster, ValueType } from './columns.js';
import type { ScriptRecord } from './record.js';

/** What the script has made of one column of a batch. */
export interface Outcome {
  isChanged: boolean;
  /** The type of each row's value. A NULL that was set has none. */
  kinds: (ValueType | undefined)[];
  hasValues: boolean;
}

/** The rows that a script keeps of one batch. Each is stored at once, since records that stay alive make the heap grow. */
export class ScriptOutput {
  readonly outcomes: Outcome[];
  private readonly builder: BatchBuilder;
  private readonly sourceRows: number[] = [];
  /** Where the input's cells start in its own bytes. */
  private readonly first: number;

  constructor(
    private readonly input: Batch,
    width: number,
  ) {
    this.outcomes = Array.from({ length: width }, () => ({ isChanged: false, kinds: [], hasValues: false }));
    this.builder = new BatchBuilder(
      this.outcomes.map((_, index) => ({ name: this.nameOf(index), type: 'string' })),
    );
    const [first, end] = extentOf(input);
    this.builder.append(input.bytes, first, end);
    this.first = first;
  }

  add({ row, changed }: ScriptRecord): void {
    const { builder, first, outcomes } = this;
    const { offsets, schema } = this.input;
    for (let index = 0, at = row * schema.length * 2; index < outcomes.length; index++, at += 2) {
      const outcome = outcomes[index];
      const own = changed[index];
      if (own && !outcome.isChanged) {
        outcome.isChanged = true;
        outcome.kinds = this.sourceRows.map(() => schema[index]);
      }
      if (outcome.isChanged)
        outcome.kinds.push(own?.cell === null ? undefined : (own?.kind ?? schema[index]));
      outcome.hasValues ||= own ? own.cell !== null : offsets[at] >= 0;
      if (own) builder.addCell(own.cell);
      else if (offsets[at] < 0) builder.addCell(null);
      else builder.addSpan(offsets[at] - first, offsets[at + 1] - first);
    }
    builder.endRow();
    this.sourceRows.push(row);
  }

  /** A column that was set has the type of its values, or is text if they differ. */
  schema(): Schema {
    const { schema } = this.input;
    const hasKey = schema.every(
      ({ keyIndex }, index) => keyIndex === undefined || !this.outcomes[index].isChanged,
    );
    return this.outcomes.map(({ isChanged, kinds }, index): Column => {
      if (!isChanged) return hasKey ? schema[index] : { ...schema[index], keyIndex: undefined };
      const common = distinct(kinds).reduce<ValueType | undefined>(widened, undefined);
      return {
        name: this.nameOf(index),
        ...(common ?? { type: 'string' }),
        sessionZone: schema.at(index)?.sessionZone,
      };
    });
  }

  /** The values as their own texts, and the rules that bring them into the types of `schema`. */
  finish(schema: Schema, caster: Caster): { texts: Batch; columns: ColumnRules[] } {
    const { origin } = this.input;
    const columns = this.outcomes.map(({ kinds }, index) => {
      const to = schema[index];
      const cast: Rule = (bytes, start, end, row) => {
        const from = kinds[row] ?? to;
        return caster.cast(
          from.type === 'bytes' ? bytes.subarray(start, end) : bytes.toString('utf8', start, end),
          from,
          to,
        );
      };
      return { rules: distinct(kinds).some((from) => caster.rulesFor(from, to).length > 0) ? [cast] : [] };
    });
    return {
      texts: this.builder.finish(undefined, origin && ((row) => origin(this.sourceRows[row]))),
      columns,
    };
  }

  private nameOf(index: number): string {
    return this.input.schema.at(index)?.name ?? `column${index}`;
  }
}

function distinct(kinds: Outcome['kinds']): ValueType[] {
  const changes = kinds.filter((kind, row) => kind !== kinds[row - 1] || row === 0);
  return [...new Set(changes)].filter((kind) => kind !== undefined);
}

function widened(common: ValueType | undefined, { type, temporal }: ValueType): ValueType {
  if (!common || (common.type === type && common.temporal === temporal)) return { type, temporal };
  return {
    type: [common.type, type].every((one) => one === 'long' || one === 'double') ? 'double' : 'string',
  };
}

/** The part of a batch's bytes in which its cells lie. */
function extentOf({ offsets, rowCount, schema }: Batch): [start: number, end: number] {
  let start = Infinity;
  let end = 0;
  for (let at = 0; at < rowCount * schema.length * 2; at += 2) {
    if (offsets[at] >= 0 && offsets[at] < start) start = offsets[at];
    if (offsets[at + 1] > end) end = offsets[at + 1];
  }
  return [Math.min(start, end), end];
}
