// Prints BSON values as the canonical text of cells, and as Extended JSON.

import { BadValue, formatDateTime } from 'datax-ts/plugin';
import { BSON, Decimal128 } from 'mongodb';
import * as bson from '../bson.js';
import { isInt32 } from '../numbers.js';
import { isWrapper } from '../parse.js';

const ZERO = 0x30;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const DOLLAR = 0x24;
const DAY_MS = 86_400_000;
const FIRST_MS = Date.parse('0000-01-01T00:00:00Z');
const LAST_MS = Date.parse('9999-12-31T23:59:59.999Z');
const MOST_KNOWN_DAYS = 1 << 15;
const MOST_PLAIN_DECIMALS = 40;
const HEX = Buffer.from('0123456789abcdef');
const knownDays = new Map<number, string>();

export const isOnCalendar = (milliseconds: number): boolean =>
  milliseconds >= FIRST_MS && milliseconds <= LAST_MS;

/** The digits after the point of a Decimal128. It is negative for one that has zeros left out, or is not finite. */
export function scaleAt(bytes: Buffer, at: number): number {
  const high = bson.int32At(bytes, at + 12);
  return ((high >>> 29) & 3) === 3 ? -1 : bson.DECIMAL_BIAS - ((high >>> 17) & 0x3fff);
}

/** A growing buffer of text. */
export class Output {
  bytes = Buffer.allocUnsafe(1 << 16);
  length = 0;

  ascii(text: string): void {
    const bytes = this.room(text.length);
    let at = this.length;
    if (text.length > 64) at += bytes.write(text, at, 'latin1');
    else for (let i = 0; i < text.length; i++) bytes[at++] = text.charCodeAt(i);
    this.length = at;
  }

  text(text: string): void {
    this.length += this.room(text.length * 3).write(text, this.length);
  }

  copy(source: Buffer, start: number, end: number): void {
    this.length += source.copy(this.room(end - start), this.length, start, end);
  }

  hex(source: Buffer, start: number, end: number): void {
    const bytes = this.room((end - start) * 2);
    let at = this.length;
    for (let i = start; i < end; i++) {
      bytes[at++] = HEX[source[i] >> 4];
      bytes[at++] = HEX[source[i] & 15];
    }
    this.length = at;
  }

  /** A safe integer. */
  integer(value: number): void {
    if (value < 0) this.ascii('-');
    this.digits(Math.abs(value), 1);
  }

  int64(source: Buffer, at: number): void {
    const value = bson.int64At(source, at);
    if (Number.isSafeInteger(value)) this.integer(value);
    else this.ascii(String(source.readBigInt64LE(at)));
  }

  double(value: number): void {
    this.ascii(Object.is(value, -0) ? '-0' : String(value));
  }

  decimal(source: Buffer, at: number): void {
    const scale = scaleAt(source, at);
    const high = bson.int32At(source, at + 12);
    const low = bson.int64At(source, at);
    if (scale < 0 || scale > MOST_PLAIN_DECIMALS)
      return this.ascii(new Decimal128(source.subarray(at, at + 16)).toString().replace('E', 'e'));
    if (high < 0) this.ascii('-');
    if ((high & 0x1ffff) === 0 && bson.int32At(source, at + 8) === 0 && low >= 0 && Number.isSafeInteger(low))
      this.digits(low, scale + 1);
    else {
      const upper = BigInt.asUintN(49, source.readBigUInt64LE(at + 8));
      this.ascii(String((upper << 64n) | source.readBigUInt64LE(at)).padStart(scale + 1, '0'));
    }
    if (scale === 0) return;
    const bytes = this.room(1);
    const point = this.length - scale;
    for (let to = this.length++; to > point; to--) bytes[to] = bytes[to - 1];
    bytes[point] = 0x2e;
  }

  /** An instant that is on the calendar, in UTC. */
  date(milliseconds: number, separator = ' '): void {
    const day = Math.floor(milliseconds / DAY_MS);
    let text = knownDays.get(day);
    if (text === undefined) {
      if (knownDays.size === MOST_KNOWN_DAYS) knownDays.clear();
      text = formatDateTime((day * DAY_MS) / 1000).slice(0, 10);
      knownDays.set(day, text);
    }
    this.ascii(text);
    const time = (milliseconds - day * DAY_MS) | 0;
    this.part(separator, (time / 3_600_000) | 0, 2);
    this.part(':', ((time / 60_000) | 0) % 60, 2);
    this.part(':', ((time / 1000) | 0) % 60, 2);
    if (time % 1000 > 0) this.part('.', time % 1000, 3);
  }

