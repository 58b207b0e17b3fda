// The Parquet type that a column is written as.

import { BadValue, dates, screened, secondsOf, type Column, type Rule } from 'datax-ts/plugin';
import { MOST_DIGITS, type PlainType } from 'datax-ts/files';
import type { ConvertedType, SchemaElement } from 'hyparquet';

const DIGITS_IN_64_BITS = 18;
const LAST_SECOND_IN_NANOS = 9_223_372_035;

export interface StoredType {
  element: Omit<SchemaElement, 'name'>;
  /** The limits that its values must be held to. */
  limits: Omit<Column, 'name'>;
  plain: PlainType;
}

export function storedType(column: Column): StoredType {
  const { type, precision, scale } = column;
  switch (type) {
    case 'bool':
      return { element: { type: 'BOOLEAN' }, limits: { type }, plain: { form: 'bool', width: 1 } };
    case 'bytes':
      return { element: { type: 'BYTE_ARRAY' }, limits: { type }, plain: { width: 0 } };
    case 'string': {
      const isJson = column.meaning === 'json';
      return {
        element: {
          type: 'BYTE_ARRAY',
          converted_type: isJson ? 'JSON' : 'UTF8',
          logical_type: { type: isJson ? 'JSON' : 'STRING' },
        },
        limits: { type },
        plain: { width: 0 },
      };
    }
    case 'long':
      if (!column.bits && precision && precision > DIGITS_IN_64_BITS) return decimal(precision, 0);
      return integer(column.bits ?? 64, column.unsigned ?? column.meaning === 'bits');
    case 'double':
      if (column.float || !precision || scale === undefined) return float(column.float ?? 64);
      // PostgreSQL's scale may be negative, or above the precision.
      return decimal(Math.max(precision, precision - scale, scale), Math.max(scale, 0));
    case 'date':
      return temporal(column);
  }
}

function integer(sourceBits: number, unsigned: boolean): StoredType {
  const bits = [8, 16, 32].find((size) => size >= sourceBits) ?? 64;
  // hyparquet-writer gives the logical type's width a wrong Thrift type, and this older mark says the same.
  const mark = unsigned || bits < 32 ? (`${unsigned ? 'U' : ''}INT_${bits}` as ConvertedType) : undefined;
  return {
    element: { type: bits === 64 ? 'INT64' : 'INT32', converted_type: mark },
    limits: { type: 'long', bits, unsigned },
    plain: { form: unsigned ? 'unsigned' : 'signed', width: bits === 64 ? 8 : 4 },
  };
}

/** As bytes of fixed length, the one form that Hive reads too. Other readers round or refuse a wider one, so that is text. */
function decimal(precision: number, scale: number): StoredType {
  if (precision > MOST_DIGITS) return storedType({ name: '', type: 'string' });
  const width = Math.ceil(((10n ** BigInt(precision) - 1n).toString(2).length + 1) / 8);
  return {
    element: {
      type: 'FIXED_LEN_BYTE_ARRAY',
      type_length: width,
      converted_type: 'DECIMAL',
      precision,
      scale,
      logical_type: { type: 'DECIMAL', precision, scale },
    },
    limits: { type: 'double', precision, scale },
    plain: { form: 'bigEndian', width, scale },
  };
}

function float(bits: 32 | 64): StoredType {
  return {
    element: { type: bits === 32 ? 'FLOAT' : 'DOUBLE' },
    limits: { type: 'double', float: bits },
    plain: { form: 'float', width: bits / 8 },
  };
}

function temporal({
  type,
  temporal = 'datetime',
  scale: sourceScale = 0,
  declared,
  dialect,
}: Column): StoredType {
  const scale = sourceScale > 6 ? 9 : 6;
  const limits = { type, temporal, scale };
  if (temporal === 'date')
    return {
      element: { type: 'INT32', converted_type: 'DATE', logical_type: { type: 'DATE' } },
      limits,
      plain: { form: 'date', width: 4 },
    };
  if (dialect === 'hive' && declared === 'timestamp')
    return { element: { type: 'INT96' }, limits, plain: { form: 'timestamp', width: 12, scale: 9 } };
  const kind = temporal === 'time' ? 'TIME' : 'TIMESTAMP';
  return {
    element: {
      type: 'INT64',
      converted_type: scale === 6 ? `${kind}_MICROS` : undefined,
      logical_type: {
        type: kind,
        isAdjustedToUTC: temporal === 'instant',
        unit: scale === 6 ? 'MICROS' : 'NANOS',
      },
    },
    limits,
    plain: { form: temporal === 'time' ? 'time' : 'timestamp', width: 8, scale },
  };
}

/** A timestamp in nanoseconds covers fewer years than the calendar. */
export function rangeRules({ element, limits }: StoredType): Rule[] {
  const isNanos = element.type === 'INT64' && limits.scale === 9 && limits.temporal !== 'time';
  return isNanos ? [screened(withinNanos, dates({ days: ['1678-01-01', '2261-12-31'] }))] : [];
}

const withinNanos: Rule = (bytes, start, end) => {
  if (Math.abs(secondsOf(bytes, start, end)) <= LAST_SECOND_IN_NANOS) return undefined;
  throw new BadValue('nanoseconds reach from 1677 to 2262. Declare the type timestamp in "column"');
};
