import { read, write } from '../files/helpers.js';

export const PARQUET = { fileFormat: 'parquet' };

export const readParquet = (bytes, options) =>
  read(bytes, { ...PARQUET, ...options }, { name: 'in.parquet' });

export const writeParquet = (rows, columns, options) => write(rows, { ...PARQUET, ...options }, columns);

const decimal = (precision, scale) => ({ type: 'double', precision, scale });
const date = (temporal, scale) => ({ type: 'date', temporal, scale });
const integers = (bits, unsigned) => [
  { type: 'long', bits, ...(unsigned && { unsigned }) },
  (unsigned
    ? [0n, 2n ** BigInt(bits) - 1n]
    : [-(2n ** BigInt(bits - 1)), -1n, 2n ** BigInt(bits - 1) - 1n]
  ).map(String),
];
const NINES = '9'.repeat(38);

/** DuckDB's type, ours, and the values at its edges, as text that both read. */
export const TYPES = [
  ['TINYINT', ...integers(8)],
  ['SMALLINT', ...integers(16)],
  ['INTEGER', ...integers(32)],
  ['BIGINT', ...integers(64)],
  [
    'BIGINT',
    { type: 'long', bits: 64 },
    ['9007199254740993', '-9007199254740993', '4294967296', '-4294967296'],
  ],
  ['UTINYINT', ...integers(8, true)],
  ['USMALLINT', ...integers(16, true)],
  ['UINTEGER', ...integers(32, true)],
  ['UBIGINT', ...integers(64, true)],
  ['DECIMAL(4,4)', decimal(4, 4), ['0.0001', '-0.9999', '0.0000']],
  ['DECIMAL(9,2)', decimal(9, 2), ['9999999.99', '-0.01', '1.10', '-1.28', '1.28']],
  ['DECIMAL(18,3)', decimal(18, 3), ['999999999999999.999', '-9007199254740.993', '-4294967.296']],
  [
    'DECIMAL(38,0)',
    decimal(38, 0),
    [NINES, `-${NINES}`, '-18446744073709551616', '9223372036854775808', '-1'],
  ],
  ['DECIMAL(38,30)', decimal(38, 30), [`0.${'0'.repeat(29)}1`, `-99999999.${NINES.slice(8)}`]],
  [
    'FLOAT',
    { type: 'double', float: 32 },
    ['0.1', '16777216', '3.4028234663852886e+38', '1.4013e-45', 'NaN', '-Infinity'],
  ],
  [
    'DOUBLE',
    { type: 'double', float: 64 },
    [
      '0.30000000000000004',
      '-0',
      '5e-324',
      '1.7976931348623157e+308',
      '-123.456',
      '1e+21',
      'NaN',
      'Infinity',
    ],
  ],
  ['BOOLEAN', { type: 'bool' }, ['true', 'false', 'false', 'true']],
  ['VARCHAR', { type: 'string' }, ['', ' a,"b"\r\n\\N ', 'é😀𠮷', 'long '.repeat(100)]],
  ['JSON', { type: 'string', nativeType: 'json', meaning: 'json' }, ['{"a": [1, 12345678901234567890]}']],
  ['DATE', date('date', 0), ['0001-01-01', '1582-10-10', '1969-12-31', '2024-02-29', '9999-12-31']],
  ['TIME', date('time', 6), ['00:00:00', '12:34:56.5', '23:59:59.999999']],
  [
    'TIMESTAMP',
    date('datetime', 6),
    [
      '0001-01-01 00:00:00.000001',
      '1969-12-31 23:59:59.999999',
      '2024-03-10 02:30:00',
      '9999-12-31 23:59:59.999999',
    ],
  ],
  ['TIMESTAMP_NS', date('datetime', 9), ['1678-01-01 00:00:00.000000001', '2262-04-11 23:47:15.999999999']],
  ['TIMESTAMP WITH TIME ZONE', date('instant', 6), ['1900-01-01 00:00:00', '2024-11-03 07:30:00.000001']],
];

export const MANY_ROWS = `select i as id, (i % 1000 - 500)::int as small, 'name ' || i * 7919 % 10007 as name,
  case when i % 7 > 0 then ['é', '', 'sent'][i % 3 + 1] end as status, i % 3 = 0 as flag,
  (i * 0.37 - 99)::decimal(20,2) as amount, i / 7 + 0.01 as ratio, null::int as nothing,
  timestamp '1969-12-31' + to_microseconds(i * 100000070 + 1) as placed from range(6000) t(i)`;
