import { isUtf8 } from 'node:buffer';
import { holdsAllUnicode, type Decoder } from '../../../record/encoding.js';
import { DataxError, type Chunks } from '../../plugin/index.js';
import type { Charset, DecodeTable } from './charset.js';

const NEVER_UTF8 = Buffer.of(0xff);
const MOST_HELD_BYTES = 64;

interface Transcoder {
  /** Without a chunk, it ends the stream. */
  convert(chunk?: Buffer): Buffer;
}

/** A whole file as UTF-8. Bytes that mean nothing in its encoding come out as bytes that are not UTF-8 either. */
export async function* toUtf8(chunks: Chunks, charset: Charset, otherFormat?: OtherFormat): Chunks {
  let transcoder: Transcoder | undefined;
  let isFirst = true;
  for await (const chunk of chunks) {
    if (isFirst) transcoder = transcoderFor(charset, checkSignature(chunk, charset, otherFormat));
    isFirst = false;
    yield transcoder?.convert(chunk) ?? chunk;
  }
  if (transcoder) yield transcoder.convert();
}

function transcoderFor({ id, foreign }: Charset, shown?: string): Transcoder | undefined {
  if (!foreign) return undefined;
  if (!id.startsWith('utf16')) {
    const general = new TextTranscoder(withSafeCuts(foreign.decoder()), holdsAllUnicode(id) ? id : undefined);
    return foreign.table ? tableFirst(foreign.table, general) : general;
  }
  // iconv-lite lets half a surrogate pair or an odd last byte pass.
  const label = shown ?? id.replace('utf', 'utf-');
  const decoder = new TextDecoder(label, { ignoreBOM: true });
  return new TextTranscoder(
    { write: (bytes) => decoder.decode(bytes, { stream: true }), end: () => decoder.decode() },
    label,
  );
}

/** Uses the table until a character has no entry there. `general` takes over from that character to the end. */
function tableFirst(table: DecodeTable, general: Transcoder): Transcoder {
  let held: Buffer | undefined = Buffer.alloc(0);
  return {
    convert(chunk) {
      if (!held) return general.convert(chunk);
      if (!chunk) return Buffer.concat([general.convert(held), general.convert()]);
      const { utf8, rest } = table.convert(held.length > 0 ? Buffer.concat([held, chunk]) : chunk);
      held = rest.length < 2 ? Buffer.from(rest) : undefined;
      return held ? utf8 : Buffer.concat([utf8, general.convert(rest)]);
    },
  };
}

/**
 * iconv-lite has room for one UTF-16 unit for each byte of a chunk, and drops the last if the chunk completes a
 * surrogate pair and goes on in ASCII. So chunks start after two ASCII bytes, which always end a character, or
 * else with a run of wide characters, which leaves room.
 */
function withSafeCuts(decoder: Decoder): Decoder {
  let held = Buffer.alloc(0);
  return {
    write(chunk) {
      const bytes = Buffer.concat([held, chunk]);
      const earliest = Math.max(0, bytes.length - MOST_HELD_BYTES);
      let cut = bytes.length;
      while (cut > earliest && !(bytes[cut - 1] < 0x80 && bytes[cut - 2] < 0x80)) cut--;
      // A short chunk could not take the whole run in.
      if (cut === earliest && cut < MOST_HELD_BYTES) cut = 0;
      held = bytes.subarray(cut);
      return decoder.write(bytes.subarray(0, cut));
    },
    end: () => decoder.write(held) + (decoder.end() ?? ''),
  };
}

class TextTranscoder implements Transcoder {
  /** Where U+FFFD may be a file's own character, this vouches for it until it meets a bad byte. */
  private witness?: InstanceType<typeof TextDecoder>;

  constructor(
    private readonly decoder: Decoder,
    unicodeLabel?: string,
  ) {
    if (unicodeLabel) this.witness = new TextDecoder(unicodeLabel, { fatal: true });
  }

  convert(chunk?: Buffer): Buffer {
    const text = (chunk ? this.decoder.write(chunk) : this.decoder.end()) ?? '';
    try {
      this.witness?.decode(chunk, { stream: chunk !== undefined });
    } catch {
      this.witness = undefined;
    }
    if (this.witness || !text.includes('\uFFFD')) return Buffer.from(text);
    return Buffer.concat(text.split('\uFFFD').flatMap((run) => [Buffer.from(run), NEVER_UTF8])).subarray(
      0,
      -1,
    );
  }
}

const OWN_MARK = Buffer.from('\uFFFD').toString('latin1');

/** Puts `replacement` wherever the bytes are not UTF-8. A U+FFFD that the text itself has stays. */
export async function* repaired(chunks: Chunks, replacement: string, onRepair: () => void): Chunks {
  const repair = (bytes: Buffer): Buffer => {
    if (isUtf8(bytes)) return bytes;
    onRepair();
    const runs = bytes.toString('latin1').split(OWN_MARK);
    return Buffer.from(
      runs
        .map((run) => Buffer.from(run, 'latin1').toString().replaceAll('\uFFFD', replacement))
        .join('\uFFFD'),
    );
  };
  let held = Buffer.alloc(0);
  for await (const chunk of chunks) {
    const bytes = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
    // The last character may go on in the next chunk.
    const start =
      [1, 2, 3].map((back) => bytes.length - back).find((at) => bytes[at] >= 0xc0) ?? bytes.length;
    held = Buffer.from(bytes.subarray(start));
    yield repair(bytes.subarray(0, start));
  }
  yield repair(held);
}

// A file's first bytes only ever refuse it, if it is not what the job declares. Nothing is read on a guess.

const ARCHIVES = {
  gzip: /^1f8b08/,
  bzip2: /^425a683[1-9](314159265359|177245385090)/,
  zip: /^504b0304/,
  zstd: /^28b52ffd/,
};
const ENCODINGS = {
  'UTF-8': /^efbbbf/,
  'UTF-16LE': /^fffe|^((?!00)..00){3}/,
  'UTF-16BE': /^feff|^(00(?!00)..){3}/,
};

/** Says what is wrong, if these first bytes are those of another format. */
type OtherFormat = (head: Buffer) => string | undefined;

function misdeclared(actual: string, { name }: Charset): DataxError {
  return new DataxError('SCHEMA', `the file is ${actual}, not ${name}. Set "encoding": "${actual}"`);
}

/** Tests a file's first bytes, and returns the name of the Unicode form that they show, if any. */
function checkSignature(firstChunk: Buffer, charset: Charset, otherFormat?: OtherFormat): string | undefined {
  const head = firstChunk.toString('hex', 0, 10);
  const shown = (kinds: Record<string, RegExp>): string | undefined =>
    Object.keys(kinds).find((kind) => kinds[kind].test(head));
  const problem = otherFormat?.(firstChunk);
  if (problem) throw new DataxError('SCHEMA', problem);
  const archive = shown(ARCHIVES);
  if (archive) {
    const advice = archive === 'zip' ? ', or "fileFormat": "xlsx" if it is a workbook' : '';
    throw new DataxError('SCHEMA', `the file is ${archive} data. Set "compress": "${archive}"${advice}`);
  }
  const encoding = shown(ENCODINGS);
  if (encoding && !encoding.replace('-', '').toLowerCase().startsWith(charset.id))
    throw misdeclared(encoding, charset);
  if (!encoding && charset.id === 'utf16') {
    const advice = 'Set "encoding" to UTF-16LE or UTF-16BE, if it is UTF-16 at all';
    throw new DataxError('SCHEMA', `the file has no byte-order mark. ${advice}`);
  }
  return encoding;
}
