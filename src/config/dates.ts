// The values of `${date:-1d:yyyyMMdd}`, and the moment that `--date` stands for.

import { DataxError } from '../errors.js';
import { DAY, fromEpochDay, isRealDate, toEpochDay } from '../record/time/calendar.js';
import { DatePattern, toMoment } from '../record/time/date-pattern.js';
import { findTimeZone, firstInstant, parseOffset, type TimeZone } from '../record/time/time-zone.js';

const DEFAULT_PATTERN = 'yyyy-MM-dd';
const FORM = /^(?:((?:[+-]\d{1,6}[a-z]+)+)(?::|$))?(.*)$/is;
const STEP = /([+-]\d+)([a-z]+)/gi;
const UNITS: Partial<Record<string, { months?: number; days?: number; seconds?: number }>> = {
  y: { months: 12 },
  M: { months: 1 },
  mo: { months: 1 },
  w: { days: 7 },
  d: { days: 1 },
  h: { seconds: 3600 },
  H: { seconds: 3600 },
  m: { seconds: 60 },
  min: { seconds: 60 },
  s: { seconds: 1 },
};
// Each of these is a valid pattern, and would give a date that its author did not mean.
const MISTAKES: [RegExp, string][] = [
  [
    /^[+-]|^\d+[a-z]*:|[:,]\s*[+-]\d|d[+-]\d|[+-]\d[a-z]?$/i,
    'an offset comes first, and has a sign and a unit, as in ${date:-1d:yyyyMMdd}',
  ],
  [/%[a-z]/i, "the pattern is Java's, such as yyyyMMdd, and not strftime's"],
  [/^(?=.*m)(?=.*[yYd])[^MHh]*$/, 'mm is the minute. Write MM for the month'],
  [/^[^a]*h[^a]*$/, 'hh only counts to 12. Write HH for the hour of the day'],
];
const GIVEN =
  /^(\d{4})-?(\d\d)-?(\d\d)(?:[T ](\d\d)(?::(\d\d)(?::(\d\d)(?:\.\d+)?)?)?\s*(Z|[+-]\d\d(?::?\d\d)?)?)?$/;

export const DATE_FORMS = 'a date such as 2025-01-31, or a time such as 2025-01-31T14:30';

/** `--date` in seconds, as a wall clock and the offset that it may have. Undefined if it is no real date. */
export function parseGivenDate(text: string): { seconds: number; offset?: number } | undefined {
  const match = GIVEN.exec(text.trim());
  if (!match) return undefined;
  const [year, month, day, hour, minute, second] = match.slice(1, 7).map((digits) => Number(digits ?? 0));
  const offset = match[7] ? (parseOffset(match[7]) ?? NaN) : undefined;
  return toMoment({ year, month, day, hour, minute, second, fraction: '', offset });
}

/** Dates in a job's zone. A moment is given in milliseconds since 1970. */
export class JobCalendar {
  private loadedZone?: TimeZone;

  constructor(
    private readonly zoneName: string | undefined,
    private readonly locale = 'en',
  ) {}

  momentOf(text: string): number {
    const given = parseGivenDate(text);
    if (!given) throw new DataxError('CONFIG', `the run's date must be ${DATE_FORMS}`);
    return (given.offset === undefined ? this.instantOf(given.seconds) : given.seconds - given.offset) * 1000;
  }

  /** In a form that `--date` takes. */
  describe(moment: number): string {
    return this.format("yyyy-MM-dd'T'HH:mm:ssXXX", moment);
  }

  /** `spec` is all that follows `date:`. Days and larger units move the wall clock, and smaller ones the instant. */
  format(spec: string, moment: number): string {
    const [, steps = '', written] = FORM.exec(spec.trim()) ?? [];
    const pattern = written || DEFAULT_PATTERN;
    const letters = pattern.replace(/'[^']*'/g, "''");
    for (const [mistake, advice] of MISTAKES) if (mistake.test(letters)) refuse(advice);
    let instant = Math.floor(moment / 1000);
    let wallClock = instant + this.zone(instant);
    for (const [, count, name] of steps.matchAll(STEP)) {
      const { months, days, seconds } =
        (Object.hasOwn(UNITS, name) && UNITS[name]) ||
        refuse(`${name} is no unit. The units are y, M, w, d, h, min and s`);
      if (name === 'm' && !/[Hhm]/.test(letters))
        refuse('m could mean two things. Write M for months, or min for minutes');
      if (seconds) {
        instant += Number(count) * seconds;
        wallClock = instant + this.zone(instant);
      } else {
        wallClock = addMonths(wallClock, Number(count) * (months ?? 0)) + Number(count) * (days ?? 0) * DAY;
        const { year } = fromEpochDay(Math.floor(wallClock / DAY));
        if (year < 1 || year > 9999) refuse('its year is not from 1 to 9999');
        instant = this.instantOf(wallClock);
      }
    }
    const fraction = String(1000 + moment - Math.floor(moment / 1000) * 1000).slice(1);
    const reading = { seconds: wallClock, fraction, offset: wallClock - instant };
    return new DatePattern(pattern, this.locale).format(reading);
  }

  /** A time that the clocks skip is taken with the offset from before the change. */
  private instantOf(wallClock: number): number {
    const instant = firstInstant(this.zone, wallClock);
    return Number.isNaN(instant) ? wallClock - this.zone(wallClock - DAY) : instant;
  }

  private get zone(): TimeZone {
    try {
      return (this.loadedZone ??= findTimeZone(this.zoneName));
    } catch {
      refuse(`common.column.timeZone, "${this.zoneName}", is not a zone`);
    }
  }
}

/** A day that the other month lacks becomes its last. */
function addMonths(wallClock: number, count: number): number {
  const epochDay = Math.floor(wallClock / DAY);
  const from = fromEpochDay(epochDay);
  const months = from.year * 12 + from.month - 1 + count;
  const year = Math.floor(months / 12);
  const month = months - year * 12 + 1;
  let { day } = from;
  while (!isRealDate(year, month, day)) day--;
  return wallClock + (toEpochDay(year, month, day) - epochDay) * DAY;
}

function refuse(problem: string): never {
  throw new DataxError('CONFIG', problem);
}
