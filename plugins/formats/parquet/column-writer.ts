import { crc32 } from 'node:zlib';
import { appendBits, GrowingBuffer, type PlainColumn, ValueDictionary, type Compress } from 'datax-ts/files';
import type { PageStore } from './page-store.js';
import { Encodings, PageTypes } from 'hyparquet/src/constants.js';
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { serializeTCompactProtocol } from 'hyparquet-writer/src/thrift.js';

const PAGE_BYTES = 1 << 18;
const PAGE_ROWS = 1 << 16;
const [PLAIN, INDEXED, RLE] = (['PLAIN', 'PLAIN_DICTIONARY', 'RLE'] as const).map((name) =>
  Encodings.indexOf(name),
);

// The page that is being put together, for whichever column.
const page = new GrowingBuffer();

/** One column of one row group, as it goes into the file. */
export interface Chunk {
  pages: Buffer[];
  /** Its first page is a dictionary. */
  hasDictionary: boolean;
  uncompressedSize: number;
  nulls: number;
}

const newChunk = (): Chunk => ({ pages: [], hasDictionary: false, uncompressedSize: 0, nulls: 0 });

/** Makes one column's pages of optional values. They have a dictionary until that would grow too large, and then are plain. */
export class ColumnWriter {
  private readonly dictionary = new ValueDictionary();
  private chunk = newChunk();
  private isPlain = false;
  private endedSize = 0;

  constructor(
    /** The rows of the open page. */
    readonly open: PlainColumn,
    private readonly compress: Compress,
    private readonly store: PageStore,
  ) {}

  /** What the chunk's values so far take when they are plain. */
  get size(): number {
    return this.endedSize + this.open.values.length + this.open.present.length / 8;
  }

  endPageIfFull(): void {
    const { values, present } = this.open;
    if (values.length >= PAGE_BYTES || present.length >= PAGE_ROWS) this.endPage();
  }

  /** Starts the next chunk. One that `isSmall` and has a single page gets no dictionary, so that it can be merged. */
  endChunk(isSmall: boolean): Chunk {
    const { chunk, dictionary } = this;
    if (isSmall && chunk.pages.length === 0) this.isPlain = true;
    if (this.open.present.length > 0) this.endPage();
    if (dictionary.count > 0) {
      const fields = { field_7: { field_1: dictionary.count, field_2: INDEXED } };
      chunk.pages.unshift(this.pack('DICTIONARY_PAGE', dictionary.entries.content, fields));
      chunk.hasDictionary = true;
    }
    dictionary.clear();
    this.chunk = newChunk();
    this.isPlain = false;
    this.endedSize = 0;
    return chunk;
  }

  private endPage(): void {
    const { open, dictionary } = this;
    const { present, values, nulls } = open;
    const isBool = open.type.form === 'bool';
    page.length = 4;
    if (nulls === 0 || nulls === present.length) appendRepeated(present.bytes[0], present.length);
    else appendPacked(present.content, 1);
    page.view.setInt32(0, page.length - 4, true);

    const triesDictionary = !this.isPlain && !isBool && values.length > 0;
    const indexes = triesDictionary ? dictionary.indexesOf(open) : undefined;
    if (triesDictionary && !indexes) this.isPlain = true;
    if (indexes) {
      const width = Math.max(1, 32 - Math.clz32(dictionary.count - 1));
      page.append(Buffer.of(width));
      appendPacked(indexes, width);
    } else if (isBool) appendBits(values.content, 1, page);
    else page.append(values.content);

    const field_5 = {
      field_1: present.length,
      field_2: indexes ? INDEXED : PLAIN,
      field_3: RLE,
      field_4: RLE,
    };
    this.chunk.pages.push(this.pack('DATA_PAGE', page.content, { field_5 }));
    this.chunk.nulls += nulls;
    this.endedSize = this.size;
    open.clear();
  }

  private pack(type: (typeof PageTypes)[number], content: Buffer, fields: object): Buffer {
    const body = this.compress(content);
    const header = new ByteWriter(64);
    serializeTCompactProtocol(header, {
      field_1: PageTypes.indexOf(type),
      field_2: content.length,
      field_3: body.length,
      field_4: crc32(body) | 0,
      ...fields,
    });
    this.chunk.uncompressedSize += header.offset + content.length;
    return this.store.keep(header.getBytes(), body);
  }
}

function appendRepeated(level: number, count: number): void {
  appendRunHeader(count * 2);
  page.append(Buffer.of(level));
}

function appendPacked(numbers: Uint8Array | Uint16Array, width: number): void {
  appendRunHeader(Math.ceil(numbers.length / 8) * 2 + 1);
  appendBits(numbers, width, page);
}

function appendRunHeader(value: number): void {
  const header = new ByteWriter(8);
  header.appendVarInt(value);
  page.append(header.getBytes());
}
