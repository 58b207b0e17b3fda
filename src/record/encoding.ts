// Every key that names an encoding is resolved here, so that a name means the same for a cell and for a file.

import { isUtf8 } from 'node:buffer';
import { createRequire } from 'node:module';
import type iconvLite from 'iconv-lite';
import { DataxError } from '../errors.js';
import { BadValue, textRule, type Rule } from './convert.js';

// iconv-lite has codecs of these names too.
const UNSUPPORTED = /^(base64|hex|cesu8|utf7.*|unicode11utf7|utf32.*|ucs4.*)$/;
const REPLACEMENT = '\uFFFD';
const KEEP_MARK = { stripBOM: false };

/** Turns a stream of bytes into text, with U+FFFD for those that mean nothing. */
export interface Decoder {
  write(bytes: Buffer): string;
  end(): string | undefined;
}

export interface Codec {
  decoder(): Decoder;
  /** Encodes a text. It substitutes for a character that the encoding lacks, so ask `holds` first. */
  encode(text: string): Buffer;
  holds(text: string): boolean;
}

export interface Encoding {
  /** The name as the job spells it. */
  name: string;
  /** The name in lower case and without punctuation: `utf8`, `utf16le`, `gbk`. */
  id: string;
  /** What a written file or value starts with. Only plain UTF-16 has a byte-order mark. */
  mark: string;
  /** Absent for UTF-8, which is what batches hold. */
  codec?: Codec;
  /** Converts a cell's bytes to UTF-8. It never substitutes a character. */
  decode: Rule;
  /** Converts a cell from UTF-8. Absent for UTF-8 itself. */
  encode?: Rule;
}

/** The rules between UTF-8 and an encoding that a job names. It throws for a name that it does not know. */
export function findEncoding(name: string): Encoding {
  const id = name
    .toLowerCase()
    .replace(/[^a-z0-9]/g, '')
    .replace('ucs2', 'utf16')
    .replace('unicode11utf8', 'utf8');
  const mark = id === 'utf16' ? '\uFEFF' : '';
  const undecodable = (): never => {
    throw new BadValue(`the bytes are not valid ${name}`);
  };
  if (id === 'utf8') {
    const decode: Rule = (bytes, start, end) =>
      isUtf8(bytes.subarray(start, end)) ? undefined : undecodable();
    return { name, id, mark, decode };
  }
  const codec = loadCodec(name, id);
  return {
    name,
    id,
    mark,
    codec,
    decode: (bytes, start, end) => decodeWhole(bytes.subarray(start, end), id, codec) ?? undecodable(),
    encode: textRule((text) => {
      if (!codec.holds(text)) throw new BadValue(`the text has a character that ${name} lacks`);
      return codec.encode(text && mark + text);
    }),
  };
}

/** Whether U+FFFD may be a text's own character, and not only the sign of bad bytes. */
export function holdsAllUnicode(id: string): boolean {
  return id === 'gb18030' || id.startsWith('utf');
}

function loadCodec(name: string, id: string): Codec {
  const iconv = createRequire(import.meta.url)('iconv-lite') as typeof iconvLite;
  // As in Java, plain UTF-16 has the high byte first.
  const label = id === 'utf16' ? 'utf16be' : id;
  if (UNSUPPORTED.test(id) || !iconv.encodingExists(label))
    throw new DataxError('CONFIG', `encoding "${name}" is not known. Try UTF-8, GBK, UTF-16 or ISO-8859-1`);
  return {
    decoder: () => iconv.getDecoder(label, KEEP_MARK),
    encode: (text) => iconv.encode(text, label),
    // Tables of one byte a character give U+FFFD for their unused bytes, and encode it as one of them.
    holds: (text) =>
      iconv.decode(iconv.encode(text, label), label, KEEP_MARK) === text &&
      (!text.includes(REPLACEMENT) || holdsAllUnicode(id)),
  };
}

/** The text of a whole value, or undefined if its bytes are not valid. */
function decodeWhole(bytes: Buffer, id: string, codec: Codec): string | undefined {
  if (id.startsWith('utf16')) return decodeUtf16(bytes, id);
  const decoder = codec.decoder();
  const text = decoder.write(bytes) + (decoder.end() ?? '');
  if (!text.includes(REPLACEMENT)) return text;
  return holdsAllUnicode(id) && codec.encode(text).equals(bytes) ? text : undefined;
}

/** Decodes with Node's own decoder, since iconv-lite lets half a surrogate pair or an odd last byte pass. */
function decodeUtf16(bytes: Buffer, id: string): string | undefined {
  const isLowFirst = id === 'utf16' ? bytes[0] === 0xff && bytes[1] === 0xfe : id === 'utf16le';
  const decoder = new TextDecoder(isLowFirst ? 'utf-16le' : 'utf-16be', {
    fatal: true,
    ignoreBOM: id !== 'utf16',
  });
  try {
    return decoder.decode(bytes);
  } catch {
    return undefined;
  }
}
