import type { Column } from 'datax-ts/plugin';
import { JSON_TEXT } from '../common/records/decoders.js';
import { ALWAYS_NULL, type Decoder } from '../common/records/values.js';
import { branchOf, NestedText } from './nested.js';
import type { AvroType } from './schema.js';

interface AvroColumn extends Decoder {
  column: Column;
}

const isNull = (type: AvroType): boolean => type.kind === 'scalar' && type.decoder === ALWAYS_NULL;

/** The fields of a record. Any other type is one column. */
export function columnsOf(root: AvroType, maxRecordBytes: number): AvroColumn[] {
  const nested = new NestedText(maxRecordBytes);
  const fields = root.kind === 'record' ? root.fields : [{ name: 'value', type: root }];
  if (fields.length === 0) throw new Error('its records have no fields');
  return fields.map(({ name, type }) => {
    const { column, read } = flatDecoder(type) ?? {
      column: JSON_TEXT.column,
      read: (input, sink) => nested.read(type, input, sink),
    };
    const mayBeNull = type.kind === 'union' ? type.branches.some(isNull) : isNull(type);
    return { column: { name, ...column, ...(!mayBeNull && { nullable: false }) }, read };
  });
}

/** For a scalar, alone or in a union with null. */
function flatDecoder(type: AvroType): Decoder | undefined {
  if (type.kind !== 'union') return type.kind === 'scalar' ? type.decoder : undefined;
  const decoders = type.branches.flatMap((branch) => (branch.kind === 'scalar' ? branch.decoder : []));
  const values = decoders.filter((decoder) => decoder !== ALWAYS_NULL);
  if (decoders.length < type.branches.length || values.length !== 1) return undefined;
  return { column: values[0].column, read: (input, sink) => branchOf(input, decoders).read(input, sink) };
}
