import { isUtf8 } from 'node:buffer';
import { findEncoding, type Codec, type Encoding } from '../../../record/encoding.js';
import { DecodeTable, EncodeTable } from './char-tables.js';

const ASCII = Buffer.from(Array.from({ length: 0x80 }, (_, code) => code));

/** An encoding, made quick enough for whole files. */
export interface Charset extends Pick<Encoding, 'name' | 'id' | 'mark'> {
  /** Absent for UTF-8, which is what batches hold. */
  foreign?: Omit<Codec, 'encode'> & {
    /** A quicker way to decode most characters, where the encoding leaves ASCII as it is. */
    table?: DecodeTable;
    /** Substitutes for a character that the encoding lacks, so ask `holds` first. */
    encode(utf8: Buffer): Buffer;
  };
}

export function findCharset(encodingName: string): Charset {
  const { name, id, mark, codec } = findEncoding(encodingName);
  if (!codec) return { name, id, mark };
  const encode = (utf8: Buffer): Buffer => codec.encode(utf8.toString());
  const keepsAscii = encode(ASCII).equals(ASCII) && codec.holds(ASCII.toString());
  if (!keepsAscii) return { name, id, mark, foreign: { ...codec, encode } };

  const table = new DecodeTable((character) => {
    const text = codec.decoder().write(character);
    return text.includes('\uFFFD') ? undefined : Buffer.from(text);
  });
  const encodings = new EncodeTable((character) =>
    codec.holds(character.toString()) ? encode(character) : undefined,
  );
  const encodeQuickly = (utf8: Buffer): Buffer => (isUtf8(utf8) && encodings.convert(utf8)) || encode(utf8);
  return { name, id, mark, foreign: { ...codec, table, encode: encodeQuickly } };
}
