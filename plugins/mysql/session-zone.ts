import { findTimeZone, type TimeZone, type ZoneRules } from 'datax-ts/sql';
import type { Connection } from './connection.js';
import type { Endpoint } from './jdbc-url.js';

/** The zone in which a session reads and writes TIMESTAMP values. */
export interface SessionZone {
  rules: ZoneRules;
  /** Absent for UTC, where no value needs a shift. */
  offsetAt?: TimeZone;
  /** The offset never changes. */
  isFixed: boolean;
}

const DAY = 86400;
const zones = new WeakMap<Endpoint, SessionZone>();

/** The connections that move rows for one endpoint are set up alike, so they share it. */
export async function sessionZone(connection: Connection): Promise<SessionZone> {
  const known = zones.get(connection.endpoint);
  if (known) return known;
  const rules = await connection.zoneRules();
  const isFixed = rules.length === 1;
  const zone = { rules, isFixed, offsetAt: isFixed && rules[0][1] === 0 ? undefined : findTimeZone(rules) };
  zones.set(connection.endpoint, zone);
  return zone;
}

/** Whether the zone's clocks show `wallClock` twice, as when summer time ends. */
export function isRepeated(zone: TimeZone, wallClock: number): boolean {
  const before = zone(wallClock - DAY);
  const after = zone(wallClock + DAY);
  return before > after && zone(wallClock - before) === before && zone(wallClock - after) === after;
}
