// Avro and SequenceFiles describe their values as Parquet's types, so that all three give the same columns and cells.

import type { LogicalType, ParquetType } from 'hyparquet';
import { valueType, type ValueType } from '../plain/value-types.js';
import type { Input } from './input.js';
import { NUMBER, type Decoder } from './values.js';

/** Undefined if the logical type is invalid, or does not go with the other. */
export function annotatedType(
  type: ParquetType,
  logical?: LogicalType,
  size?: number,
): ValueType | undefined {
  return valueType({ name: '', type, logical_type: logical, type_length: size }, 'instant');
}

export const plainType = (type: ParquetType, logical?: LogicalType): ValueType =>
  annotatedType(type, logical) as ValueType;

export const STRING = plainType('BYTE_ARRAY', { type: 'STRING' });
export const JSON_TEXT = plainType('BYTE_ARRAY', { type: 'JSON' });

/** `pass` puts the value into `NUMBER`. */
export function number(type: ValueType, pass: (input: Input) => void): Decoder {
  return {
    column: type.column,
    read(input, sink) {
      pass(input);
      sink.add(type, NUMBER, 0, type.width);
    },
  };
}

export function withLength(type: ValueType, readLength: (input: Input) => number): Decoder {
  return {
    column: type.column,
    read(input, sink) {
      const size = readLength(input);
      sink.add(type, input, input.pass(size), size);
    },
  };
}