  uuid(source: Buffer, start: number): void {
    for (const length of [4, 2, 2, 2]) {
      this.hex(source, start, start + length);
      this.ascii('-');
      start += length;
    }
    this.hex(source, start, start + 6);
  }

  /** Extended JSON, in the relaxed form wherever that reads back as the same type and value. */
  json(source: Buffer, type: number, at: number): void {
    switch (type) {
      case bson.STRING:
        return this.quoted(source, at + 4, bson.valueEnd(source, type, at) - 1);
      case bson.DOCUMENT:
      case bson.ARRAY:
        return this.members(source, at, type === bson.DOCUMENT);
      case bson.INT32:
        return this.integer(bson.int32At(source, at));
      case bson.INT64: {
        const value = bson.int64At(source, at);
        return isInt32(value) ? this.ascii(`{"$numberLong":"${value}"}`) : this.int64(source, at);
      }
      case bson.DOUBLE: {
        const value = source.readDoubleLE(at);
        if (Object.is(value, -0)) return this.ascii('{"$numberDouble":"-0.0"}');
        if (!Number.isFinite(value)) return this.ascii(`{"$numberDouble":"${value}"}`);
        return this.ascii(Number.isInteger(value) && Math.abs(value) < 1e21 ? `${value}.0` : String(value));
      }
      case bson.BOOL:
        return this.ascii(source[at] ? 'true' : 'false');
      case bson.NULL:
        return this.ascii('null');
      case bson.OBJECT_ID:
        this.ascii('{"$oid":"');
        this.hex(source, at, at + 12);
        return this.ascii('"}');
      case bson.DATE: {
        const value = bson.int64At(source, at);
        if (value < 0 || !isOnCalendar(value))
          return this.ascii(`{"$date":{"$numberLong":"${source.readBigInt64LE(at)}"}}`);
        this.ascii('{"$date":"');
        this.date(value, 'T');
        return this.ascii('Z"}');
      }
      default:
        return this.text(BSON.EJSON.stringify(bson.valueOf(source, type, at), { relaxed: false }));
    }
  }

  private members(source: Buffer, start: number, hasKeys: boolean): void {
    if (hasKeys && source[start + 4] > 0 && source[start + 5] === DOLLAR) {
      const keys = [...bson.fieldsOf(source, start).keys()];
      if (isWrapper(keys))
        throw new BadValue(`a document with the key ${keys[0]} would be another type in Extended JSON`);
    }
    this.ascii(hasKeys ? '{' : '[');
    let next = start + 4;
    while (source[next] > 0) {
      const at = bson.nameEnd(source, next + 1) + 1;
      const end = bson.valueEnd(source, source[next], at);
      if (next > start + 4) this.ascii(',');
      if (hasKeys) {
        this.quoted(source, next + 1, at - 1);
        this.ascii(':');
      }
      this.json(source, source[next], at);
      next = end;
    }
    bson.assertEnded(source, start, next);
    this.ascii(hasKeys ? '}' : ']');
  }

  private quoted(source: Buffer, start: number, end: number): void {
    const bytes = this.room(end - start + 2);
    let at = this.length;
    let allBits = 0;
    bytes[at++] = QUOTE;
    for (let i = start; i < end; i++) {
      const byte = source[i];
      if (byte < 0x20 || byte === QUOTE || byte === BACKSLASH)
        return this.text(JSON.stringify(bson.textOf(source, start, end)));
      allBits |= byte;
      bytes[at++] = byte;
    }
    if (allBits >= 0x80) bson.assertUtf8(source, start, end);
    bytes[at++] = QUOTE;
    this.length = at;
  }

  private part(sign: string, value: number, width: number): void {
    this.room(1)[this.length++] = sign.charCodeAt(0);
    this.digits(value, width);
  }

  /** A safe integer that is not negative, with zeros before it up to `width`. */
  private digits(value: number, width: number): void {
    // Dividing integers of 32 bits is several times quicker.
    if (value > 0x7fffffff) {
      const low = value % 1e9;
      this.digits((value - low) / 1e9, width - 9);
      return this.digits(low, 9);
    }
    let count = 1;
    for (let power = 10; power <= value; power *= 10) count++;
    count = Math.max(count, width);
    const bytes = this.room(count);
    for (let at = this.length + count - 1, rest = value | 0; at >= this.length; at--) {
      const tens = (rest / 10) | 0;
      bytes[at] = ZERO + rest - tens * 10;
      rest = tens;
    }
    this.length += count;
  }

  private room(count: number): Buffer {
    if (this.length + count > this.bytes.length) {
      const larger = Buffer.allocUnsafe(Math.max(this.bytes.length * 2, this.length + count));
      this.bytes.copy(larger, 0, 0, this.length);
      this.bytes = larger;
    }
    return this.bytes;
  }
}
