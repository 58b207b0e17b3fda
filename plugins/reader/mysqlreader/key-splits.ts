import { secondsOf } from 'datax-ts/plugin';
import type { Connection } from '../../common/mysql/connection.js';
import type { Field } from '../../common/mysql/driver.js';
import type { Server } from '../../common/mysql/server.js';
import { integerBoundaries, rangeConditions, sampledBoundaries } from '../../common/rdbms/key-ranges.js';
import { FLAG, toColumn } from './fields.js';
import { fieldsOf, type TableQuery } from './table-query.js';

const SAMPLES_PER_RANGE = 100;
// The server sorts only by a prefix of long values, so boundaries are kept short.
const KEY_PREFIX = 48;
const DAY = 86400;
// These sort in one order and compare in another, or have no exact literal.
const UNSPLITTABLE = new Set([
  'enum',
  'set',
  'json',
  'bit',
  'geometry',
  'float',
  'year',
  'null',
  'uuid',
  'inet4',
  'inet6',
]);

export interface KeySplit {
  ranges: string[];
  /** The condition for the rows without a key, if there can be any. */
  nulls?: string;
}

/** Conditions that together match each row once, or `undefined` for a key type that cannot be divided. */
export async function splitByKey(
  server: Server,
  connection: Connection,
  query: TableQuery,
  key: string,
  count: number,
): Promise<KeySplit | undefined> {
  const [field] = await fieldsOf(connection, query.select(undefined, key));
  if (UNSPLITTABLE.has(toColumn(field).nativeType ?? '')) return undefined;
  const boundaries = await findBoundaries(server, connection, query, key, field, count);
  // "IS NULL" on a NOT NULL column is not empty in MySQL: it matches zero dates and the last inserted id.
  const nullable = boundaries.length > 0 && !(field.flags & FLAG.NOT_NULL);
  return { ranges: rangeConditions(key, boundaries), nulls: nullable ? `${key} <=> NULL` : undefined };
}

async function findBoundaries(
  server: Server,
  connection: Connection,
  query: TableQuery,
  key: string,
  field: Field,
  count: number,
): Promise<string[]> {
  const { type, temporal, float } = toColumn(field);
  if (type === 'long') {
    const [{ low, high }] = await connection.query(
      query.select(undefined, `MIN(${key}) AS low, MAX(${key}) AS high`),
    );
    return low === null || high === null ? [] : integerBoundaries(BigInt(low), BigInt(high), count);
  }

  // Only the server knows its collation, so it sorts a sample and we take values from that.
  const [{ total }] = await connection.query(query.select(undefined, `COUNT(${key}) AS total`));
  const chance = (count * SAMPLES_PER_RANGE) / Math.max(1, Number(total));
  const isText = type === 'string' || type === 'bytes';
  const value = isText ? `LEFT(${key}, ${KEY_PREFIX})` : key;
  const list = isText
    ? `HEX(${value}) AS datax_v, CHARSET(${key}) AS datax_charset, COLLATION(${key}) AS datax_collation`
    : `${value} AS datax_v`;
  const sample = await connection.query(
    `${query.select(`${key} IS NOT NULL AND RAND(1) < ${chance}`, list)} ORDER BY ${value}`,
  );
  const values = sample.map((row) => row.datax_v ?? '');
  if (type === 'double')
    return sampledBoundaries(values, count).map((v) => (float && !v.includes('e') ? `${v}e0` : v));
  if (isText) {
    const collate = type === 'string' ? ` COLLATE ${sample[0]?.datax_collation}` : '';
    return sampledBoundaries(values, count).map((hex) => `_${sample[0].datax_charset} X'${hex}'${collate}`);
  }
  if (temporal === 'time') return sampledBoundaries(values, count).map((time) => `TIME '${time}'`);

  // Zero dates make no valid literal. Near a change of clocks, a TIMESTAMP compares differently with and
  // without an index.
  const zone = temporal === 'instant' ? (await server.zone(connection)).offsetAt : (): number => 0;
  const safe = values.filter((date) => {
    const seconds = secondsOf(Buffer.from(date), 0, date.length);
    return !Number.isNaN(seconds) && zone(seconds - DAY) === zone(seconds + DAY);
  });
  return sampledBoundaries(safe, count).map((date) => `'${date}'`);
}
