import { convertBatch, type Batch, type ColumnRules, type Schema } from 'datax-ts/plugin';
import { BinaryDecoder, type BinaryColumn } from 'datax-ts/sql';
import type { Field } from '../driver.js';
import { FLAG, TYPE } from './fields.js';
import { floatRules, isPlainDouble } from './floats.js';

const INTEGER_SIZES: Record<number, number> = {
  [TYPE.TINY]: 1,
  [TYPE.SHORT]: 2,
  [TYPE.YEAR]: 2,
  [TYPE.INT24]: 4,
  [TYPE.LONG]: 4,
  [TYPE.LONGLONG]: 8,
};

/** Gives the text that the server would send for each value, but for a FLOAT with all of its digits. */
export class BinaryRowDecoder extends BinaryDecoder {
  private readonly rules: ColumnRules[];

  constructor(schema: Schema, fields: Field[]) {
    super(schema, fields.map(toBinaryColumn));
    this.rules = fields.map((field) => ({ rules: floatRules(field) }));
  }

  override takeLast(): Batch {
    return convertBatch(super.takeLast(), this.schema, this.rules).batch;
  }
}

function toBinaryColumn(field: Field): BinaryColumn {
  const { columnType, flags, decimals } = field;
  if (columnType in INTEGER_SIZES)
    return [flags & FLAG.UNSIGNED ? 'unsigned' : 'signed', INTEGER_SIZES[columnType]];
  switch (columnType) {
    case TYPE.FLOAT:
      return ['raw', 4];
    case TYPE.DOUBLE:
      return [isPlainDouble(field) ? 'double' : 'raw', 8];
    case TYPE.DATE:
      return ['date', 0];
    case TYPE.DATETIME:
    case TYPE.TIMESTAMP:
      return ['datetime', decimals];
    case TYPE.TIME:
      return ['time', decimals];
    default:
      return ['text', 0];
  }
}
