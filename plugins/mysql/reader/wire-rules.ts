import { BadValue, secondsOf, type Cell, type Rule } from 'datax-ts/plugin';
import { firstInstant, replaceZeroDate, withSeconds, type TimeZone } from 'datax-ts/sql';
import type { Field } from '../driver.js';
import type { Endpoint } from '../jdbc-url.js';
import { isRepeated } from '../session-zone.js';
import { FLAG, toColumn, TYPE } from './fields.js';

interface WireSettings {
  zone?: TimeZone;
  zeroDates: Endpoint['zeroDates'];
  /** For `mandatoryEncoding`. */
  decodeText?: Rule;
}

const ZERO = 0x30;
const NINE = 0x39;

const dropZeroFill: Rule = (bytes, start, end) => {
  let at = start;
  while (at + 1 < end && bytes[at] === ZERO && bytes[at + 1] >= ZERO && bytes[at + 1] <= NINE) at++;
  return at === start ? undefined : bytes.subarray(at, end);
};

/**
 * The rules from what the server sends for a field to canonical text. Most fields need none. `unixTime` gives
 * the row's `UNIX_TIMESTAMP` of the field, where the query could be made to select it.
 */
export function wireRules(field: Field, settings: WireSettings, unixTime?: (row: number) => Cell): Rule[] {
  const { type, temporal, nativeType } = toColumn(field);
  if (field.columnType === TYPE.BIT) return [bitsToText(field)];
  if (type === 'string') return settings.decodeText && nativeType !== 'json' ? [settings.decodeText] : [];
  if (type !== 'date') return field.flags & FLAG.ZEROFILL ? [dropZeroFill] : [];
  const { zeroDates, zone } = settings;
  const firstDay = temporal === 'date' ? '0001-01-01' : '0001-01-01 00:00:00';
  return [
    ...(zeroDates && temporal !== 'time' ? [replaceZeroDate(zeroDates === 'null' ? null : firstDay)] : []),
    ...(temporal === 'instant' && zone ? [toUtc(zone, unixTime)] : []),
  ];
}

function toUtc(zone: TimeZone, unixTime?: (row: number) => Cell): Rule {
  return (bytes, start, end, row) => {
    const wallClock = secondsOf(bytes, start, end);
    if (Number.isNaN(wallClock)) return undefined;
    let instant = firstInstant(zone, wallClock);
    if (isRepeated(zone, wallClock)) instant = parseInt(String(unixTime?.(row)), 10);
    if (instant + zone(instant) !== wallClock) {
      const advice = `Select the column straight from its table, or add "session": ["SET time_zone = '+00:00'"]`;
      throw new BadValue(`this TIMESTAMP falls in the hour in which the session's clocks change. ${advice}`);
    }
    return instant === wallClock ? undefined : withSeconds(instant, bytes, start, end);
  };
}

/** A BIT column comes as bytes. MariaDB sends some BIT expressions as digits, with only the BINARY flag as a sign. */
function bitsToText({ columnLength: bits, flags }: Field): Rule {
  const limit = 1n << BigInt(bits);
  return (bytes, start, end) => {
    let value =
      end - start <= 6 && end > start
        ? BigInt(bytes.readUIntBE(start, end - start))
        : BigInt(`0x0${bytes.toString('hex', start, end)}`);
    const digits =
      flags & FLAG.BINARY ? /^(0|[1-9]\d*)$/.exec(bytes.toString('latin1', start, end))?.[0] : undefined;
    if (digits !== undefined && BigInt(digits) < limit) {
      if (end - start === Math.ceil(bits / 8) && value < limit) {
        throw new BadValue('the server sends this BIT expression in an ambiguous form. Add +0 to it');
      }
      value = BigInt(digits);
    }
    return bits === 1 ? String(value !== 0n) : String(value);
  };
}
