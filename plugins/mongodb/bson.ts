// Walks BSON as the server sends it. The driver's own parser makes an object of each value, reorders keys that look like
// numbers, and turns deprecated types into others.

import { isUtf8 } from 'node:buffer';
import { BadValue, messageOf } from 'datax-ts/plugin';
import {
  Binary,
  BSON,
  BSONRegExp,
  BSONSymbol,
  Code,
  Decimal128,
  Double,
  Long,
  MaxKey,
  MinKey,
  ObjectId,
  Timestamp,
} from 'mongodb';

export const DOUBLE = 1;
export const STRING = 2;
export const DOCUMENT = 3;
export const ARRAY = 4;
export const BINARY = 5;
export const UNDEFINED = 6;
export const OBJECT_ID = 7;
export const BOOL = 8;
export const DATE = 9;
export const NULL = 10;
const REGEX = 11;
const DB_POINTER = 12;
const CODE = 13;
const SYMBOL = 14;
const CODE_WITH_SCOPE = 15;
export const INT32 = 16;
const TIMESTAMP = 17;
export const INT64 = 18;
export const DECIMAL = 19;
export const MAX_KEY = 127;
const MIN_KEY = 255;

/** The exponent of a Decimal128 is stored with this added, above the first 17 bits of its highest word. */
export const DECIMAL_BIAS = 6176;

/** A document for the driver. A Map keeps the order of any keys. */
export type Fields = Map<string, unknown>;

/** A value in a buffer: its type, and where its bytes start. */
export interface Element {
  type: number;
  at: number;
}

export function int32At(bytes: Buffer, at: number): number {
  return bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24);
}

/** It is exact only if the result is a safe integer. */
export function int64At(bytes: Buffer, at: number): number {
  return int32At(bytes, at + 4) * 2 ** 32 + (int32At(bytes, at) >>> 0);
}

/** Where the NUL lies that ends a name. */
export function nameEnd(bytes: Buffer, at: number): number {
  while (bytes[at] > 0) at++;
  return at;
}

function damaged(): never {
  throw new BadValue('the document is damaged');
}

/** Where a value ends that states its length, which leaves out `more` bytes. */
function sizedEnd(bytes: Buffer, at: number, least: number, more: number): number {
  const length = int32At(bytes, at);
  return length >= least ? at + length + more : damaged();
}

/** A walk through the document at `start` has met a NUL at `at`, which must be its last byte. */
export function assertEnded(bytes: Buffer, start: number, at: number): void {
  if (at !== start + int32At(bytes, start) - 1) damaged();
}

export function valueEnd(bytes: Buffer, type: number, at: number): number {
  const end = statedEnd(bytes, type, at);
  return end <= bytes.length ? end : damaged();
}

function statedEnd(bytes: Buffer, type: number, at: number): number {
  switch (type) {
    case DOUBLE:
    case DATE:
    case TIMESTAMP:
    case INT64:
      return at + 8;
    case STRING:
    case CODE:
    case SYMBOL: {
      const end = sizedEnd(bytes, at, 1, 4);
      return bytes[end - 1] === 0 ? end : damaged();
    }
    case DOCUMENT:
    case ARRAY:
    case CODE_WITH_SCOPE:
      return sizedEnd(bytes, at, 5, 0);
    case BINARY:
      return sizedEnd(bytes, at, 0, 5);
    case OBJECT_ID:
      return at + 12;
    case BOOL:
      return at + 1;
    case INT32:
      return at + 4;
    case DECIMAL:
      return at + 16;
    case REGEX:
      return nameEnd(bytes, nameEnd(bytes, at) + 1) + 1;
    case DB_POINTER:
      return sizedEnd(bytes, at, 1, 16);
    case UNDEFINED:
    case NULL:
    case MIN_KEY:
    case MAX_KEY:
      return at;
    default:
      throw new BadValue(`BSON has no type ${type}`);
  }
}

/** Calls `visit` for each element of the document or array at `start`. Its name lies from `name` up to `at - 1`. */
export function eachElement(
  bytes: Buffer,
  start: number,
  visit: (type: number, at: number, name: number) => void,
): void {
  let next = start + 4;
  while (bytes[next] > 0) {
    const name = next + 1;
    const at = nameEnd(bytes, name) + 1;
    next = valueEnd(bytes, bytes[name - 1], at);
    visit(bytes[name - 1], at, name);
  }
  assertEnded(bytes, start, next);
}

export function findElement(bytes: Buffer, start: number, wanted: string): Element | undefined {
  for (let next = start + 4; bytes[next] > 0;) {
    const at = nameEnd(bytes, next + 1) + 1;
    if (bytes.toString('utf8', next + 1, at - 1) === wanted) return { type: bytes[next], at };
    next = valueEnd(bytes, bytes[next], at);
  }
  return undefined;
}

