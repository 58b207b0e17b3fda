// Making record batches, and holding them until they are sent.

import { CRC32C, crcOf, GrowingBuffer, TemporaryFile, viewOf } from 'datax-ts/files';
import { CODECS, packerOf, type Codec, type Transform } from '../compression.js';
import { AT, MAGIC, TRANSACTIONAL } from '../record-batches.js';

/** Larger batches gain no speed. */
const BATCH_BYTES = 1 << 20;
/** Beyond this, a transaction's batches wait in a file. */
const HELD_BYTES = 1 << 23;
/** A record has its size, attributes, time, offset, two lengths and a count of headers. */
const MOST_RECORD_HEAD = 24;

/** One record batch. */
export interface Sendable {
  partition: number;
  bytes: Buffer;
}

interface Held {
  partition: number;
  start: number;
  length: number;
  isInFile: boolean;
}

/** The batches for one topic that are sent together. */
export class Parcel {
  readonly buffer = new GrowingBuffer();
  private held: Held[] = [];
  private file?: TemporaryFile;

  get partitions(): number[] {
    return [...new Set(this.held.map(({ partition }) => partition))];
  }

  /** Takes what lies in `buffer` from `start` on as one batch. */
  add(partition: number, start: number): void {
    const { buffer, held } = this;
    held.push({ partition, start, length: buffer.length - start, isInFile: false });
    if (buffer.length < HELD_BYTES) return;
    this.file ??= new TemporaryFile('the messages of a transaction');
    const base = this.file.append(buffer.content);
    for (let index = held.length - 1; index >= 0 && !held[index].isInFile; index--) {
      held[index].start += base;
      held[index].isInFile = true;
    }
    buffer.length = 0;
  }

  /** The batches in their order, in groups that have no partition twice, as a request must. A group lasts until the next. */
  *groups(): Iterable<Sendable[]> {
    const group = new Map<number, Held>();
    const room = new GrowingBuffer();
    let size = 0;
    const take = (): Sendable[] => {
      const taken = [...group.values()];
      if (this.file) room.reserve(size);
      group.clear();
      size = 0;
      let used = 0;
      return taken.map(({ partition, start, length, isInFile }) => {
        const inFile = isInFile ? this.file?.read(start, length, room.bytes.subarray(used)) : undefined;
        used += length;
        return { partition, bytes: inFile ?? this.buffer.bytes.subarray(start, start + length) };
      });
    };
    for (const batch of this.held) {
      if (group.has(batch.partition) || size >= HELD_BYTES) yield take();
      group.set(batch.partition, batch);
      size += batch.length;
    }
    if (group.size > 0) yield take();
  }

  clear(): void {
    this.file?.close();
    this.file = undefined;
    this.held = [];
    this.buffer.length = 0;
  }
}

/** Some byte strings in one buffer, which runs on for a few bytes past them. Null is -1, -1. */
export interface Parts {
  view: DataView;
  spans: ArrayLike<number>;
  /** Where the first one's start lies in `spans`, and how far it is to the next one's. */
  first: number;
  stride: number;
}

export function partsOf(texts: (string | undefined)[]): Parts {
  const buffer = new GrowingBuffer();
  const spans = texts.flatMap((text) => {
    if (text === undefined) return [-1, -1];
    const start = buffer.length;
    buffer.append(Buffer.from(text));
    return [start, buffer.length];
  });
  return { view: buffer.view, spans, first: 0, stride: 2 };
}

export interface Records {
  keys?: Parts;
  values: Parts;
}

const varintBytes = (value: number): number => ((38 - Math.clz32((value << 1) | 1)) / 7) | 0;

/** Writes a number of -1 or more in zigzag form, and gives where it ends. */
function putVarint(bytes: Buffer, start: number, value: number): number {
  let at = start;
  let rest = value < 0 ? 1 : value << 1;
  for (; rest > 0x7f; rest >>>= 7) bytes[at++] = rest | 0x80;
  bytes[at] = rest;
  return at + 1;
}

function lengthOf(parts: Parts | undefined, index: number): number {
  if (!parts) return -1;
  const at = parts.first + index * parts.stride;
  return parts.spans[at] < 0 ? -1 : parts.spans[at + 1] - parts.spans[at];
}

const partBytes = (length: number): number => (length < 0 ? 1 : varintBytes(length) + length);

function putPart(buffer: GrowingBuffer, parts: Parts | undefined, index: number, length: number): void {
  buffer.length = putVarint(buffer.bytes, buffer.length, length);
  if (!parts || length <= 0) return;
  const start = parts.spans[parts.first + index * parts.stride];
  buffer.copy(parts.view, start, start + length);
}

export class BatchMaker {
  private readonly packed = new GrowingBuffer();

