import {
  formatDateTime,
  screened,
  secondsOf,
  textRule,
  words,
  type Column,
  type Rule,
} from 'datax-ts/plugin';
import { malformed, parseOffset, withSeconds } from 'datax-ts/sql';

const TRUE = Buffer.from('true');
const FALSE = Buffer.from('false');
const PLUS = 0x2b;
const MINUS = 0x2d;
const ZERO = 0x30;
const ONE = 0x31;
const BACKSLASH = 0x5c;
const LOWER_F = 0x66;
const LOWER_T = 0x74;
const LOWER_X = 0x78;
const INSTANT = /^(\d+)(-\d\d-\d\d \d\d:\d\d:\d\d)(\.\d+)?([+-][\d:]+)( BC)?$/;
// From the year 2 to the year 9998, no offset moves an instant off our calendar.
const SAFE_SECONDS = { from: -62_104_060_800, to: 253_370_764_800 };

const toBool: Rule = (bytes, start, end) => {
  const sign = end - start === 1 ? bytes[start] : undefined;
  return sign === LOWER_T || sign === ONE ? TRUE : sign === LOWER_F || sign === ZERO ? FALSE : malformed();
};
screened(toBool, words({ t: 'true', f: 'false' }));

/** Node stops at what is no hex without a word, and a pooler can lose the session's `bytea_output`. */
const fromHex: Rule = (bytes, start, end) => {
  const value = Buffer.from(bytes.toString('latin1', start + 2, end), 'hex');
  const isHex =
    bytes[start] === BACKSLASH && bytes[start + 1] === LOWER_X && start + 2 + value.length * 2 === end;
  return isHex ? value : malformed();
};

const fromBits = textRule((bits) => (/^[01]+$/.test(bits) ? String(BigInt(`0b${bits}`)) : malformed()));

/** For any year, and offsets with minutes or seconds. The calendar repeats every 400 years. */
const toUtcSlowly = textRule((text) => {
  const [, digits, rest, fraction = '', offset, bc] = INSTANT.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const year = bc ? 1 - Number(digits) : Number(digits);
  const twin = 2000 + (year % 400);
  const wallClock = Buffer.from(twin + rest);
  const utc = formatDateTime(secondsOf(wallClock, 0, wallClock.length) - (parseOffset(offset) ?? NaN));
  const utcYear = Number(utc.slice(0, 4)) - twin + year;
  const shown = String(utcYear < 1 ? 1 - utcYear : utcYear).padStart(4, '0') + utc.slice(4) + fraction;
  return utcYear < 1 ? `${shown}+00 BC` : utcYear > 9999 ? `${shown}+00` : shown;
});

/** The server adds the session zone's offset, most often in whole hours: `2024-02-29 23:30:00+08`. */
const toUtc: Rule = (bytes, start, end, row) => {
  const signAt = end - '+00'.length;
  const sign = bytes[signAt] === PLUS ? 1 : bytes[signAt] === MINUS ? -1 : NaN;
  const hours = (bytes[signAt + 1] - ZERO) * 10 + bytes[signAt + 2] - ZERO;
  const instant = secondsOf(bytes, start, signAt) - sign * hours * 3600;
  if (instant >= SAFE_SECONDS.from && instant < SAFE_SECONDS.to)
    return withSeconds(instant, bytes, start, signAt);
  return toUtcSlowly(bytes, start, end, row);
};

/** Whatever the locale's signs and separators, the digits are the amount in its smallest unit. */
function fromMoney(scale: number): Rule {
  return textRule((text) => {
    const digits = text.replace(/\D/g, '');
    const whole = digits.slice(0, digits.length - scale);
    return `${/[-(−]/.test(text) ? '-' : ''}${whole}${scale > 0 ? '.' : ''}${digits.slice(whole.length)}`;
  });
}

/** The rules from what the server sends for a column to canonical text. Most columns need none. */
export function wireRules({ type, temporal, nativeType, scale = 0 }: Column, decodeText?: Rule): Rule[] {
  if (type === 'bool') return [toBool];
  if (type === 'bytes') return [fromHex];
  if (type === 'string') return decodeText ? [decodeText] : [];
  if (nativeType === 'bit') return [fromBits];
  if (nativeType === 'money') return [fromMoney(scale)];
  return temporal === 'instant' ? [toUtc] : [];
}
