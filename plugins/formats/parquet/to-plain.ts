// The rarer encodings are turned into the plain one, a page at a time.

import type { DataReader } from 'hyparquet';
import { deltaBinaryUnpack } from 'hyparquet/src/delta.js';
import { readVarInt } from 'hyparquet/src/thrift.js';
import { viewOf } from 'datax-ts/files';
import { PageBytes } from './page-bytes.js';
import type { Page } from './page-reader.js';

/** Throws if this many bytes are too many. */
type Claim = (bytes: number) => void;

const DAMAGED = 'the values of a page are damaged';

/** `width` is that of a plain value, or 0 for byte arrays. */
export function toPlain(page: Page, width: number, claim: Claim): PageBytes {
  const { encoding, values } = page;
  if (encoding === 'PLAIN' || values.left === 0) return values;
  return new PageBytes().start(decode(page, values.take(), width, claim));
}

function decode({ encoding, count }: Page, values: Buffer, width: number, claim: Claim): Buffer {
  const reader = { view: viewOf(values), offset: 0 };
  const lengths = (): Int32Array => new Int32Array(deltas(reader, 4, count, claim));
  if (encoding === 'BYTE_STREAM_SPLIT' && width > 0) return interleave(values, width);
  if (encoding === 'DELTA_BINARY_PACKED' && (width === 4 || width === 8))
    return Buffer.from(deltas(reader, width, count, claim));
  if (encoding !== 'DELTA_BYTE_ARRAY' && encoding !== 'DELTA_LENGTH_BYTE_ARRAY')
    throw new Error(`the encoding ${encoding ?? 'of a page'} is not supported`);
  const prefixes = encoding === 'DELTA_BYTE_ARRAY' ? lengths() : undefined;
  const suffixes = lengths();
  return joinByteArrays(prefixes, suffixes, values.subarray(reader.offset), width, claim);
}

function interleave(streams: Buffer, width: number): Buffer {
  const count = streams.length / width;
  if (!Number.isInteger(count)) throw new Error(DAMAGED);
  const plain = Buffer.allocUnsafe(streams.length);
  for (let byte = 0; byte < width; byte++)
    for (let i = 0; i < count; i++) plain[i * width + byte] = streams[byte * count + i];
  return plain;
}

function deltas(reader: DataReader, width: 4 | 8, mostValues: number, claim: Claim): ArrayBuffer {
  // hyparquet trusts the header.
  const header = { ...reader };
  const blockSize = readVarInt(header);
  const miniblocks = readVarInt(header);
  const count = readVarInt(header);
  const isSound = miniblocks > 0 && miniblocks <= reader.view.byteLength + 256 && blockSize > 0;
  if (!isSound || (blockSize / miniblocks) % 8 !== 0 || count < 0 || count > mostValues)
    throw new Error(DAMAGED);
  claim(count * width);
  const numbers = width === 4 ? new Int32Array(count) : new BigInt64Array(count);
  deltaBinaryUnpack(reader, count, numbers);
  return numbers.buffer;
}

/** Each value is a prefix of the one before, and a suffix from `bytes`. */
function joinByteArrays(
  prefixes: Int32Array | undefined,
  suffixes: Int32Array,
  bytes: Buffer,
  width: number,
  claim: Claim,
): Buffer {
  const lengthBytes = width === 0 ? 4 : 0;
  let size = 0;
  let stored = 0;
  let length = 0;
  for (let i = 0; i < suffixes.length; i++) {
    const prefix = prefixes ? prefixes[i] : 0;
    if (!(prefix >= 0 && prefix <= length && suffixes[i] >= 0)) throw new Error(DAMAGED);
    length = prefix + suffixes[i];
    stored += suffixes[i];
    size += lengthBytes + length;
    if (stored > bytes.length || (width > 0 && length !== width)) throw new Error(DAMAGED);
  }
  claim(size);
  const plain = Buffer.allocUnsafe(size);
  for (let i = 0, from = 0, to = 0, previous = 0; i < suffixes.length; i++) {
    const prefix = prefixes ? prefixes[i] : 0;
    if (width === 0) to = plain.writeUInt32LE(prefix + suffixes[i], to);
    for (let k = 0; k < prefix; k++) plain[to + k] = plain[previous + k];
    previous = to;
    to += prefix;
    for (const end = from + suffixes[i]; from < end;) plain[to++] = bytes[from++];
  }
  return plain;
}
