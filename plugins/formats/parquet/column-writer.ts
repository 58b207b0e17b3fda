import { crc32 } from 'node:zlib';
import type { Batch } from 'datax-ts/plugin';
import { GrowingBuffer, viewOf, type Compress } from 'datax-ts/files';
import type { StoredType } from './stored-types.js';
import { Encodings, PageTypes } from 'hyparquet/src/constants.js';
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { serializeTCompactProtocol } from 'hyparquet-writer/src/thrift.js';

const PAGE_BYTES = 1 << 18;
const PAGE_ROWS = 1 << 16;
const LOWER_T = 0x74;

// The page that is being put together, for whichever column.
const page = new GrowingBuffer();

/** One column of one row group, as it goes into the file. */
export interface Chunk {
  bytes: Buffer;
  uncompressedSize: number;
  nulls: number;
}

/** Makes one column's pages: optional values in the plain encoding. */
export class ColumnWriter {
  /** A byte for each row of the open page: 1 unless it is NULL. */
  private readonly present = new GrowingBuffer();
  private readonly values = new GrowingBuffer();
  private readonly pages = new GrowingBuffer();
  private nulls = 0;
  private uncompressedSize = 0;

  constructor(
    private readonly type: StoredType,
    private readonly compress: Compress,
  ) {}

  /** What the chunk holds so far, before compression. */
  get size(): number {
    return this.uncompressedSize + this.values.length + this.present.length;
  }

  add(batch: Batch, column: number): void {
    const { rowCount } = batch;
    const { present, values } = this;
    present.reserve(rowCount);
    const flags = present.bytes.subarray(present.length, (present.length += rowCount)).fill(1);
    const { fixed, element } = this.type;
    if (element.type === 'BYTE_ARRAY') addByteArrays(batch, column, values, flags);
    else addFixed(batch, column, fixed ?? BOOLEAN_AS_BYTE, values, flags);
    if (values.length >= PAGE_BYTES || present.length >= PAGE_ROWS) this.endPage();
  }

  /** Starts the next chunk. The bytes last until the next `add`. */
  endChunk(): Chunk {
    if (this.present.length > 0) this.endPage();
    const chunk = { bytes: this.pages.content, uncompressedSize: this.uncompressedSize, nulls: this.nulls };
    this.pages.length = this.uncompressedSize = this.nulls = 0;
    return chunk;
  }

  private endPage(): void {
    const { present, values } = this;
    const rows = present.length;
    const nulls = zerosIn(present.content);
    // The definition levels are one run: repeated if all are 1, and otherwise packed.
    const levels = new ByteWriter(8);
    levels.appendVarInt(nulls === 0 ? rows * 2 : Math.ceil(rows / 8) * 2 + 1);
    page.length = 4;
    page.append(levels.getBytes());
    appendBits(nulls === 0 ? Buffer.of(1) : present.content, page);
    page.view.setInt32(0, page.length - 4, true);
    if (this.type.element.type === 'BOOLEAN') appendBits(values.content, page);
    else page.append(values.content);

    const body = this.compress(page.content);
    const header = pageHeader(rows, page.length, body);
    this.pages.append(header);
    this.pages.append(body);
    this.uncompressedSize += header.length + page.length;
    this.nulls += nulls;
    present.length = values.length = 0;
  }
}

const BOOLEAN_AS_BYTE: Required<StoredType>['fixed'] = {
  width: 1,
  put: (bytes, start, _end, out, at) => out.setUint8(at, Number(bytes[start] === LOWER_T)),
};

function addFixed(
  batch: Batch,
  column: number,
  fixed: Required<StoredType>['fixed'],
  out: GrowingBuffer,
  present: Buffer,
): void {
  const { bytes, offsets, rowCount } = batch;
  const { width, put } = fixed;
  const stride = batch.schema.length * 2;
  out.reserve(rowCount * width);
  const { view } = out;
  let { length } = out;
  for (let row = 0, at = column * 2; row < rowCount; row++, at += stride) {
    if (offsets[at] < 0) present[row] = 0;
    else put(bytes, offsets[at], offsets[at + 1], view, (length += width) - width);
  }
  out.length = length;
}

function addByteArrays(batch: Batch, column: number, out: GrowingBuffer, present: Buffer): void {
  const { offsets, rowCount } = batch;
  const source = viewOf(batch.bytes);
  const stride = batch.schema.length * 2;
  for (let row = 0, at = column * 2; row < rowCount; row++, at += stride) {
    const start = offsets[at];
    const size = offsets[at + 1] - start;
    if (start < 0) {
      present[row] = 0;
      continue;
    }
    out.reserve(size + 4);
    out.view.setInt32(out.length, size, true);
    out.length += 4;
    out.copy(source, start, start + size);
  }
}

function zerosIn(flags: Buffer): number {
  if (!flags.includes(0)) return 0;
  let ones = 0;
  for (let i = 0; i < flags.length; i++) ones += flags[i];
  return flags.length - ones;
}

function appendBits(flags: Buffer, out: GrowingBuffer): void {
  const size = Math.ceil(flags.length / 8);
  out.reserve(size);
  const { bytes, length } = out;
  bytes.fill(0, length, length + size);
  for (let i = 0; i < flags.length; i++) bytes[length + (i >> 3)] |= flags[i] << (i & 7);
  out.length += size;
}

function pageHeader(rows: number, uncompressedSize: number, body: Uint8Array): Uint8Array {
  const header = new ByteWriter(64);
  const plain = Encodings.indexOf('PLAIN');
  const rle = Encodings.indexOf('RLE');
  serializeTCompactProtocol(header, {
    field_1: PageTypes.indexOf('DATA_PAGE'),
    field_2: uncompressedSize,
    field_3: body.length,
    field_4: crc32(body) | 0,
    field_5: { field_1: rows, field_2: plain, field_3: rle, field_4: rle },
  });
  return header.getBytes();
}
