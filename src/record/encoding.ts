import { isUtf8 } from 'node:buffer';
import { createRequire } from 'node:module';
import type iconvLite from 'iconv-lite';
import { DataxError } from '../errors.js';
import { BadValue, textRule, type Rule } from './convert.js';

/** Rules between bytes in some encoding and UTF-8 text. Neither ever substitutes a character. */
export interface Encoding {
  decode: Rule;
  /** Absent for UTF-8. */
  encode?: Rule;
}

export function findEncoding(name: string): Encoding {
  const undecodable = (): never => {
    throw new BadValue(`the bytes are not valid ${name}`);
  };
  if (/^utf-?8$/i.test(name)) {
    return {
      decode: (bytes, start, end) => (isUtf8(bytes.subarray(start, end)) ? undefined : undecodable()),
    };
  }
  const iconv = createRequire(import.meta.url)('iconv-lite') as typeof iconvLite;
  if (!iconv.encodingExists(name))
    throw new DataxError('CONFIG', `"${name as string}" is not a known encoding`);
  // iconv-lite substitutes without a word, so each direction is checked by going back.
  return {
    decode(bytes, start, end) {
      const source = bytes.subarray(start, end);
      const text = iconv.decode(source, name, { stripBOM: false });
      return !text.includes('\uFFFD') || iconv.encode(text, name).equals(source) ? text : undecodable();
    },
    encode: textRule((text) => {
      const encoded = iconv.encode(text, name);
      // UTF-16 adds a BOM of its own, while UTF-16LE may carry the text's.
      if ([false, true].some((stripBOM) => iconv.decode(encoded, name, { stripBOM }) === text))
        return encoded;
      throw new BadValue(`the text has a character that ${name} lacks`);
    }),
  };
}
