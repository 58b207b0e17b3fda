// Reading Kafka's record batches, in the format that it has had since version 0.11.

import { DataxError, messageOf } from 'datax-ts/plugin';
import { CRC32C, crcOf, GrowingBuffer, viewOf } from 'datax-ts/files';
import { malformed } from './client/codec.js';
import { CODECS, unpackerOf, type Transform } from './compression.js';

/** Where the fields of a batch's header lie. */
export const AT = {
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  firstTime: 27,
  lastTime: 35,
  producerId: 43,
  producerEpoch: 51,
  sequence: 53,
  count: 57,
  records: 61,
};
export const MAGIC = 2;
export const TRANSACTIONAL = 0x10;
const CODEC_BITS = 0x07;
const HAS_APPEND_TIME = 0x08;
const CONTROL = 0x20;

export interface RecordBatch {
  firstOffset: number;
  /** The offset after its last record, even if compaction has removed that. */
  nextOffset: number;
  leaderEpoch: number;
  producerId: number;
  isTransactional: boolean;
  /** It ends a transaction, and has no messages. */
  isControl: boolean;
  bytes: Buffer;
}

function int64At(bytes: Buffer, at: number): number {
  return bytes.readInt32BE(at) * 2 ** 32 + bytes.readUInt32BE(at + 4);
}

/** The whole batches of a fetch, with their CRCs checked. A fetch may end in the middle of one. `label` names the partition. */
export function batchesIn(records: Buffer, label: string): RecordBatch[] {
  const view = viewOf(records);
  const batches: RecordBatch[] = [];
  for (let at = 0, end; at + AT.crc <= records.length; at = end) {
    const firstOffset = int64At(records, at);
    const place = (): string => `${label} at offset ${firstOffset}`;
    end = at + AT.leaderEpoch + view.getUint32(at + AT.length);
    if (end > records.length) break;
    if (records[at + AT.magic] !== MAGIC)
      throw new DataxError(
        'IO',
        `${place()} is damaged, or has the format of Kafka 0.10 or earlier, which is not read`,
      );
    if (end - at < AT.records || view.getInt32(at + AT.crc) !== crcOf(CRC32C, view, at + AT.attributes, end))
      throw new DataxError('IO', `${place()} is damaged: its batch has a wrong checksum`);
    const attributes = view.getInt16(at + AT.attributes);
    const nextOffset = firstOffset + view.getInt32(at + AT.lastOffsetDelta) + 1;
    if (
      !Number.isSafeInteger(nextOffset) ||
      nextOffset <= firstOffset ||
      firstOffset < (batches.at(-1)?.nextOffset ?? 0)
    )
      throw malformed(`offsets out of order in ${place()}`);
    batches.push({
      firstOffset,
      nextOffset,
      leaderEpoch: view.getInt32(at + AT.leaderEpoch),
      producerId: int64At(records, at + AT.producerId),
      isTransactional: (attributes & TRANSACTIONAL) !== 0,
      isControl: (attributes & CONTROL) !== 0,
      bytes: records.subarray(at, end),
    });
  }
  return batches;
}

/** What a control batch does to its producer's transaction. Compaction may have emptied it. */
export async function verdictOf(batch: RecordBatch): Promise<'abort' | 'commit' | undefined> {
  const marker = new Messages();
  await marker.add(batch, 'a transaction marker');
  const key = marker.count > 0 ? marker.key(0) : null;
  // The key is a version and a type, of two bytes each.
  return (['abort', 'commit'] as const).find((_, type) => key?.length === 4 && key.readInt16BE(2) === type);
}

const unpackers: (Transform | undefined)[] = [];

/** The messages of some batches, as one buffer and lists of numbers. It is filled again and again. */
export class Messages {
  readonly text = new GrowingBuffer();
  count = 0;
  readonly offsets: number[] = [];
  /** In milliseconds since 1970, and negative if a message has none. */
  readonly times: number[] = [];
  /** For each message the start and end in `text` of its key, and then of its value. Null is -1, -1. */
  readonly spans: number[] = [];
  /** Where `varint` reads. */
  private at = 0;

