// The XML of cells. A value that Excel's own type would change is declined, and can then be written as text.

import { secondsOf } from 'datax-ts/plugin';
import { GrowingBuffer, plainScale, viewOf } from 'datax-ts/files';
import { DAY_MS, DAY_SECONDS, EPOCH_1900, FIRST_SURE_SERIAL, SURE_DIGITS } from './limits.js';
import { Style, STYLE_COUNT } from './styles.js';
import { appendAscii } from './values.js';

const SPACE = 0x20;
const POINT = 0x2e;
const ZERO = 0x30;
const NINE = 0x39;
const UNDERSCORE = 0x5f;
const LOWER_T = 0x74;
const LOWER_X = 0x78;
/** The first byte of U+FFFE and U+FFFF, which XML lacks. */
const HIGH_LEAD = 0xef;
const DATE_LENGTH = 10;
const DATETIME_LENGTH = 19;
const FLOAT_DIGITS = 17;
/** That of one millisecond, which starts with eight zeros. */
const LONGEST_SERIAL = 26;
const LONGEST_ESCAPE = '_x0000_'.length;
/** Excel takes any smaller number for 0. */
const LEAST_NUMBER = 2.2250738585072014e-308;
const TIME = /^(\d{2,3}):(\d\d):(\d\d)(?:\.\d+)?$/;
/** An underscore that starts one of Excel's codes, or would once the next character has become one. */
const CODE_START = /^_x[\dA-Fa-f]{4}(_|[^ -\xee])/;

/** ASCII that is copied by words. */
export class Token {
  readonly view: DataView;
  readonly length: number;

  constructor(text: string) {
    this.view = viewOf(Buffer.from(`${text}   `));
    this.length = text.length;
  }
}

const VALUE_STARTS = Array.from(
  { length: STYLE_COUNT },
  (_, style) => new Token(style === Style.general ? '"><v>' : `" s="${style}"><v>`),
);
const VALUE_END = new Token('</v></c>');
const TRUE = new Token('" t="b"><v>1</v></c>');
const FALSE = new Token('" t="b"><v>0</v></c>');
const TEXT_START = new Token('" t="inlineStr"><is><t>');
const SPACED_START = new Token('" t="inlineStr"><is><t xml:space="preserve">');
const QUOTED_START = new Token(`" s="${Style.quoted}" t="inlineStr"><is><t xml:space="preserve">`);
const TEXT_END = new Token('</t></is></c>');

const codeOf = (character: number): string => `_x${character.toString(16).toUpperCase().padStart(4, '0')}_`;
// Quotes are escaped so that joining can tell a reference from text. A bare CR would be read as LF.
const ESCAPES = new Map([
  ...Array.from({ length: SPACE }, (_, byte) => [String.fromCharCode(byte), codeOf(byte)] as const),
  ...Object.entries({
    '\t': '\t',
    '\n': '\n',
    '\r': '&#13;',
    '"': '&quot;',
    '&': '&amp;',
    '<': '&lt;',
    '>': '&gt;',
  }),
]);
const ESCAPE_TOKENS = Array.from({ length: 256 }, (_, byte) => {
  const escape = ESCAPES.get(String.fromCharCode(byte));
  return escape === undefined ? undefined : new Token(escape);
});
const IS_PLAIN = Uint8Array.from(ESCAPE_TOKENS, (token, byte) =>
  Number(!token && byte !== UNDERSCORE && byte !== HIGH_LEAD),
);
const STARTS_FORMULA = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number('=+-@'.includes(String.fromCharCode(byte))),
);

const digitsOf = (number: string): string => number.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '');

/** Returns where the digits end. `String` would leave each in V8's cache of numbers, where they outlive collections. */
export function putDigits(natural: number, bytes: Buffer, start: number): number {
  let end = start + 1;
  for (let limit = 10; limit <= natural; limit *= 10) end++;
  for (let at = end - 1; at >= start; at--, natural = (natural / 10) | 0) bytes[at] = ZERO + (natural % 10);
  return end;
}

/** Each method continues a tag after the digits of its reference. Those that may decline a value then write nothing. */
export class CellWriter {
  readonly xml = new GrowingBuffer();

  /** If it `rounds`, it writes the nearest number, and cuts times to milliseconds. */
  constructor(private readonly rounds: boolean) {}

  put({ view, length }: Token): void {
    this.xml.reserve(length);
    this.xml.copy(view, 0, length);
  }

  putText(bytes: Buffer, start: number, end: number): void {
    const { xml } = this;
    if (start < end && STARTS_FORMULA[bytes[start]]) this.put(QUOTED_START);
    else
      this.put(start < end && (bytes[start] <= SPACE || bytes[end - 1] <= SPACE) ? SPACED_START : TEXT_START);
    xml.reserve((end - start) * LONGEST_ESCAPE);
    for (let at = start; at < end;) {
      const target = xml.bytes;
      let to = xml.length;
      for (; at < end && IS_PLAIN[bytes[at]]; at++) target[to++] = bytes[at];
      xml.length = to;
      if (at < end) at += this.putSpecial(bytes, at, end);
    }
    this.put(TEXT_END);
  }

