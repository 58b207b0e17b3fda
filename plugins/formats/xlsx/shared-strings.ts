// The table of texts that a workbook's cells refer to by number. It may be far larger than memory.

import type { Chunks } from 'datax-ts/plugin';
import { GrowingBuffer, PlainSheetXml, TemporaryFile, viewOf } from 'datax-ts/files';
import { idOf, XmlScanner } from './xml-scanner.js';

const ITEM = idOf('si');
const PAGE_BYTES = 4096;
const HELD_TEXT_BYTES = 1 << 24;
const HELD_INDEX_BYTES = 1 << 21;
const OFFSET_BYTES = 8;

/** Bytes that are appended and then read at any place. Pages that do not fit in memory come from a temporary file. */
class PagedBytes {
  length = 0;
  /** A page lies at its offset, modulo this size. The few bytes after that let it be copied by words. */
  private readonly held: Buffer;
  private readonly view: DataView;
  /** The page in each place, once there is a file. */
  private pages?: Int32Array;
  private readonly file = new TemporaryFile("a workbook's shared strings");

  constructor(private readonly heldBytes: number) {
    this.held = Buffer.allocUnsafeSlow(heldBytes + OFFSET_BYTES);
    this.view = viewOf(this.held);
  }

  append(bytes: Buffer): void {
    if (!this.pages && this.length + bytes.length > this.heldBytes) {
      this.file.append(this.held.subarray(0, this.length));
      this.pages = new Int32Array(this.heldBytes / PAGE_BYTES).fill(-1);
    }
    if (this.pages) this.file.append(bytes);
    else bytes.copy(this.held, this.length);
    this.length += bytes.length;
  }

  offsetAt(at: number): number {
    return this.view.getFloat64(this.placeOf(at), true);
  }

  copyTo(target: GrowingBuffer, start: number, end: number): void {
    target.reserve(end - start);
    while (start < end) {
      const place = this.placeOf(start);
      const count = Math.min(end - start, PAGE_BYTES - (place % PAGE_BYTES));
      target.copy(this.view, place, place + count);
      start += count;
    }
  }

  close(): void {
    this.file.close();
  }

  private placeOf(at: number): number {
    const { pages } = this;
    if (!pages) return at | 0;
    const page = (at / PAGE_BYTES) | 0;
    const slot = page % pages.length;
    if (pages[slot] !== page) {
      this.file.read(page * PAGE_BYTES, PAGE_BYTES, this.held.subarray(slot * PAGE_BYTES));
      pages[slot] = page;
    }
    return slot * PAGE_BYTES + ((at - page * PAGE_BYTES) | 0);
  }
}

export class SharedStrings {
  count = 0;
  private readonly texts = new PagedBytes(HELD_TEXT_BYTES);
  /** Where each text ends. */
  private readonly ends = new PagedBytes(HELD_INDEX_BYTES);

  async load(chunks: Chunks, maxRecordBytes: number): Promise<void> {
    const xml = new XmlScanner(maxRecordBytes);
    const ends = new GrowingBuffer();
    const plain = new PlainSheetXml(xml);
    for await (const filled of xml.fill(chunks, xml)) this.take(filled, plain, ends);
  }

  copyTo(target: GrowingBuffer, index: number): void {
    this.texts.copyTo(target, this.startOf(index), this.startOf(index + 1));
  }

  sizeOf(index: number): number {
    return this.startOf(index + 1) - this.startOf(index);
  }

  close(): void {
    this.texts.close();
    this.ends.close();
  }

  private startOf(index: number): number {
    return index === 0 ? 0 : this.ends.offsetAt((index - 1) * OFFSET_BYTES);
  }

  private take(xml: XmlScanner, plain: PlainSheetXml, ends: GrowingBuffer): void {
    const { text } = xml;
    let whole = 0;
    while (xml.next()) {
      if (xml.id !== ITEM) xml.gatherRuns();
      else if (xml.closes) {
        xml.endString(whole);
        this.addEnd(ends, text.length);
        const count = plain.scanStrings();
        for (let token = 0; token < count; token++)
          this.addEnd(ends, text.length + plain.tokens[token * 4 + 3]);
        if (count > 0) text.append(plain.text.content);
        whole = text.length;
      }
    }
    this.texts.append(text.bytes.subarray(0, whole));
    this.ends.append(ends.content);
    xml.dropText(whole);
    ends.length = 0;
  }

  /** `end` counts from the texts that are stored so far. */
  private addEnd(ends: GrowingBuffer, end: number): void {
    ends.reserve(OFFSET_BYTES);
    ends.view.setFloat64(ends.length, this.texts.length + end, true);
    ends.length += OFFSET_BYTES;
    this.count++;
  }
}

interface Table {
  key: string;
  strings: SharedStrings;
  loading: Promise<void>;
  users: number;
}

/** Keeps the table that was used last, since a job opens each workbook several times. */
export class LatestStrings {
  private latest?: Table;

  /** The caller must `release` the table, which `key` tells from any other. */
  async take(
    key: string,
    load: (strings: SharedStrings) => Promise<void>,
  ): Promise<{ strings: SharedStrings; release: () => void }> {
    if (this.latest?.key !== key) {
      this.forget();
      const strings = new SharedStrings();
      this.latest = { key, strings, loading: load(strings), users: 1 };
    }
    const table = this.latest;
    table.users++;
    try {
      await table.loading;
    } catch (error) {
      if (this.latest === table) this.forget();
      release(table);
      throw error;
    }
    return { strings: table.strings, release: () => release(table) };
  }

  forget(): void {
    if (this.latest) release(this.latest);
    this.latest = undefined;
  }
}

function release(table: Table): void {
  if (--table.users === 0) table.strings.close();
}
