import { BatchBuilder, DataxError, type Batch, type Schema } from 'datax-ts/plugin';

const NULL_CELL = 0xfb;
const TWO_BYTE_LENGTH = 0xfc;
const THREE_BYTE_LENGTH = 0xfd;

/** Turns row packets into batches. */
export abstract class RowDecoder {
  protected builder: BatchBuilder;

  constructor(protected readonly schema: Schema) {
    this.builder = new BatchBuilder(schema);
  }

  get rowCount(): number {
    return this.builder.rowCount;
  }

  get full(): boolean {
    return this.builder.full;
  }

  abstract add(bytes: Buffer, start: number, end: number): void;

  /** The rows so far. */
  take(): Batch {
    const batch = this.builder.finish();
    this.builder = new BatchBuilder(this.schema);
    return batch;
  }
}

/** How many bytes follow the first byte of a length. */
export function extraLengthBytes(first: number): number {
  return first < NULL_CELL ? 0 : first === TWO_BYTE_LENGTH ? 2 : first === THREE_BYTE_LENGTH ? 3 : 8;
}

export function readLongLength(bytes: Buffer, at: number, size: number, end: number): number {
  if (at + size > end) malformed();
  return size === 8 ? Number(bytes.readBigUInt64LE(at)) : bytes.readUIntLE(at, size);
}

export function malformed(): never {
  throw new DataxError('CONNECTION_LOST', 'the server sent a row that does not match its columns');
}

/**
 * The text protocol sends each cell as a length and its text. So whole stretches of the socket's chunks are
 * copied as they are, lengths and packet headers included, and cells only point into them.
 */
export class TextRowDecoder extends RowDecoder {
  private chunk?: Buffer;
  private stretchStart = 0;
  private stretchEnd = 0;

  add(bytes: Buffer, start: number, end: number): void {
    if (bytes !== this.chunk) {
      this.copyStretch();
      this.chunk = bytes;
      this.stretchStart = start;
    }
    const { builder } = this;
    const shift = builder.byteLength - this.stretchStart;
    let at = start;
    for (let left = this.schema.length; left > 0; left--) {
      let length = bytes[at++];
      if (length === NULL_CELL) {
        builder.addSpan(-1, -1);
        continue;
      }
      if (length > NULL_CELL) {
        const size = extraLengthBytes(length);
        length = readLongLength(bytes, at, size, end);
        at += size;
      }
      builder.addSpan(at + shift, at + shift + length);
      at += length;
    }
    if (at !== end) malformed();
    builder.endRow();
    this.stretchEnd = end;
  }

  override take(): Batch {
    this.copyStretch();
    return super.take();
  }

  private copyStretch(): void {
    if (this.chunk) this.builder.append(this.chunk, this.stretchStart, this.stretchEnd);
    this.chunk = undefined;
  }
}
