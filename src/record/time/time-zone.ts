import { DAY } from './calendar.js';

/** Seconds east of UTC at an instant, given in seconds since 1970. */
export type TimeZone = (instant: number) => number;

/** A zone as plain data: its name, or each of its offsets with the instant from which it holds. */
export type ZoneRules = string | readonly (readonly [from: number, offset: number])[];

const OFFSET = /^(?:GMT|UTC)?(?:([+-])(\d\d?)(?::?(\d\d)(?::(\d\d))?)?)?$/;

/** Seconds east of UTC in `Z`, `GMT+8`, `+08:00` or `-0530`; `undefined` for anything else. */
export function parseOffset(text: string): number | undefined {
  const match = text && OFFSET.exec(text === 'Z' ? 'UTC' : text);
  if (!match) return undefined;
  const [, sign, hours = '0', minutes = '0', seconds = '0'] = match;
  if (Number(hours) > 18 || Number(minutes) > 59) return undefined;
  const size = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
  return sign === '-' ? 0 - size : size;
}

/** Seconds east of UTC as `+08:00`. */
export function formatOffset(offset: number): string {
  const minutes = Math.floor(Math.abs(offset) / 60);
  const pad = (value: number): string => String(value).padStart(2, '0');
  return `${offset < 0 ? '-' : '+'}${pad(Math.floor(minutes / 60))}:${pad(minutes % 60)}`;
}

/** The name of the job's zone. Absent means the machine's. */
export function jobZoneOf(options: { timeZone?: string; asDatax?: boolean }): string | undefined {
  return options.timeZone ?? (options.asDatax ? 'GMT+8' : undefined);
}

/** The zone with these rules, or the machine's. Throws a RangeError for an unknown name. */
export function findTimeZone(rules: ZoneRules | undefined): TimeZone {
  if (typeof rules !== 'object') return namedZone(rules);
  return (instant) => {
    let low = 0;
    for (let high = rules.length - 1; low < high;) {
      const middle = (low + high + 1) >> 1;
      if (rules[middle][0] <= instant) low = middle;
      else high = middle - 1;
    }
    return rules[low][1];
  };
}

function namedZone(name: string | undefined): TimeZone {
  const fixed = parseOffset(name ?? '');
  if (fixed !== undefined) return () => fixed;
  const format = new Intl.DateTimeFormat('en-US', { timeZone: name, timeZoneName: 'longOffset' });
  const lookUp = (instant: number): number => {
    const text = format.format(instant * 1000);
    return parseOffset(text.slice(text.indexOf('GMT'))) ?? NaN;
  };
  // A look-up takes microseconds, so remember each day that has one offset throughout.
  const steadyDays = new Map<number, number | null>();
  return (instant) => {
    const day = Math.floor(instant / DAY);
    let offset = steadyDays.get(day);
    if (offset === undefined) {
      const atStart = lookUp(day * DAY);
      offset = atStart === lookUp((day + 1) * DAY) ? atStart : null;
      steadyDays.set(day, offset);
    }
    return offset ?? lookUp(instant);
  };
}

/** Whether the zone's clocks show this time twice. */
export function isRepeated(zone: TimeZone, wallClock: number): boolean {
  const late = wallClock - zone(wallClock + DAY);
  return late + zone(late) === wallClock && late !== firstInstant(zone, wallClock);
}

/** Whether the zone's clocks have shown this instant's time before. `offset` is the zone's at that instant. */
export function isSecondPass(zone: TimeZone, instant: number, offset: number): boolean {
  return firstInstant(zone, instant + offset) !== instant;
}

/** The first instant at which the zone's clocks show `wallClock`; NaN if they skip it. */
export function firstInstant(zone: TimeZone, wallClock: number): number {
  const early = wallClock - zone(wallClock - DAY);
  if (early + zone(early) === wallClock) return early;
  const late = wallClock - zone(wallClock + DAY);
  return late + zone(late) === wallClock ? late : NaN;
}
