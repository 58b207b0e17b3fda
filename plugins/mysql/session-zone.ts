import type { Column } from 'datax-ts/plugin';
import { findTimeZone, parseOffset, probeZone, type TimeZone, type ZoneRules } from 'datax-ts/sql';
import type { Connection } from './connection.js';
import type { Endpoint } from './jdbc-url.js';

/** The zone in which a session reads and writes TIMESTAMP values. */
export interface SessionZone {
  rules: ZoneRules;
  offsetAt: TimeZone;
  /** Set if the offset never changes. */
  fixedOffset?: number;
}

// FROM_UNIXTIME has no answer before 1970, in any zone.
const FIRST_INSTANT = 86400;

const zones = new WeakMap<Endpoint, SessionZone>();

/** The connections that move rows for one endpoint are set up alike, so it is asked only once. */
export async function sessionZone(connection: Connection): Promise<SessionZone> {
  const zone = zones.get(connection.endpoint) ?? (await loadSessionZone(connection));
  zones.set(connection.endpoint, zone);
  return zone;
}

/** The columns, with the session's zone on each TIMESTAMP. */
export async function inSessionZone<C extends Column>(connection: Connection, columns: C[]): Promise<C[]> {
  if (!columns.some(({ temporal }) => temporal === 'instant')) return columns;
  const zone = await sessionZone(connection);
  return columns.map((column) => inZone(column, zone));
}

export function inZone<C extends Column>(column: C, zone: SessionZone | undefined): C {
  return column.temporal === 'instant' ? { ...column, sessionZone: zone?.rules } : column;
}

/** The zone's name would not do: `SYSTEM` is often just "CST", and the server's rules may be older or newer than ours. */
async function loadSessionZone(connection: Connection): Promise<SessionZone> {
  const { timeZone, systemTimeZone } = connection.facts;
  const named = timeZone === 'SYSTEM' && systemTimeZone === 'UTC' ? 0 : parseOffset(timeZone);
  const rules =
    named === undefined ? await probeZone(connection, offsetSql, FIRST_INSTANT) : [[0, named] as const];
  return { rules, offsetAt: findTimeZone(rules), fixedOffset: rules.length === 1 ? rules[0][1] : undefined };
}

function offsetSql(instant: string | number): string {
  return `TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME(${instant})) - (${instant})`;
}
