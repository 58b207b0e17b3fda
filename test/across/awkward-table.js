import fc from 'fast-check';

const pad = (number, width = 2) => String(number).padStart(width, '0');
const digits = (most) => fc.stringMatching(new RegExp(`^[0-9]{1,${most}}$`));
const micros = fc.integer({ min: 0, max: 999999 }).map((number) => `.${pad(number, 6)}`);
const clock = (from, to) =>
  fc
    .tuple(fc.date({ min: new Date(from), max: new Date(to), noInvalidDate: true }), micros)
    .map(([date, fraction]) => date.toISOString().slice(0, 19).replace('T', ' ') + fraction);
const WALL_CLOCKS = clock('0001-01-01', '9999-12-31');

/**
 * Each column: its type in MySQL, PostgreSQL, SQLite and a file, its edge values, and a source of others. Values
 * are text; bytes are in hex, and instants in UTC.
 */
export const COLUMNS = {
  signed: [
    ['bigint', 'bigint', 'integer', 'long'],
    ['-9223372036854775808', '9223372036854775807', '0'],
    fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
  ],
  wide: [
    ['bigint unsigned', 'numeric(20)', 'decimal_text(20,0)', 'double'],
    ['18446744073709551615', '9007199254740993'],
    fc.bigInt({ min: 0n, max: 2n ** 64n - 1n }),
  ],
  exact: [
    ['decimal(38,12)', 'numeric(38,12)', 'decimal_text(38,12)', 'double'],
    ['12345678901234567890.123456789012', '-0.000000000001'],
    fc
      .tuple(digits(26), digits(12))
      .map(([whole, fraction]) => `${BigInt(whole)}.${fraction.padEnd(12, '0')}`),
  ],
  price: [
    ['decimal(14,2)', 'numeric(14,2)', 'decimal(14,2)', 'double'],
    ['999999999999.99', '0.10', '-5.00'],
    fc.nat().map((cents) => `${Math.floor(cents / 100)}.${pad(cents % 100)}`),
  ],
  // No MySQL type holds every number that a file can, so these stay within decimal(65,30).
  approximate: [
    ['double', 'double precision', 'real', 'double'],
    ['0.30000000000000004', '1e+21', '1e-7'],
    fc.double({ min: 1e-9, max: 1e30, noNaN: true }),
  ],
  flag: [['bit(1)', 'boolean', 'boolean', 'boolean'], ['1', '0'], fc.constantFrom('0', '1')],
  words: [
    ['longtext', 'text', 'text', 'string'],
    [
      '',
      'NULL',
      'null',
      '\\N',
      '\\.',
      ' padded ',
      'a,b',
      'say "hi"',
      'up\ndown',
      'cr\r',
      '=1+1',
      '007',
      '\uFEFFbom',
      '#x',
      "'; drop table dst; --",
    ],
    fc.string({ unit: fc.constantFrom(...' ,"\'\\\t\n\r\x1a\u2028é杭🚚𠮷aN0'), maxLength: 30 }),
  ],
  raw: [
    ['longblob', 'bytea', 'blob', 'bytes'],
    ['', '00', '5c4e', 'ff0a09'],
    fc.uint8Array().map((bytes) => Buffer.from(bytes).toString('hex')),
  ],
  day: [
    ['date', 'date', 'date', 'dateOnly'],
    ['0001-01-01', '1582-10-10', '9999-12-31', '2024-02-29'],
    WALL_CLOCKS.map((text) => text.slice(0, 10)),
  ],
  hour: [
    ['time(6)', 'time', 'time', 'time'],
    ['00:00:00.000000', '08:00:00.000007'],
    WALL_CLOCKS.map((text) => text.slice(11)),
  ],
  // The first two are skipped and repeated by the clocks of Denver.
  wall: [
    ['datetime(6)', 'timestamp', 'datetime', 'date'],
    ['2024-03-10 02:30:00.000000', '2024-11-03 01:30:00.000000', '2023-12-31 23:59:59.999999'],
    WALL_CLOCKS,
  ],
  // Both passes of a repeated hour in New York, Denver and Lord Howe.
  moment: [
    ['timestamp(6) null', 'timestamptz', 'timestamptz', 'instant'],
    [
      ...[5, 6, 7, 8].map((hour) => `2024-11-03 0${hour}:30:00.000000`),
      '2024-04-06 14:45:00.500000',
      '2024-04-06 15:15:00.500000',
    ],
    clock('1970-01-02', '2038-01-18'),
  ],
};

export const NAMES = Object.keys(COLUMNS);

/** Seeded rows. The first ones hold the edge values, and the last is all NULL. */
export function awkwardRows(count) {
  const columns = Object.values(COLUMNS).map(([, edges, others], seed) => [
    ...edges,
    ...fc.sample(fc.option(others.map(String)), { seed, numRuns: count }),
  ]);
  return Array.from({ length: count }, (_, row) =>
    columns.map((values) => (row === count - 1 ? null : values[row])),
  );
}

/** A value in one spelling, whichever store gave it. */
export function normalize(name, value) {
  if (value === null || name === 'words') return value;
  if (name === 'raw') return Buffer.isBuffer(value) ? value.toString('hex') : value.replace('\\x', '');
  if (name === 'flag') return /^(1|t|true)$/.test(Buffer.isBuffer(value) ? value[0] : value);
  if (name === 'approximate') return Number(value);
  return String(value)
    .replace(/(\.\d*?)0+$/, '$1')
    .replace(/\.$/, '');
}
