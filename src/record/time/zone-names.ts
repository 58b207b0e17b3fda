// The names that follow a time in text: `UTC`, `CET`, `Europe/Paris`.

import { BadValue } from '../convert.js';
import { findTimeZone, firstInstant, parseOffset, type TimeZone } from './time-zone.js';

/** The hours east of UTC that each abbreviation has stood for since 1970, in the world's larger zones. */
const ABBREVIATIONS = new Map(
  Object.entries({
    WET: [0],
    WEST: [1],
    BST: [1, 6],
    CET: [1],
    CEST: [2],
    EET: [2],
    EEST: [3],
    MSK: [3, 4],
    IST: [5.5, 1, 2],
    HKT: [8],
    SGT: [8],
    JST: [9],
    KST: [9],
    AEST: [10],
    AEDT: [11],
    NZST: [12],
    NZDT: [13],
    EST: [-5],
    EDT: [-4],
    CST: [-6, -5, 8],
    CDT: [-5, -4, 9],
    MST: [-7],
    MDT: [-6],
    PST: [-8, 8],
    PDT: [-7],
  }),
);
const REGION = '[A-Z][a-z]+(?:/[A-Za-z][\\w+-]*){1,2}';
const OFFSET = '(?:GMT|UTC)?[+-]\\d\\d?(?::?\\d\\d)?';
const LEADING_OFFSET = new RegExp(`^(?:Z|${OFFSET}|GMT|UTC)(?![\\w/])`);

/** A regular expression for a zone. An offset may have its zone's name after it, as Go and Java print it. */
export const ZONE = `(?:Z|${OFFSET})(?: [A-Z]{3,4}|\\[[\\w/+-]+\\])?|GMT|UTC|${[...ABBREVIATIONS.keys()].join('|')}|${REGION}`;

const regions = new Map<string, TimeZone>();

/** The offset that a zone's text states, or else its name. */
export function readZone(text: string): { offset?: number; zoneName?: string } {
  const [offset] = LEADING_OFFSET.exec(text.toUpperCase()) ?? [];
  return offset === undefined ? { zoneName: text } : { offset: parseOffset(offset) ?? NaN };
}

/** Seconds east of UTC at a wall-clock time. `jobZone` decides for an abbreviation that several zones use. */
export function offsetOfName(name: string, wallClock: number, jobZone?: TimeZone): number {
  const offsets = ABBREVIATIONS.get(name.toUpperCase())?.map((hours) => hours * 3600);
  if (!offsets) {
    const instant = firstInstant(regionNamed(name), wallClock);
    if (Number.isNaN(instant)) throw new BadValue('the clocks skip this time in its zone');
    return wallClock - instant;
  }
  const offset =
    offsets.length === 1 ? offsets[0] : offsets.find((one) => jobZone?.(wallClock - one) === one);
  if (offset !== undefined) return offset;
  throw new BadValue(`several zones are called ${name}. Name the right one in common.column.timeZone`);
}

function regionNamed(name: string): TimeZone {
  try {
    const zone = regions.get(name.toLowerCase()) ?? findTimeZone(name);
    regions.set(name.toLowerCase(), zone);
    return zone;
  } catch {
    throw new BadValue('its time zone is not known');
  }
}
