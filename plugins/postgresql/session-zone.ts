import type { Column } from 'datax-ts/plugin';
import { probeZone, type ZoneRules } from 'datax-ts/sql';
import type { Connection } from './connection.js';

// Other names are POSIX rules, in which GMT+8 lies west, or only the server knows them, such as "localtime".
const IANA_NAME = /^(UTC|GMT|PRC|(?!posix|right|SystemV)[A-Za-z]+\/[\w/+-]+)$/;
const YEAR_1900 = -2_208_988_800;

const probed = new Map<string, ZoneRules>();

/**
 * The columns, with the session's zone on each `timestamptz`. DataX's driver gives every session the job's zone, so
 * under `datax.py` that one stays.
 */
export async function inSessionZone<C extends Column>(
  connection: Connection,
  columns: readonly C[],
  asDatax = false,
): Promise<C[]> {
  if (asDatax || !columns.some(({ temporal }) => temporal === 'instant')) return [...columns];
  const sessionZone = await rulesOf(connection);
  return columns.map((column) => (column.temporal === 'instant' ? { ...column, sessionZone } : column));
}

async function rulesOf(connection: Connection): Promise<ZoneRules> {
  const { timeZone, address } = connection;
  if (IANA_NAME.test(timeZone)) return timeZone.replace(/^Etc\/(?=UTC$)/, '');
  const key = `${address} ${timeZone}`;
  const rules =
    probed.get(key) ??
    (await probeZone(connection, (instant) => `date_part('timezone', to_timestamp(${instant}))`, YEAR_1900));
  probed.set(key, rules);
  return rules;
}
