// A file whose types follow from its values may have narrower ones than the next, though both hold the same table.

import type { ColumnSettings } from '../../../record/column-settings.js';
import { chooseCast, convertBatch, DataxError } from '../../plugin/index.js';
import type { Batch, Column, ColumnRules, Schema } from '../../plugin/index.js';
import { looseName } from './column-specs.js';

/** The columns whose type neither their file nor the job states, each with its format's `commonType`. */
export const TYPED_BY_VALUES = new WeakMap<Column, (columns: Column[]) => Column>();

const typeKey = (column: Column): string => JSON.stringify({ ...column, name: '' });

/** A type for each of those columns in which the schemas differ. */
export function commonTypesOf(schemas: Schema[]): Column[] {
  const byName = new Map<string, Map<string, Column>>();
  for (const column of schemas.flat().filter((one) => TYPED_BY_VALUES.has(one))) {
    const name = looseName(column.name);
    byName.set(name, (byName.get(name) ?? new Map<string, Column>()).set(typeKey(column), column));
  }
  return [...byName.values()].flatMap((variants) => {
    const columns = [...variants.values()];
    return columns.length > 1 ? (TYPED_BY_VALUES.get(columns[0])?.(columns) ?? []) : [];
  });
}

/** Gives the rows of single files the common types. */
export class CommonTypes {
  private readonly types: Map<string, Column>;
  private readonly plans = new WeakMap<Schema, { schema: Schema; rules: ColumnRules[] }>();

  constructor(
    types: Column[],
    private readonly settings: ColumnSettings,
  ) {
    this.types = new Map(types.map((column) => [looseName(column.name), column]));
  }

  schemaFor(own: Schema): Schema {
    return this.planFor(own).schema;
  }

  /** The results take over the batches' memory. */
  async *widen(batches: AsyncIterable<Batch>): AsyncIterable<Batch> {
    for await (const own of batches) {
      const { schema, rules } = this.planFor(own.schema);
      const { batch, rejected } = convertBatch(own, schema, rules);
      if (rejected.size > 0)
        throw new DataxError('PLUGIN', 'the common type of a column does not hold its values');
      yield batch;
    }
  }

  private planFor(own: Schema): { schema: Schema; rules: ColumnRules[] } {
    const known = this.plans.get(own);
    if (known) return known;
    const schema = own.map((column) => this.commonFor(column));
    // Text holds any value as it is spelled, and so does a wider number.
    const rules = schema.map((column, place) => ({
      rules:
        column.type === 'date' || (own[place].type === 'string' && column.type !== 'string')
          ? chooseCast(own[place], column, this.settings)
          : [],
    }));
    this.plans.set(own, { schema, rules });
    return { schema, rules };
  }

  private commonFor(column: Column): Column {
    const common = this.types.get(looseName(column.name));
    const commonType = TYPED_BY_VALUES.get(column);
    if (!common || !commonType) return column;
    // A file may be replaced between a run and its resumption, by one that needs a wider type.
    const wider = commonType([common, column]);
    // Text keeps the formats in which the job says that its numbers and dates are spelled.
    return wider.type === 'string' && column.type === 'string' ? column : { ...wider, name: column.name };
  }
}
