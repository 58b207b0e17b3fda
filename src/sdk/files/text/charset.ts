import { isUtf8 } from 'node:buffer';
import { TOP_BITS, viewOf } from '../../../bytes/words.js';
import { findEncoding, type Codec, type Encoding } from '../../../record/encoding.js';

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

// iconv-lite goes through UTF-16 strings, which costs several times what reading or writing CSV does. These tables
// remember its answer for each character, and go from bytes to bytes. What they cannot hold is left to iconv-lite.

const NOT_ASKED = 0;
const NO_ENTRY = -1;
const NEEDS_SECOND_BYTE = -2;
const MOST_BYTES = 3;

/** The bytes that a character becomes, or `undefined` if there is no plain answer. */
type Ask = (character: Buffer) => Buffer | undefined;

let scratch = Buffer.alloc(0);

/** Decodes characters of one or two bytes to UTF-8, in an encoding that leaves ASCII as it is. */
export class DecodeTable {
  private readonly entries = new Int32Array(0x10000);

  /** `ask` gives no bytes for the start of a longer character. */
  constructor(private readonly ask: Ask) {}

  /** It stops at a character that has no entry, or whose second byte is still to come. */
  convert(bytes: Buffer): { utf8: Buffer; rest: Buffer } {
    const { entries } = this;
    const { length } = bytes;
    const [input, output] = viewsFor(bytes);
    let at = 0;
    let size = 0;
    while (at < length) {
      const first = bytes[at];
      if (first < 0x80) {
        const step = copyAscii(input, at, length, output, size);
        at += step;
        size += step;
        continue;
      }
      let width = 1;
      let entry = entries[first] || this.learn(first, bytes.subarray(at, at + 1));
      if (entry === NEEDS_SECOND_BYTE && at + 1 < length) {
        const pair = (first << 8) | bytes[at + 1];
        entry = entries[pair] || this.learn(pair, bytes.subarray(at, at + 2));
        width = 2;
      }
      if (entry < 0) break;
      output.setInt32(size, entry, true);
      size += entry >> 24;
      at += width;
    }
    return { utf8: Buffer.from(scratch.subarray(0, size)), rest: bytes.subarray(at) };
  }

  private learn(index: number, character: Buffer): number {
    const answer = this.ask(character);
    return (this.entries[index] = answer?.length === 0 ? NEEDS_SECOND_BYTE : toEntry(answer));
  }
}

/** Encodes UTF-8 up to U+FFFF, in an encoding that leaves ASCII as it is. */
class EncodeTable {
  private readonly entries = new Int32Array(0x10000);

  constructor(private readonly ask: Ask) {}

  /** The text must be valid. Gives `undefined` if a character has no entry. */
  convert(utf8: Buffer): Buffer | undefined {
    const { entries } = this;
    const { length } = utf8;
    const [input, output] = viewsFor(utf8);
    let at = 0;
    let size = 0;
    while (at < length) {
      const first = utf8[at];
      if (first < 0x80) {
        const step = copyAscii(input, at, length, output, size);
        at += step;
        size += step;
        continue;
      }
      if (first >= 0xf0) return undefined;
      const width = first < 0xe0 ? 2 : 3;
      const head = ((first & 0x1f) << 6) | (utf8[at + 1] & 0x3f);
      const code = width === 2 ? head : (head << 6) | (utf8[at + 2] & 0x3f);
      if (entries[code] === NOT_ASKED) entries[code] = toEntry(this.ask(utf8.subarray(at, at + width)));
      const entry = entries[code];
      if (entry < 0) return undefined;
      output.setInt32(size, entry, true);
      size += entry >> 24;
      at += width;
    }
    return Buffer.from(scratch.subarray(0, size));
  }
}

/** An entry holds up to three bytes, and their number in its top byte. */
function toEntry(bytes: Buffer | undefined): number {
  return bytes && bytes.length <= MOST_BYTES
    ? (bytes.length << 24) | bytes.readUIntLE(0, bytes.length)
    : NO_ENTRY;
}

function viewsFor(bytes: Buffer): [input: DataView, output: DataView] {
  // An entry is stored whole, with one byte too many.
  const room = bytes.length * MOST_BYTES + 1;
  if (scratch.length < room) scratch = Buffer.allocUnsafeSlow(room);
  return [viewOf(bytes), viewOf(scratch)];
}

/** Copies from one to four ASCII bytes, and returns how many. */
function copyAscii(input: DataView, at: number, length: number, output: DataView, size: number): number {
  if (at + 4 > length) {
    output.setUint8(size, input.getUint8(at));
    return 1;
  }
  const word = input.getInt32(at);
  output.setInt32(size, word);
  return Math.clz32(word & TOP_BITS) >> 3;
}
