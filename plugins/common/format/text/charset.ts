import { isUtf8 } from 'node:buffer';
import { DataxError } from 'datax-ts/plugin';
import { DecodeTable, EncodeTable } from './char-tables.js';

const NOT_FOR_FILES = /^(base64|hex|cesu8|utf7.*|unicode11utf7|utf32.*|ucs4.*)$/;
const ASCII = Buffer.from(Array.from({ length: 0x80 }, (_, code) => code));

/** Turns a stream of bytes into text, with U+FFFD for those that mean nothing. */
export interface Decoder {
  write(bytes: Buffer): string;
  end(): string | undefined;
}

export interface Charset {
  /** As the job spells it. */
  name: string;
  /** In lower case and without punctuation: `utf8`, `utf16le`, `gbk`. */
  id: string;
  /** Absent for UTF-8, which is what batches hold. */
  foreign?: {
    decoder(): Decoder;
    /** A quicker way for most characters, where the encoding leaves ASCII as it is. */
    table?: DecodeTable;
    /** It substitutes for a character that the encoding lacks, so ask `holds` first. */
    encode(utf8: Buffer): Buffer;
    holds(text: string): boolean;
  };
}

export async function loadCharset(name: string): Promise<Charset> {
  const id = name
    .toLowerCase()
    .replace(/[^a-z0-9]/g, '')
    .replace('ucs2', 'utf16');
  if (id === 'utf8') return { name, id };
  const { default: iconv } = await import('iconv-lite');
  // Java writes plain UTF-16 with the high byte first.
  const label = id === 'utf16' ? 'utf16be' : id;
  if (NOT_FOR_FILES.test(id) || !iconv.encodingExists(label))
    throw new DataxError('CONFIG', `encoding "${name}" is not known. Try UTF-8, GBK, UTF-16 or ISO-8859-1`);
  const keepMark = { stripBOM: false };
  const decoder = (): Decoder => iconv.getDecoder(label, keepMark);
  const encode = (utf8: Buffer): Buffer => iconv.encode(utf8.toString(), label);
  // Tables of one byte a character give U+FFFD for their unused bytes, and encode it as one of them.
  const holds = (text: string): boolean =>
    iconv.decode(iconv.encode(text, label), label, keepMark) === text &&
    (!text.includes('\uFFFD') || holdsAllUnicode(id));
  const keepsAscii = encode(ASCII).equals(ASCII) && holds(ASCII.toString());
  if (!keepsAscii) return { name, id, foreign: { decoder, encode, holds } };

  const table = new DecodeTable((character) => {
    const text = decoder().write(character);
    return text.includes('\uFFFD') ? undefined : Buffer.from(text);
  });
  const encodings = new EncodeTable((character) =>
    holds(character.toString()) ? encode(character) : undefined,
  );
  const encodeQuickly = (utf8: Buffer): Buffer => (isUtf8(utf8) && encodings.convert(utf8)) || encode(utf8);
  return { name, id, foreign: { decoder, table, encode: encodeQuickly, holds } };
}

export function holdsAllUnicode(id: string): boolean {
  return id === 'gb18030' || id.startsWith('utf');
}