  /** `mostBytes` is the largest batch that the topic takes. */
  constructor(
    readonly mostBytes: number,
    private readonly compression?: { codec: Codec; pack: Transform },
  ) {}

  static async create(mostBytes: number, codec: Codec): Promise<BatchMaker> {
    return new BatchMaker(mostBytes, codec === 'none' ? undefined : { codec, pack: await packerOf(codec) });
  }

  /** Adds the records with these indexes, in their order. It gives those that are too large even alone, which are left out. */
  add(parcel: Parcel, partition: number, { keys, values }: Records, indexes: ArrayLike<number>): number[] {
    const { buffer } = parcel;
    const target = Math.min(this.mostBytes, BATCH_BYTES) - MOST_RECORD_HEAD;
    const tooLarge = [];
    for (let next = 0; next < indexes.length;) {
      const start = buffer.length;
      buffer.reserve(AT.records);
      buffer.length += AT.records;
      let count = 0;
      for (; next < indexes.length; next++, count++) {
        const index = indexes[next];
        const keyLength = lengthOf(keys, index);
        const valueLength = lengthOf(values, index);
        const size = 3 + varintBytes(count) + partBytes(keyLength) + partBytes(valueLength);
        if (count > 0 && buffer.length - start + size > target) break;
        buffer.reserve(size + MOST_RECORD_HEAD);
        const { bytes } = buffer;
        const at = putVarint(bytes, buffer.length, size);
        // The attributes, and the distance from the batch's time.
        bytes[at] = bytes[at + 1] = 0;
        buffer.length = putVarint(bytes, at + 2, count);
        putPart(buffer, keys, index, keyLength);
        putPart(buffer, values, index, valueLength);
        // It has no headers.
        bytes[buffer.length++] = 0;
      }
      this.seal(buffer, start, count);
      if (buffer.length - start <= this.mostBytes) parcel.add(partition, start);
      else {
        buffer.length = start;
        tooLarge.push(indexes[next - 1]);
      }
    }
    return tooLarge;
  }

  /** Compresses the records if that makes them smaller, and writes all of the header that `stamp` does not. */
  private seal(buffer: GrowingBuffer, start: number, count: number): void {
    const { packed, compression } = this;
    const plain = buffer.content.subarray(start + AT.records);
    packed.length = 0;
    compression?.pack(plain, packed);
    const codec = compression && packed.length < plain.length ? compression.codec : 'none';
    if (codec !== 'none') buffer.length = start + AT.records + packed.content.copy(plain);
    const batch = buffer.content.subarray(start).fill(0, 0, AT.records);
    const now = BigInt(Date.now());
    batch.writeInt32BE(batch.length - AT.leaderEpoch, AT.length);
    batch.writeInt32BE(-1, AT.leaderEpoch);
    batch[AT.magic] = MAGIC;
    batch.writeInt16BE(CODECS.indexOf(codec), AT.attributes);
    batch.writeInt32BE(count - 1, AT.lastOffsetDelta);
    batch.writeBigInt64BE(now, AT.firstTime);
    batch.writeBigInt64BE(now, AT.lastTime);
    batch.writeInt32BE(count, AT.count);
  }
}

export interface Stamp {
  producerId: number;
  epoch: number;
  sequence: number;
  isTransactional: boolean;
}

/** Puts the producer and the CRC into a batch, and gives the sequence number of the partition's next one. */
export function stamp(batch: Buffer, { producerId, epoch, sequence, isTransactional }: Stamp): number {
  if (isTransactional) batch[AT.attributes + 1] |= TRANSACTIONAL;
  batch.writeBigInt64BE(BigInt(producerId), AT.producerId);
  batch.writeInt16BE(epoch, AT.producerEpoch);
  batch.writeInt32BE(sequence, AT.sequence);
  batch.writeInt32BE(crcOf(CRC32C, viewOf(batch), AT.attributes, batch.length), AT.crc);
  return (sequence + batch.readInt32BE(AT.count)) % 2 ** 31;
}

/** The partition that Java's client gives a key, which it finds by MurmurHash2. */
export function partitionOf(view: DataView, start: number, end: number, partitions: number): number {
  const factor = 0x5bd1e995;
  let hash = 0x9747b28c ^ (end - start);
  let at = start;
  for (; at + 4 <= end; at += 4) {
    const word = Math.imul(view.getInt32(at, true), factor);
    hash = Math.imul(hash, factor) ^ Math.imul(word ^ (word >>> 24), factor);
  }
  for (let place = at; place < end; place++) hash ^= view.getUint8(place) << (8 * (place - at));
  if (at < end) hash = Math.imul(hash, factor);
  hash = Math.imul(hash ^ (hash >>> 13), factor);
  return ((hash ^ (hash >>> 15)) & 0x7fffffff) % partitions;
}
