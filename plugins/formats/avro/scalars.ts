import type { LogicalType, ParquetType } from 'hyparquet';
import { inCalendars, type Calendars } from '../common/plain/calendars.js';
import type { ValueType } from '../common/plain/value-types.js';
import { annotatedType, number, plainType, STRING, withLength } from '../common/records/decoders.js';
import { Input } from '../common/records/input.js';
import { ALWAYS_NULL, type Decoder } from '../common/records/values.js';
import { passInt, passLong, readCount } from './longs.js';

/** A type in a file's schema. Nothing in it has been checked. */
export type Declaration = Partial<Record<string, unknown>>;

const UNITS = { millis: 'MILLIS', micros: 'MICROS', nanos: 'NANOS' } as const;

const numberIn = (json: unknown): number => (typeof json === 'object' ? NaN : Number(json));

/** Undefined for a name that is not such a type. */
export function scalarDecoder(
  name: string,
  declaration: Declaration,
  calendars: Calendars,
): Decoder | undefined {
  const logical = logicalTypeOf(name, declaration);
  // As the format asks, a logical type that is unknown or invalid is ignored.
  const stored = (physical: ParquetType): ValueType =>
    inCalendars(annotatedType(physical, logical) ?? plainType(physical), calendars);
  switch (name) {
    case 'null':
      return ALWAYS_NULL;
    case 'boolean':
      return boolean(stored('BOOLEAN'));
    case 'int':
      return number(stored('INT32'), passInt);
    case 'long':
      return number(stored('INT64'), passLong);
    case 'float':
      return ofSize(stored('FLOAT'), 4);
    case 'double':
      return ofSize(stored('DOUBLE'), 8);
    case 'bytes':
      return withLength(stored('BYTE_ARRAY'), readCount);
    case 'string':
      return withLength(STRING, readCount);
    case 'fixed': {
      const { size } = declaration;
      if (typeof size !== 'number' || !Number.isSafeInteger(size) || size < 0) return undefined;
      const bytes: ValueType = { column: { type: 'bytes', length: size }, width: size };
      return ofSize((logical && annotatedType('FIXED_LEN_BYTE_ARRAY', logical, size)) ?? bytes, size);
    }
    case 'enum':
      return symbolOf(declaration.symbols);
    default:
      return undefined;
  }
}

function logicalTypeOf(
  name: string,
  { logicalType, precision, scale = 0 }: Declaration,
): LogicalType | undefined {
  if (typeof logicalType !== 'string') return undefined;
  const kind = `${name} ${logicalType}`;
  if (kind === 'int date') return { type: 'DATE' };
  if (kind === 'int time-millis') return { type: 'TIME', unit: 'MILLIS', isAdjustedToUTC: false };
  if (kind === 'long time-micros') return { type: 'TIME', unit: 'MICROS', isAdjustedToUTC: false };
  if (kind === 'fixed uuid') return { type: 'UUID' };
  if (kind === 'fixed duration') return { type: 'INTERVAL' };
  if (kind === 'bytes decimal' || kind === 'fixed decimal')
    return { type: 'DECIMAL', precision: numberIn(precision), scale: numberIn(scale) };
  const [, local, unit] = /^long (local-)?timestamp-(millis|micros|nanos)$/.exec(kind) ?? [];
  if (!unit) return undefined;
  return { type: 'TIMESTAMP', unit: UNITS[unit as keyof typeof UNITS], isAdjustedToUTC: !local };
}

function boolean(type: ValueType): Decoder {
  return {
    column: type.column,
    read(input, sink) {
      if (input.byte() > 1) throw new Error('a boolean is neither 0 nor 1');
      sink.add(type, input, input.at - 1, 1);
    },
  };
}

function ofSize(type: ValueType, size: number): Decoder {
  return { column: type.column, read: (input, sink) => sink.add(type, input, input.pass(size), size) };
}

function symbolOf(symbols: unknown): Decoder | undefined {
  if (!Array.isArray(symbols) || !symbols.every((symbol) => typeof symbol === 'string')) return undefined;
  const texts = symbols.map((symbol) => new Input(Buffer.from(symbol)));
  return {
    column: STRING.column,
    read(input, sink) {
      const text = texts[readCount(input)] as Input | undefined;
      if (!text) throw new Error('an enum has a symbol that its schema lacks');
      sink.add(STRING, text, 0, text.end);
    },
  };
}
