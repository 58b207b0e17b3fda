import { DataxError } from '../errors.js';
import type { Column } from './column.js';
import { findEncoding, type Encoding } from './encoding.js';
import { DatePattern } from './time/date-pattern.js';
import { findTimeZone, jobZoneOf, type TimeZone } from './time/time-zone.js';

/** `common.column` of the job. */
export interface ColumnOptions {
  datetimeFormat: string;
  dateFormat: string;
  timeFormat: string;
  extraFormats: string[];
  timeZone?: string;
  encoding: string;
  locale: string;
  /** Set by `datax.py`, under which DataX's own defaults hold. */
  asDatax?: boolean;
}

/** The formats, zone and encoding that casts use. */
export class ColumnSettings {
  /** @internal */
  readonly encoding: Encoding;
  private readonly loadedZone?: TimeZone;
  private readonly announced = new Set<string>();

  /** @internal */
  constructor(
    /** The job's `common.column`. */
    readonly options: ColumnOptions,
    private readonly announce: (message: string) => void,
  ) {
    this.encoding = findEncoding(options.encoding);
    if (options.timeZone !== undefined) this.loadedZone = namedZone(options.timeZone);
  }

  /** The job's zone. Use it only to turn an instant into a wall clock or back, since its first use is logged. */
  readonly zone: TimeZone = this.onFirstUse(() => {
    const name = jobZoneOf(this.options);
    this.announceZone(name ?? `${Intl.DateTimeFormat().resolvedOptions().timeZone}, this machine's zone`);
    return this.loadedZone ?? findTimeZone(name);
  });

  /** @internal The zone in which this column's instants are wall-clock times. */
  zoneOf({ sessionZone }: Column): TimeZone {
    if (sessionZone === undefined || this.options.timeZone !== undefined) return this.zone;
    return this.onFirstUse(() => {
      this.announceZone("the zone of the database's session");
      return findTimeZone(sessionZone);
    });
  }

  /** @internal */
  pattern(pattern: string): DatePattern {
    return new DatePattern(pattern, this.options.locale);
  }

  private onFirstUse(load: () => TimeZone): TimeZone {
    let zone: TimeZone | undefined;
    return (instant) => (zone ??= load())(instant);
  }

  private announceZone(name: string): void {
    if (this.announced.has(name)) return;
    this.announced.add(name);
    this.announce(
      `Converting between instants and wall-clock times in ${name}. Set common.column.timeZone to change it.`,
    );
  }
}

function namedZone(name: string): TimeZone {
  try {
    return findTimeZone(name);
  } catch {
    const message = `common.column.timeZone: "${name}" is not a zone. Use a name like Asia/Shanghai or an offset like GMT+8`;
    throw new DataxError('CONFIG', message);
  }
}
