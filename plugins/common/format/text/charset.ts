import { DataxError } from 'datax-ts/plugin';

const NOT_FOR_FILES = /^(base64|hex|cesu8|utf7.*|unicode11utf7|utf32.*|ucs4.*)$/;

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
    /** It substitutes for a character that the encoding lacks, so ask `holds` first. */
    encode(text: string): Buffer;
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
  return {
    name,
    id,
    foreign: {
      decoder: () => iconv.getDecoder(label, keepMark),
      encode: (text) => iconv.encode(text, label),
      // Tables of one byte a character give U+FFFD for their unused bytes, and encode it as one of them.
      holds: (text) =>
        iconv.decode(iconv.encode(text, label), label, keepMark) === text &&
        (!text.includes('\uFFFD') || holdsAllUnicode(id)),
    },
  };
}

export function holdsAllUnicode(id: string): boolean {
  return id === 'gb18030' || id.startsWith('utf');
}