  clear(): void {
    this.count = this.text.length = 0;
  }

  key(message: number): Buffer | null {
    return this.part(message * 4);
  }

  value(message: number): Buffer | null {
    return this.part(message * 4 + 2);
  }

  /** Adds the batch's messages whose offsets lie from `from` up to `to`, with or without its tombstones. */
  async add(
    batch: RecordBatch,
    label: string,
    from = 0,
    to = Infinity,
    skipsTombstones = false,
  ): Promise<void> {
    const codec = batch.bytes.readInt16BE(AT.attributes) & CODEC_BITS;
    try {
      if (codec >= CODECS.length) throw new Error(`its codec ${codec} is not known`);
      const unpack = (unpackers[codec] ??= await unpackerOf(CODECS[codec]));
      this.at = this.text.length;
      // A batch that compaction has emptied keeps its codec's number, and no data.
      if (batch.bytes.length > AT.records) unpack(batch.bytes.subarray(AT.records), this.text);
      this.scan(batch, from, to, skipsTombstones);
    } catch (error) {
      if (error instanceof DataxError) throw error;
      throw new DataxError(
        'IO',
        `${label} has a batch at offset ${batch.firstOffset} that cannot be read: ${messageOf(error)}`,
      );
    }
  }

  private scan(
    { bytes, firstOffset, nextOffset }: RecordBatch,
    from: number,
    to: number,
    skipsTombstones: boolean,
  ): void {
    const { offsets, times, spans, text } = this;
    const hasAppendTime = (bytes.readInt16BE(AT.attributes) & HAS_APPEND_TIME) !== 0;
    const baseTime = int64At(bytes, hasAppendTime ? AT.lastTime : AT.firstTime);
    let last = firstOffset - 1;
    for (let left = bytes.readInt32BE(AT.count); left > 0; left--) {
      const size = this.varint();
      const end = this.at + size;
      // A record's attributes are not in use.
      this.at++;
      const timeDelta = this.varint();
      const offset = firstOffset + this.varint();
      const { count } = this;
      offsets[count] = offset;
      times[count] = hasAppendTime ? baseTime : baseTime + timeDelta;
      this.readPart(count * 4);
      this.readPart(count * 4 + 2);
      if (this.at >= end || end > text.length || offset <= last || offset >= nextOffset)
        throw new Error('a record does not fit into it');
      last = offset;
      this.at = end;
      if (offset >= from && offset < to && !(skipsTombstones && spans[count * 4 + 2] < 0)) this.count++;
    }
    if (this.at !== text.length) throw new Error('it has more than the records that it states');
  }

  private readPart(span: number): void {
    const length = this.varint();
    this.spans[span] = length < 0 ? -1 : this.at;
    this.spans[span + 1] = length < 0 ? -1 : (this.at += length);
  }

  /** A signed number, in zigzag form. */
  private varint(): number {
    const { bytes } = this.text;
    let byte = bytes[this.at++];
    let value = byte & 0x7f;
    for (let shift = 7; byte > 0x7f && shift < 28; shift += 7)
      value |= ((byte = bytes[this.at++]) & 0x7f) << shift;
    if (!(byte > 0x7f)) return (value >>> 1) ^ -(value & 1);
    let half = value >>> 1;
    for (let unit = 2 ** 27; byte > 0x7f; unit *= 128) half += ((byte = bytes[this.at++]) & 0x7f) * unit;
    if (!Number.isFinite(half)) throw new Error('a number does not end');
    return value & 1 ? -half - 1 : half;
  }

  private part(span: number): Buffer | null {
    const { spans } = this;
    return spans[span] < 0 ? null : this.text.bytes.subarray(spans[span], spans[span + 1]);
  }
}
