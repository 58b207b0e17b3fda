import type { ZoneRules } from './time/time-zone.js';

/**
 * DataX's six column types. A cell holds its type's canonical UTF-8 text:
 *
 * - `long`: decimal digits of any length, with `-` if negative and no leading zeros
 * - `double`: a decimal number, perhaps with an exponent; or `NaN`, `Infinity`, `-Infinity`
 * - `bool`: `true` or `false`
 * - `date`: see {@link Temporal}
 * - `bytes`: the raw bytes, not text
 */
export type ColumnType = 'long' | 'double' | 'string' | 'bool' | 'date' | 'bytes';

/**
 * - `date`: `2024-02-29`
 * - `time`: `23:30:00.25`; may be negative or past 24 hours
 * - `datetime`: `2024-02-29 23:30:00.25` on a wall clock, in no zone
 * - `instant`: the same form, in UTC
 *
 * Values off the calendar keep their database's text, and each writer decides about them: MySQL's zero dates
 * (`0000-00-00`, `2024-00-10`), and PostgreSQL's `infinity`, years BC and years past 9999.
 */
export type Temporal = 'date' | 'time' | 'datetime' | 'instant';

/**
 * What a column's values stand for, beyond their type:
 *
 * - `decimal`: a `double` that its source holds exactly, even if it states no precision
 * - `bits`: a `long` or `bool` that is a string of `length` bits
 * - `json`, `uuid`, `interval`: a `string` in that form
 * - `array`: a `string` such as `{1,NULL}` or `{"a b",c}`
 */
export type Meaning = 'decimal' | 'bits' | 'json' | 'uuid' | 'interval' | 'array';

/** The name and type of one column, and what is known of its values. */
export interface Column {
  readonly name: string;
  readonly type: ColumnType;
  /** The kind of a `date`. Absent means `datetime`. */
  readonly temporal?: Temporal;
  /** For an `instant`, the zone in which its database session shows it. It stands in for the job's. */
  readonly sessionZone?: ZoneRules;
  /** @internal How many values of the batch were instants and are wall-clock times now, or the reverse, by the job's zone. */
  readonly viaJobZone?: 'all' | 'some';
  /** @internal One of those instants lay in the second pass of a repeated hour, which its wall-clock time does not show. */
  readonly hasSecondPass?: boolean;

  /** The most digits of an exact `double`, or of a `long` that has no `bits`. */
  readonly precision?: number;
  /** Set when a `long` is a binary integer of this many bits. */
  readonly bits?: number;
  readonly unsigned?: boolean;
  /** The most digits after the point, of a `double` or of seconds. */
  readonly scale?: number;
  /** Set when a `double` is a binary floating-point number of this many bits. */
  readonly float?: 32 | 64;
  /** The most characters of a `string`, or bytes of `bytes`. */
  readonly length?: number;
  /** Go by this and not by `nativeType`, since one name means different things in different databases. */
  readonly meaning?: Meaning;
  /** What the values in an `array` are. */
  readonly elements?: 'number' | 'bool' | 'json' | 'string';
  /** The `json` is stored parsed, so its spacing and the order of its keys are the database's own. */
  readonly isParsed?: boolean;
  /** Values are filled up to `length` with spaces or zero bytes, which are `kept` or `dropped` when they are read. */
  readonly padding?: 'kept' | 'dropped';
  /** The earliest and the latest value of a `date`, if it cannot hold all of the years 0 to 9999, or a time past one day. */
  readonly range?: readonly [first: string, last: string];
  /** The `string` is made of parts that the database may round, as an array of decimals is. */
  readonly roundsParts?: boolean;
  /** The Java pattern of a `string` that holds dates. It replaces the job's formats when the column is cast. */
  readonly format?: string;
  /** An example of how a `string` spells numbers, such as `1.234,5`. It applies when the column is cast. */
  readonly numberFormat?: string;
  /** The `string` is a field of a text file, so if it is blank it becomes NULL as a number, date or `bool`. */
  readonly blankIsNull?: boolean;
  /** How a `string` spells bytes, if not as their text. It applies when the column is cast. */
  readonly byteEncoding?: 'base64';
  /** The job asks that `0000-00-00` become NULL in a target that has no such date. */
  readonly zeroDateIsNull?: boolean;
  /** Set if the numbers stand for dates in a unit that nobody has named. It tells the user how to name it. */
  readonly dateUnitAdvice?: string;
  /** The character set of a text column whose codes would not survive Unicode, or of `bytes` read from one. */
  readonly charset?: string;
  /** The values are stored in several types, and all are read as this one. */
  readonly isMixed?: boolean;
  /** The database's own name for the type, in lower case. It is for messages, and for that database's own plugins. */
  readonly nativeType?: string;
  /** Names the type, if the reader has inferred it from the values. */
  readonly inferred?: string;
  /** The whole declaration, such as `decimal(10,2) unsigned`, and the kind of database that understands it. */
  readonly declared?: string;
  readonly dialect?: string;
  /** Whether a value may be NULL. Absent means that it may. */
  readonly nullable?: boolean;
  /** The table computes the column from other columns. */
  readonly generated?: boolean;
  /** The column's place in the source's primary key, from 0. Set only if the schema holds the whole key. */
  readonly keyIndex?: number;
  /** The table that the column comes from. Set only if each table has a target of its own. */
  readonly table?: string;
}

export type Schema = readonly Column[];

/** One value outside a batch: canonical text, raw bytes, or NULL. */
export type Cell = string | Uint8Array | null;

export function describeType(column: Column): string {
  return column.nativeType ?? column.inferred ?? column.temporal ?? column.type;
}

/** A column's type as its table declares it, if that is known. */
export function describeDeclaration(column: Column): string {
  return column.declared?.replace(/ COLLATE .*/, '') || describeType(column);
}

/** The names with a number added to each repeat, in any case unless `byCase`: `id`, `id_2`. */
export function uniqueNames(names: readonly string[], { byCase = false } = {}): string[] {
  const folded = (name: string): string => (byCase ? name : name.toLowerCase());
  const given = new Set(names.map(folded));
  const used = new Set<string>();
  const lastNumbers = new Map<string, number>();
  return names.map((name) => {
    const lower = folded(name);
    let n = lastNumbers.get(lower) ?? 1;
    let suffix = '';
    while (used.has(lower + suffix) || (suffix !== '' && given.has(lower + suffix))) suffix = `_${++n}`;
    lastNumbers.set(lower, n);
    used.add(lower + suffix);
    return name + suffix;
  });
}
