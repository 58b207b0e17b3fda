// The bytes that mean something in text files.

import { isUtf8 } from 'node:buffer';

/** How fields and records are set apart. */
export interface Dialect {
  /** Empty if a record is one field. */
  delimiter: Buffer;
  /** When reading, empty for any of LF, CRLF and CR. */
  lineBreak: Buffer;
  quote: number;
  /** Escapes are made with a backslash: inside quotes, or anywhere if there is no `quote`. */
  backslash: boolean;
  comment: number;
}

/** The dialect in which each line is one field. */
export function linesDialect(lineBreak = ''): Dialect {
  return {
    delimiter: Buffer.alloc(0),
    lineBreak: Buffer.from(lineBreak),
    quote: NO_BYTE,
    backslash: false,
    comment: NO_BYTE,
  };
}

export const TAB = 0x09;
export const LF = 0x0a;
export const CR = 0x0d;
export const SPACE = 0x20;
export const QUOTE = 0x22;
export const BACKSLASH = 0x5c;
export const UTF8_BOM = Buffer.from('\uFEFF');
/** Stands for a byte that a dialect does not have. It equals no byte. */
export const NO_BYTE = -1;

/** Whether `token` stands at `at`, and ends by `end`. */
export function startsWith(bytes: Buffer, at: number, end: number, token: Buffer): boolean {
  if (at + token.length > end) return false;
  for (let i = 0; i < token.length; i++) if (bytes[at + i] !== token[i]) return false;
  return true;
}

export function equals(bytes: Buffer, start: number, end: number, token: Buffer): boolean {
  return end - start === token.length && startsWith(bytes, start, end, token);
}

export function isPadding(byte: number): boolean {
  return byte === SPACE || byte === TAB;
}

/** Whether bytes are UTF-8, if more may follow that complete the last character. */
export function isUtf8SoFar(bytes: Buffer): boolean {
  let last = bytes.length - 1;
  while (last > 0 && last > bytes.length - 4 && (bytes[last] & 0xc0) === 0x80) last--;
  return isUtf8(bytes[last] >= 0xc0 ? bytes.subarray(0, last) : bytes);
}