export function assertUtf8(bytes: Buffer, start: number, end: number): void {
  let at = start;
  // A call into Node costs more than looking at a short text.
  if (end - start < 128) while (at < end && bytes[at] < 0x80) at++;
  if (at < end && !isUtf8(bytes.subarray(at, end))) throw new BadValue('the text is not valid UTF-8');
}

export function textOf(bytes: Buffer, start: number, end: number): string {
  assertUtf8(bytes, start, end);
  return bytes.toString('utf8', start, end);
}

/** Where the content of a binary value starts. The old subtype 2 repeats its length first. */
export function payloadStart(bytes: Buffer, at: number): number {
  if (bytes[at + 4] !== Binary.SUBTYPE_BYTE_ARRAY) return at + 5;
  return valueEnd(bytes, BINARY, at) === sizedEnd(bytes, at + 5, 0, 4) ? at + 9 : damaged();
}

export function isUuid(bytes: Buffer, at: number): boolean {
  return bytes[at + 4] === Binary.SUBTYPE_UUID && int32At(bytes, at) === 16;
}

/** Makes a value of the driver's, whose refusal is the fault of that value alone. */
export function orBadValue<T>(make: () => T): T {
  try {
    return make();
  } catch (error) {
    throw BSON.BSONError.isBSONError(error) ? new BadValue(messageOf(error)) : error;
  }
}

export function binaryOf(payload: Uint8Array, subtype: number): Binary {
  const binary = new Binary(payload, subtype);
  // The driver checks a vector only as it sends it, together with other rows.
  if (subtype === Binary.SUBTYPE_VECTOR) orBadValue(() => BSON.serialize({ binary }));
  return binary;
}

export function dateOf(milliseconds: number): Date {
  const date = new Date(milliseconds);
  if (Number.isNaN(date.getTime()))
    throw new BadValue('the driver cannot write a date more than 273,000 years from 1970');
  return date;
}

export function doubleOf(value: number): number | Double {
  // The driver would store a whole number as an integer.
  return Number.isInteger(value) ? new Double(value) : value;
}

export function fieldsOf(bytes: Buffer, start: number): Fields {
  const fields: Fields = new Map();
  eachElement(bytes, start, (type, at, name) => {
    const key = textOf(bytes, name, at - 1);
    if (fields.has(key)) throw new BadValue(`a document has the field "${key}" twice`);
    fields.set(key, valueOf(bytes, type, at));
  });
  return fields;
}

/** What the driver writes as these same bytes. It may share the buffer's memory. */
export function valueOf(bytes: Buffer, type: number, at: number): unknown {
  const end = valueEnd(bytes, type, at);
  switch (type) {
    case DOUBLE:
      return doubleOf(bytes.readDoubleLE(at));
    case STRING:
      return textOf(bytes, at + 4, end - 1);
    case DOCUMENT:
      return fieldsOf(bytes, at);
    case ARRAY: {
      const items: unknown[] = [];
      eachElement(bytes, at, (itemType, item) => items.push(valueOf(bytes, itemType, item)));
      return items;
    }
    case BINARY:
      return binaryOf(bytes.subarray(payloadStart(bytes, at), end), bytes[at + 4]);
    case OBJECT_ID:
      return new ObjectId(bytes.subarray(at, end));
    case BOOL:
      return bytes[at] !== 0;
    case DATE:
      return dateOf(int64At(bytes, at));
    case NULL:
      return null;
    case REGEX: {
      const cut = nameEnd(bytes, at);
      return orBadValue(() => new BSONRegExp(textOf(bytes, at, cut), textOf(bytes, cut + 1, end - 1)));
    }
    case CODE:
      return new Code(textOf(bytes, at + 4, end - 1));
    case SYMBOL:
      return new BSONSymbol(textOf(bytes, at + 4, end - 1));
    case CODE_WITH_SCOPE: {
      const scope = valueEnd(bytes, STRING, at + 4);
      if (valueEnd(bytes, DOCUMENT, scope) !== end) damaged();
      return new Code(textOf(bytes, at + 8, scope - 1), fieldsOf(bytes, scope));
    }
    case INT32:
      return int32At(bytes, at);
    case TIMESTAMP:
      return new Timestamp({ i: bytes.readUInt32LE(at), t: bytes.readUInt32LE(at + 4) });
    case INT64:
      return new Long(int32At(bytes, at), int32At(bytes, at + 4));
    case DECIMAL:
      return new Decimal128(bytes.subarray(at, end));
    case MIN_KEY:
      return new MinKey();
    case MAX_KEY:
      return new MaxKey();
    default:
      throw new BadValue(
        `the driver cannot write the deprecated type ${type === UNDEFINED ? 'undefined' : 'dbPointer'}`,
      );
  }
}
