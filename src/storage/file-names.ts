// A file's name is bytes, and need not be UTF-8. As in Python, each stray byte becomes one of the lone surrogates
// U+DC80 to U+DCFF, which no text has and JSON can carry.

import { isUtf8 } from 'node:buffer';

const ESCAPE_BASE = 0xdc00;
const ESCAPED_BYTE = /([\udc80-\udcff])/u;
const HIGH_BYTES = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;

/** A file's name as text. Each byte that is not UTF-8 becomes a lone surrogate, so that none is lost. */
export function decodeName(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return bytes.toString('latin1').replace(HIGH_BYTES, (match) => {
    const some = Buffer.from(match, 'latin1');
    return isUtf8(some)
      ? some.toString()
      : String.fromCharCode(...[...some].map((byte) => ESCAPE_BASE + byte));
  });
}

/** The bytes of a name that `decodeName` gave. */
export function encodeName(name: string): Buffer {
  const parts = name.split(ESCAPED_BYTE);
  return Buffer.concat(
    parts.map((part, index) => (index % 2 ? Buffer.of(part.charCodeAt(0) - ESCAPE_BASE) : Buffer.from(part))),
  );
}

/** A path as `node:fs` must get it. */
export function osPath(path: string): string | Buffer {
  return ESCAPED_BYTE.test(path) ? encodeName(path) : path;
}
