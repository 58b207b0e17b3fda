import type { SqlType, TypeTable } from 'datax-ts/sql';

const asText = (column: string): string => `CAST(${column} AS VARCHAR)`;

const float: SqlType = { type: 'double', alsoHolds: ['NaN', 'Infinity', '-Infinity'] };
const dated: SqlType = {
  type: 'date',
  select: asText,
  alsoHolds: ['infinity', '-infinity'],
  // DuckDB would store the year 0 as 1 BC.
  refuses: /^0000/,
  isOrdered: true,
};

// For createTable, the first type that holds a column wins.
export const types: TypeTable = {
  boolean: { type: 'bool' },
  tinyint: { type: 'long', bits: 8 },
  smallint: { type: 'long', bits: 16 },
  integer: { type: 'long', bits: 32 },
  bigint: { type: 'long', bits: 64 },
  utinyint: { type: 'long', bits: 8, unsigned: true },
  usmallint: { type: 'long', bits: 16, unsigned: true },
  uinteger: { type: 'long', bits: 32, unsigned: true },
  ubigint: { type: 'long', bits: 64, unsigned: true },
  hugeint: { type: 'long', bits: 128 },
  'decimal(precision,scale)': { type: 'double', precision: 38, select: asText },
  float: { ...float, float: 32 },
  double: { ...float, float: 64 },
  // The library would drop a U+FEFF at the start of a text, so it is asked for the bytes.
  varchar: { type: 'string', isOrdered: true, select: (column) => `encode(${column})` },
  json: { type: 'string', meaning: 'json' },
  uuid: { type: 'string', meaning: 'uuid', select: asText, isOrdered: true },
  blob: { type: 'bytes' },
  date: { ...dated, temporal: 'date' },
  time: { type: 'date', temporal: 'time', scale: 6, range: ['00:00:00', '24:00:00'], select: asText },
  timestamp: { ...dated, temporal: 'datetime', scale: 6 },
  timestamp_s: { ...dated, temporal: 'datetime', scale: 0 },
  timestamp_ms: { ...dated, temporal: 'datetime', scale: 3 },
  timestamp_ns: { ...dated, temporal: 'datetime', scale: 9, range: ['1677-09-22', '2262-04-11'] },
  'timestamp with time zone': {
    ...dated,
    temporal: 'instant',
    scale: 6,
    // In the session's zone, an offset before 1900 would lose its seconds.
    select: (column) => `regexp_replace(${asText(`${column} AT TIME ZONE 'UTC'`)}, '(\\d)$', '\\1Z')`,
  },
};
