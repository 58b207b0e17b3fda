// Walks a table's b-tree. SQLite gives the pages, so they are those of the connection's transaction, with any in the WAL.

import { sqliteFormat, type LeafCells } from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import type { TableScan } from './table-scan.js';

const { INTERIOR_HEADER, INTERIOR_PAGE, LEAF_HEADER, LEAF_PAGE, localSize, PAGE_NUMBER } = sqliteFormat;

const PAGES = `SELECT CAST(group_concat(data, '') AS BLOB) FROM json_each(?) CROSS JOIN sqlite_dbpage ON pgno = value`;
const RUN_BYTES = 1 << 19;
const RUN_CELLS = 1 << 17;
// SQLite gives longer records faster than their pages can be fetched one by one.
const LONGEST_RECORD = 1 << 16;
const DEEPEST = 20;
/** Where the file's header says how many bytes of each page are unused. */
const RESERVED_AT = 20;
const POINTER = 2;

/** The rest of the table is left to SQLite, which also names any damage. */
export class Declined extends Error {}

export class TablePages {
  private readonly pageSize: number;
  private readonly usable: number;
  private readonly spans: Int32Array;

  constructor(
    private readonly connection: Connection,
    private readonly scan: TableScan,
  ) {
    const [first] = connection.values(PAGES, '[1]') as Buffer[];
    this.pageSize = first.length;
    this.usable = first.length - first[RESERVED_AT];
    this.spans = new Int32Array(Math.ceil(RUN_CELLS / scan.fields.length) * 2);
  }

  /** The table's cells in order. Each run lasts until the next. */
  *cells(numbers = [this.scan.root], depth = 0): Iterable<LeafCells> {
    const { pageSize } = this;
    if (depth > DEEPEST) throw new Declined();
    for (let first = 0; first < numbers.length; first += RUN_BYTES / pageSize) {
      const pages = this.fetch(numbers.slice(first, first + RUN_BYTES / pageSize));
      // Only the root may be empty.
      for (let page = 0; depth > 0 && page < pages.length; page += pageSize)
        if (pages.readUInt16BE(page + 3) === 0) throw new Declined();
      if (pages[0] === LEAF_PAGE) yield* this.cellsOfLeaves(pages);
      else
        for (let page = 0; page < pages.length; page += pageSize)
          yield* this.cells(this.childrenOf(pages.subarray(page, page + this.usable)), depth + 1);
    }
  }

  private fetch(numbers: number[]): Buffer {
    const [pages] = this.connection.values(PAGES, JSON.stringify(numbers)) as (Buffer | null)[];
    if (pages?.length !== numbers.length * this.pageSize) throw new Declined();
    return pages;
  }

  /** Those that may hold the scan's rowids. A child has the rowids up to its key. */
  private childrenOf(page: Buffer): number[] {
    const { low, high } = this.scan;
    const pointersEnd = INTERIOR_HEADER + page.readUInt16BE(3) * POINTER;
    if (page[0] !== INTERIOR_PAGE || pointersEnd > page.length) throw new Declined();
    const children: number[] = [];
    for (let pointer = INTERIOR_HEADER; pointer < pointersEnd; pointer += POINTER) {
      const cell = page.readUInt16BE(pointer);
      if (cell < pointersEnd || cell + PAGE_NUMBER >= page.length) throw new Declined();
      const key = BigInt.asIntN(64, readVarint(page, cell + PAGE_NUMBER).value);
      if (key >= low) children.push(page.readUInt32BE(cell));
      if (key >= high) return children;
    }
    return [...children, page.readUInt32BE(LEAF_HEADER)];
  }

  /** A cell that overflows its page is put together behind the pages. */
  private *cellsOfLeaves(pages: Buffer): Iterable<LeafCells> {
    const { pageSize, usable, spans } = this;
    let parts = [pages];
    let size = pages.length;
    let count = 0;
    const run = (): LeafCells => ({
      bytes: parts.length > 1 ? Buffer.concat(parts) : pages,
      spans: spans.subarray(0, count),
    });
    for (let page = 0; page < pages.length; page += pageSize) {
      const end = page + usable;
      const pointersEnd = page + LEAF_HEADER + pages.readUInt16BE(page + 3) * POINTER;
      if (pages[page] !== LEAF_PAGE || pointersEnd > end) throw new Declined();
      for (let pointer = page + LEAF_HEADER; pointer < pointersEnd; pointer += POINTER) {
        const cell = page + ((pages[pointer] << 8) | pages[pointer + 1]);
        if (cell < pointersEnd || cell >= end) throw new Declined();
        // Most records state their size in one or two bytes, which shows them to be far below a page.
        const isShort =
          pages[cell] < 0x80 || (pages[cell + 1] < 0x80 && ((pages[cell] & 0x7f) + 2) << 7 < usable);
        const whole = isShort ? undefined : this.withOverflow(pages.subarray(cell, end));
        spans[count++] = whole ? size : cell;
        spans[count++] = whole ? (size += whole.length) : end;
        if (whole) parts.push(whole);
        if (count < spans.length && size < pages.length + RUN_BYTES) continue;
        yield run();
        parts = [pages];
        size = pages.length;
        count = 0;
      }
    }
    if (count > 0) yield run();
  }

  /** The whole of a cell, or nothing if all of it lies in its leaf. */
  private withOverflow(cell: Buffer): Buffer | undefined {
    const { value, end } = readVarint(cell, 0);
    const size = Number(value);
    const local = localSize(size, this.usable);
    if (local === size) return undefined;
    const link = readVarint(cell, end).end + local;
    if (size > LONGEST_RECORD || link + PAGE_NUMBER > cell.length) throw new Declined();
    const parts = [cell.subarray(0, link)];
    let next = cell.readUInt32BE(link);
    for (let missing = size - local; missing > 0; missing -= this.usable - PAGE_NUMBER) {
      const page = this.fetch([next]);
      parts.push(page.subarray(PAGE_NUMBER, Math.min(this.usable, PAGE_NUMBER + missing)));
      next = page.readUInt32BE(0);
    }
    return Buffer.concat(parts);
  }
}

function readVarint(bytes: Buffer, start: number): { value: bigint; end: number } {
  let value = 0n;
  for (let at = start; at < bytes.length; at++) {
    if (at === start + 8) return { value: (value << 8n) | BigInt(bytes[at]), end: at + 1 };
    value = (value << 7n) | BigInt(bytes[at] & 0x7f);
    if (bytes[at] < 0x80) return { value, end: at + 1 };
  }
  throw new Declined();
}