  putBool(bytes: Buffer, start: number): void {
    this.put(bytes[start] === LOWER_T ? TRUE : FALSE);
  }

  /** A float is held whole, though Excel shows 15 digits. Of a number that `isExact`, every digit must be seen. */
  putNumber(
    bytes: Buffer,
    view: DataView,
    start: number,
    end: number,
    style: number,
    isExact: boolean,
  ): boolean {
    if (end - start > SURE_DIGITS || plainScale(bytes, start, end) < 0) {
      const text = bytes.toString('latin1', start, end);
      const size = Math.abs(Number(text));
      const digits = digitsOf(text);
      if (!Number.isFinite(size) || (size < LEAST_NUMBER && digits !== '')) return false;
      // `toExponential` gives a float's shortest digits, and unlike `String` keeps no cache of them.
      const isHeld = digits.length <= SURE_DIGITS || (!isExact && digits === digitsOf(size.toExponential()));
      if (!isHeld && !this.rounds) return false;
    }
    this.put(VALUE_STARTS[style]);
    this.xml.reserve(end - start);
    this.xml.copy(view, start, end);
    this.put(VALUE_END);
    return true;
  }

  putDate(bytes: Buffer, start: number, end: number): boolean {
    const isDate = end - start === DATE_LENGTH;
    const seconds = secondsOf(bytes, start, end) + EPOCH_1900 * DAY_SECONDS;
    const millis = isDate ? 0 : this.millisIn(bytes, start + DATETIME_LENGTH, end);
    if (!(seconds >= FIRST_SURE_SERIAL * DAY_SECONDS) || millis < 0) return false;
    this.putSerial(seconds, millis, isDate ? Style.date : Style.datetime);
    return true;
  }

  /** Excel cannot show a negative time. */
  putTime(bytes: Buffer, start: number, end: number): boolean {
    const [match, hours, minutes, seconds] = TIME.exec(bytes.toString('latin1', start, end)) ?? [];
    const millis = match ? this.millisIn(bytes, start + hours.length + ':00:00'.length, end) : -1;
    if (millis < 0) return false;
    const total = (Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds);
    this.putSerial(total, millis, total < DAY_SECONDS ? Style.time : Style.duration);
    return true;
  }

  private putSerial(seconds: number, millis: number, style: number): void {
    this.put(VALUE_STARTS[millis > 0 ? style + 1 : style]);
    const { xml } = this;
    xml.reserve(LONGEST_SERIAL);
    const { bytes, length } = xml;
    const days = Math.floor(seconds / DAY_SECONDS);
    let rest = (seconds - days * DAY_SECONDS) * 1000 + millis;
    let at = putDigits(days, bytes, length);
    let digits = days > 0 ? at - length : 0;
    if (rest > 0) bytes[at++] = POINT;
    // Long division, up to as many digits as a float has.
    while (rest > 0 && digits < FLOAT_DIGITS) {
      const digit = ((rest * 10) / DAY_MS) | 0;
      rest = rest * 10 - digit * DAY_MS;
      bytes[at++] = ZERO + digit;
      if (digits > 0 || digit > 0) digits++;
    }
    xml.length = at;
    this.put(VALUE_END);
  }

  /** For what follows the seconds. -1 if that is finer, or is an offset from UTC. */
  private millisIn(bytes: Buffer, point: number, end: number): number {
    if (point >= end) return 0;
    if (bytes[point] !== POINT) return -1;
    let millis = 0;
    for (let at = point + 1, unit = 100; at < end; at++, unit = Math.floor(unit / 10)) {
      const byte = bytes[at];
      if (byte < ZERO || byte > NINE || (unit === 0 && byte !== ZERO && !this.rounds)) return -1;
      millis += (byte - ZERO) * unit;
    }
    return millis;
  }

  /** Writes into room that is reserved, and returns how many bytes it has taken. */
  private putSpecial(bytes: Buffer, at: number, end: number): number {
    const { xml } = this;
    const byte = bytes[at];
    const token = ESCAPE_TOKENS[byte];
    if (token) xml.copy(token.view, 0, token.length);
    else if (byte === HIGH_LEAD && bytes[at + 1] === 0xbf && bytes[at + 2] >= 0xbe) {
      appendAscii(xml, codeOf(bytes[at + 2] === 0xbe ? 0xfffe : 0xffff));
      return 3;
    } else if (
      bytes[at + 1] === LOWER_X &&
      CODE_START.test(bytes.toString('latin1', at, Math.min(end, at + LONGEST_ESCAPE)))
    )
      appendAscii(xml, codeOf(UNDERSCORE));
    else xml.bytes[xml.length++] = byte;
    return 1;
  }
}
