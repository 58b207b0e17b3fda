// The column that a Parquet type is read as.

import type { Column } from 'datax-ts/plugin';
import type { PlainType, Temporal } from 'datax-ts/files';
import type { LogicalType, SchemaElement } from 'hyparquet';

export interface ValueType extends PlainType {
  column: Omit<Column, 'name'>;
  /** Changes a value's text in place. It may throw a `BadValue`. */
  amend?: (text: Buffer, start: number, end: number) => void;
}

type Reading = Omit<ValueType, 'width'>;

const WIDTHS = { BOOLEAN: 1, INT32: 4, INT64: 8, INT96: 12, FLOAT: 4, DOUBLE: 8, BYTE_ARRAY: 0 };
const SCALES = { MILLIS: 3, MICROS: 6, NANOS: 9 };
const MOST_DIGITS = 1000;

/** Undefined for a type that the format does not define. `int96` is what such a timestamp stands for. */
export function valueType(element: SchemaElement, int96: Temporal): ValueType | undefined {
  const { type, type_length = 0 } = element;
  if (!type || (type === 'FIXED_LEN_BYTE_ARRAY' && !(type_length > 0))) return undefined;
  const width = type === 'FIXED_LEN_BYTE_ARRAY' ? type_length : WIDTHS[type];
  const logical = logicalTypeOf(element);
  const reading = logical ? annotated(element, width, logical) : physical(element, width, int96);
  return reading && { width, ...reading };
}

/** Older files have only a converted type. A mark that adds nothing, or that we do not know, is left out. */
function logicalTypeOf(element: SchemaElement): LogicalType | undefined {
  const { logical_type, converted_type: mark = '', precision = 0, scale = 0 } = element;
  if (logical_type?.type)
    return /^(NULL|BSON|GEOMETRY|GEOGRAPHY)$/.test(logical_type.type) ? undefined : logical_type;
  const [, unsigned, bits] = /^(U?)INT_(\d+)$/.exec(mark) ?? [];
  if (bits) return { type: 'INTEGER', bitWidth: Number(bits), isSigned: !unsigned };
  if (mark.startsWith('TIME')) {
    const unit = mark.endsWith('MILLIS') ? 'MILLIS' : 'MICROS';
    return { type: mark.startsWith('TIMESTAMP') ? 'TIMESTAMP' : 'TIME', isAdjustedToUTC: true, unit };
  }
  if (mark === 'DECIMAL') return { type: mark, precision, scale };
  if (mark === 'UTF8' || mark === 'ENUM') return { type: 'STRING' };
  return mark === 'DATE' || mark === 'JSON' || mark === 'INTERVAL' ? { type: mark } : undefined;
}

function physical({ type }: SchemaElement, width: number, int96: Temporal): Reading {
  switch (type) {
    case 'BOOLEAN':
      return { column: { type: 'bool' }, form: 'bool' };
    case 'INT32':
      return { column: { type: 'long', bits: 32 }, form: 'signed' };
    case 'INT64':
      return { column: { type: 'long', bits: 64 }, form: 'signed' };
    case 'INT96':
      return { column: { type: 'date', temporal: int96, scale: 9 }, form: 'timestamp', scale: 9 };
    case 'FLOAT':
      return { column: { type: 'double', float: 32 }, form: 'float' };
    case 'DOUBLE':
      return { column: { type: 'double', float: 64 }, form: 'float' };
    case 'FIXED_LEN_BYTE_ARRAY':
      return { column: { type: 'bytes', length: width } };
    default:
      return { column: { type: 'bytes' } };
  }
}

function annotated(element: SchemaElement, width: number, logical: LogicalType): Reading | undefined {
  const { type } = element;
  const when = (fits: boolean, reading: Reading): Reading | undefined => (fits ? reading : undefined);
  const isFixed = (size: number): boolean => type === 'FIXED_LEN_BYTE_ARRAY' && width === size;
  const isInteger = type === 'INT32' || type === 'INT64';
  switch (logical.type) {
    case 'STRING':
    case 'ENUM':
      return when(type === 'BYTE_ARRAY', { column: { type: 'string' } });
    case 'JSON':
      return when(type === 'BYTE_ARRAY', { column: { type: 'string', nativeType: 'json', meaning: 'json' } });
    case 'UUID':
      return when(isFixed(16), {
        column: { type: 'string', nativeType: 'uuid', meaning: 'uuid', length: 36 },
        form: 'uuid',
      });
    case 'INTERVAL':
      return when(isFixed(12), {
        column: { type: 'string', nativeType: 'interval', meaning: 'interval' },
        form: 'interval',
      });
    case 'FLOAT16':
      return when(isFixed(2), { column: { type: 'double', float: 32 }, form: 'float' });
    case 'INTEGER':
      return when(isInteger && [8, 16, 32, 64].includes(logical.bitWidth), {
        column: { type: 'long', bits: logical.bitWidth, unsigned: !logical.isSigned },
        form: logical.isSigned ? 'signed' : 'unsigned',
      });
    case 'DECIMAL':
      return decimal(element, logical);
    case 'DATE':
      return when(type === 'INT32', {
        column: { type: 'date', temporal: 'date', scale: 0 },
        form: 'date',
      });
    case 'TIME': {
      const scale = SCALES[logical.unit];
      return when(isInteger, { column: { type: 'date', temporal: 'time', scale }, form: 'time', scale });
    }
    case 'TIMESTAMP': {
      const scale = SCALES[logical.unit];
      const temporal = logical.isAdjustedToUTC ? 'instant' : 'datetime';
      return when(type === 'INT64', {
        column: { type: 'date', temporal, scale },
        form: 'timestamp',
        scale,
      });
    }
    default:
      return undefined;
  }
}

function decimal(
  { type }: SchemaElement,
  { precision, scale }: { precision: number; scale: number },
): Reading | undefined {
  if (![precision, scale].every(Number.isInteger)) return undefined;
  if (scale < 0 || precision < Math.max(scale, 1) || precision > MOST_DIGITS) return undefined;
  const isInteger = type === 'INT32' || type === 'INT64';
  if (!isInteger && !type?.endsWith('BYTE_ARRAY')) return undefined;
  return {
    column: { type: 'double', precision, scale, nativeType: 'decimal', meaning: 'decimal' },
    scale,
    // A byte holds more than two digits.
    ...(isInteger ? { form: 'signed' } : { form: 'bigEndian', mostBytes: Math.ceil(precision / 2) }),
  };
}

/** A cell as JSON text, as the jsonl format writes it. */
export function toJson(
  { type, temporal }: Omit<Column, 'name'>,
  bytes: Buffer,
  start: number,
  end: number,
): string {
  const text = bytes.toString(type === 'bytes' ? 'base64' : 'utf8', start, end);
  if (type === 'long' || type === 'bool' || (type === 'double' && /\d$/.test(text))) return text;
  return JSON.stringify(temporal === 'instant' ? `${text.replace(' ', 'T')}Z` : text);
}
