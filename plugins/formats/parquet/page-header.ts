// A page's header in Thrift's compact protocol. The library's general writer is too slow for so many.

import { crc32 } from 'node:zlib';
import { PageTypes } from 'hyparquet/src/constants.js';

// A field starts with how far its number is past the one before, and its type.
const NEXT_INTEGER = 0x15;
const STRUCT = 0x0c;
const STRUCT_END = 0;
const FIELDS_TO_FACTS = { DATA_PAGE: 1, DICTIONARY_PAGE: 3 };

/** Seven bits a byte, lowest first. */
export function varint(value: number): number[] {
  return value < 0x80 ? [value] : [0x80 | (value & 0x7f), ...varint(value >>> 7)];
}

/** `facts` are the fields of the type's own struct: the count of values, and then encodings. */
export function pageHeader(
  type: keyof typeof FIELDS_TO_FACTS,
  size: number,
  body: Uint8Array,
  facts: number[],
): Buffer {
  const common = [PageTypes.indexOf(type), size, body.length, crc32(body)];
  const factsField = (FIELDS_TO_FACTS[type] << 4) | STRUCT;
  return Buffer.of(...common.flatMap(integer), factsField, ...facts.flatMap(integer), STRUCT_END, STRUCT_END);
}

/** The sign goes into the lowest bit. */
function integer(value: number): number[] {
  return [NEXT_INTEGER, ...varint(((value << 1) ^ (value >> 31)) >>> 0)];
}
