import { DataxError } from '../errors.js';
import { findEncoding, type Encoding } from './encoding.js';
import { DatePattern } from './time/date-pattern.js';
import { findTimeZone, type TimeZone } from './time/time-zone.js';

/** `common.column` of the job. */
export interface ColumnOptions {
  datetimeFormat: string;
  dateFormat: string;
  timeFormat: string;
  extraFormats: string[];
  timeZone?: string;
  encoding: string;
  locale: string;
}

/** The formats, zone and encoding that casts use. */
export class ColumnSettings {
  /** @internal */
  readonly encoding: Encoding;
  private loadedZone?: TimeZone;
  private zoneAnnounced = false;

  /** @internal */
  constructor(
    /** @internal */
    readonly options: ColumnOptions,
    private readonly announce: (message: string) => void,
  ) {
    this.encoding = findEncoding(options.encoding);
    if (options.timeZone !== undefined) this.loadedZone = namedZone(options.timeZone);
  }

  /** @internal The job's zone. Only for turning an instant into a wall clock or back, since using it is announced. */
  readonly zone: TimeZone = (instant) => {
    if (!this.zoneAnnounced) this.announceZone();
    return (this.loadedZone ??= findTimeZone(undefined))(instant);
  };

  /** @internal */
  pattern(pattern: string): DatePattern {
    return new DatePattern(pattern, this.options.locale);
  }

  private announceZone(): void {
    this.zoneAnnounced = true;
    const name =
      this.options.timeZone ?? `${Intl.DateTimeFormat().resolvedOptions().timeZone}, this machine's zone`;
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
