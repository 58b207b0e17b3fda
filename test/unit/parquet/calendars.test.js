import { expect, test } from 'vitest';
import { literal, parquetOf } from '../../support/duckdb.js';
import { read } from '../files/helpers.js';
import { readParquet } from './helpers.js';

const SPARK = 'org.apache.spark.';
const LEGACY = { [`${SPARK}version`]: '3.5.1', [`${SPARK}legacyDateTime`]: '' };

async function fileOf(type, values, metadata) {
  const entries = Object.entries(metadata).map((entry) => entry.map(literal).join(': '));
  return parquetOf(`select unnest([${values.map(literal)}])::${type} as v`, `kv_metadata {${entries}}`);
}

/** The values that were read, and then the reasons of the dirty rows. */
const outcome = ({ rows, dirty }) => [...rows.flat(), ...dirty.map(({ reason }) => reason)];

// Each day as the Gregorian calendar names it, and as the Julian one does.
const DAYS = [
  ['0001-01-01', '0001-01-03'],
  ['0100-02-26', '0100-02-28'],
  ['0100-02-28', '0100-03-01'],
  ['0400-03-01', '0400-02-29'],
  ['1000-01-06', '1000-01-01'],
  ['1500-03-11', '1500-03-01'],
  ['1582-10-14', '1582-10-04'],
  ['1582-10-15', '1582-10-15'],
  ['2024-02-29', '2024-02-29'],
];
const [STORED, MEANT] = [0, 1].map((side) => DAYS.map((day) => day[side]));

test.each([
  [LEGACY, MEANT],
  [{ [`${SPARK}legacyDateTime`]: '' }, MEANT],
  [{ [`${SPARK}version`]: '2.4.8' }, MEANT],
  [{ 'writer.date.proleptic': 'false' }, MEANT],
  [{ [`${SPARK}version`]: '3.0.0' }, STORED],
  [{ [`${SPARK}version`]: '3.5.1', [`${SPARK}legacyINT96`]: '' }, STORED],
  [{ 'writer.date.proleptic': 'true', 'writer.time.zone': 'UTC' }, STORED],
])('dates under %j', async (metadata, expected) => {
  expect(outcome(await readParquet(await fileOf('date', STORED, metadata)))).toEqual(expected);
});

test.each([
  [LEGACY, '1000-03-06', '29 February 1000'],
  [{ [`${SPARK}sql.parquet.row.metadata`]: '{}' }, '1582-10-14', 'does not say'],
  [{ 'writer.time.zone': 'UTC' }, '1582-10-14', 'does not say'],
])('under %j, %s is dirty', async (metadata, day, reason) => {
  const file = await fileOf('date', ['1582-10-15', day], metadata);
  expect(outcome(await readParquet(file))).toEqual(['1582-10-15', expect.stringContaining(reason)]);
});

test("an instant keeps its wall-clock time in the writer's zone, and a wall-clock time is not rebased", async () => {
  const metadata = { ...LEGACY, [`${SPARK}timeZone`]: 'America/Los_Angeles' };
  const stored = ['1001-01-07 09:02:03.123456', '1800-01-01 08:00:00', '1900-01-01 08:00:00'];
  expect(outcome(await readParquet(await fileOf('timestamptz', stored, metadata)))).toEqual([
    '1001-01-01 08:55:01.123456',
    '1800-01-01 07:52:58',
    '1900-01-01 08:00:00',
  ]);
  expect(outcome(await readParquet(await fileOf('timestamp', stored, metadata)))).toEqual(stored);
});

test('Avro follows the same keys', async () => {
  const long = (value) => {
    const bytes = [];
    let rest = value < 0 ? -2 * value - 1 : 2 * value;
    for (; rest >= 128; rest >>= 7) bytes.push((rest & 127) | 128);
    return Buffer.of(...bytes, rest);
  };
  const sized = (bytes) => [long(bytes.length), Buffer.from(bytes)];
  const dayUnder = async (metadata) => {
    const entries = Object.entries({ 'avro.schema': '{"type":"int","logicalType":"date"}', ...metadata });
    const sync = Buffer.alloc(16, 7);
    const head = [
      Buffer.from('Obj\x01'),
      long(entries.length),
      ...entries.flat().flatMap(sized),
      long(0),
      sync,
    ];
    return outcome(
      await read(Buffer.concat([...head, long(1), ...sized(long(-719_164)), sync]), { fileFormat: 'avro' }),
    );
  };
  expect(await dayUnder(LEGACY)).toEqual(['0001-01-01']);
  expect(await dayUnder({ 'writer.proleptic': 'false' })).toEqual(['0001-01-01']);
  expect(await dayUnder({})).toEqual(['0000-12-30']);
});
