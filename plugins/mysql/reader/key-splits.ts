import { secondsOf } from 'datax-ts/plugin';
import type { KeySample } from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import { sessionZone } from '../session-zone.js';

// The server sorts only by a prefix of long values, so boundaries are kept short.
const KEY_PREFIX = 48;
const DAY = 86400;
// These types sort in one order and compare in another, or have no exact literal.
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

export async function findBoundaries(connection: Connection, keys: KeySample): Promise<string[] | undefined> {
  const key = keys.sql;
  const { type, temporal, float, nativeType = '' } = keys.column;
  if (UNSPLITTABLE.has(nativeType)) return undefined;
  const chance = await keys.share();
  const isText = type === 'string' || type === 'bytes';
  const value = isText ? `LEFT(${key}, ${KEY_PREFIX})` : key;
  const list = isText
    ? `HEX(${value}) AS datax_v, CHARSET(${key}) AS datax_charset, COLLATION(${key}) AS datax_collation`
    : `${value} AS datax_v`;
  const sample = await connection.query(
    `${keys.select(`${key} IS NOT NULL AND RAND(1) < ${chance}`, list)} ORDER BY ${value}`,
  );
  const values = sample.map((row) => row.datax_v ?? '');
  if (type === 'double') return keys.pick(values).map((v) => (float && !v.includes('e') ? `${v}e0` : v));
  if (isText) {
    const collate = type === 'string' ? ` COLLATE ${sample[0]?.datax_collation}` : '';
    return keys.pick(values).map((hex) => `_${sample[0].datax_charset} X'${hex}'${collate}`);
  }
  if (temporal === 'time') return keys.pick(values).map((time) => `TIME '${time}'`);

  // Zero dates make no valid literal. Near a change of clocks, a TIMESTAMP compares differently with and
  // without an index.
  const zone = temporal === 'instant' ? (await sessionZone(connection)).offsetAt : undefined;
  const safe = values.filter((date) => {
    const seconds = secondsOf(Buffer.from(date), 0, date.length);
    return !Number.isNaN(seconds) && zone?.(seconds - DAY) === zone?.(seconds + DAY);
  });
  return keys.pick(safe).map((date) => `'${date}'`);
}
