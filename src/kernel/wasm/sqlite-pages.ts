// Rows as the pages of a SQLite table: a root, and then leaves and their overflow pages. The rowids count from 1.

import { BLOCK, byteAt, copy, putByte } from './bytes';
import { CELL, endOf, isNull, startOf } from './cells';
import { DECLINED, OUTPUT_FULL } from './codes';
import { digitsEnd, MINUS, readDigits, WORD_DIGITS } from './decimal-digits';
import { isPlainNumber } from './digits';
import { ordinaryDouble } from './number-limits';
import { readDouble } from './read-float';
import { COLUMN } from './room';
import {
  BLOB_CLASS,
  BLOB_TYPE,
  INT32_TYPE,
  INT64_TYPE,
  INTEGER_CLASS,
  INTERIOR_HEADER,
} from './sqlite-format';
import { INTERIOR_PAGE, LEAF_HEADER, LEAF_PAGE, localSize, NULL_TYPE, PAGE_NUMBER } from './sqlite-format';
import { REAL_TYPE, TEXT_CLASS, TEXT_MARK, TEXT_TYPE, UNCHECKED } from './sqlite-format';
import { ONLY_INTEGERS } from './sqlite-format';

// A column's second number is its storage class.

const POINTER: usize = 2;
// A varint of 32 bits.
const LONGEST_VARINT: usize = 5;
const SHORT_DIGITS: u32 = 13;

let pageSize: usize = 0;
let root: usize = 0;
let pageNumbers: usize = 0;
let nextPage: usize = 0;
let pagesEnd: usize = 0;

// The record in hand. Its header lacks its own size.
let headerEnd: usize = 0;
let bodyEnd: usize = 0;

/**
 * `numbers` has the number in its file of each page of the output, which is followed by a block to spare. Returns
 * where the pages end, `OUTPUT_FULL`, or `DECLINED` for an unchecked cell that is no ordinary number, and if there is
 * no room for a record's types or for the whole of it.
 */
export function encodeTablePages(
  bytes: usize,
  cells: usize,
  rowCount: usize,
  width: usize,
  output: usize,
  outputEnd: usize,
  columns: usize,
  columnCount: usize,
  numbers: usize,
  size: usize,
  header: usize,
  lastHeader: usize,
  record: usize,
  lastBody: usize,
): usize {
  pageSize = size;
  pageNumbers = numbers;
  nextPage = root = output;
  pagesEnd = outputEnd - BLOCK;
  const body = record + (columnCount + 1) * LONGEST_VARINT;
  if (header + columnCount * LONGEST_VARINT > lastHeader || body > lastBody) return DECLINED;
  if (!hasPages(2)) return OUTPUT_FULL;
  openPage(INTERIOR_PAGE);
  let leaf = openPage(LEAF_PAGE);
  const lastColumn = columns + columnCount * COLUMN;
  for (let rowid: usize = 1; rowid <= rowCount; rowid++, cells += width * CELL) {
    headerEnd = header;
    bodyEnd = body;
    for (let column = columns; column < lastColumn; column += COLUMN)
      if (!inline.always(addValue(cells + load<usize>(column) * CELL, bytes, load<i32>(column, 4), lastBody)))
        return DECLINED;
    const types = headerEnd - header;
    const headerSize = types + varintSize(types + varintSize(types + 1));
    const recordSize = headerSize + (bodyEnd - body);
    const local = recordSize <= size / 2 ? recordSize : usize(localSize(recordSize, size));
    const cellSize =
      varintSize(recordSize) + varintSize(rowid) + local + (local < recordSize ? PAGE_NUMBER : 0);

    if (!inline.always(hasRoom(leaf, LEAF_HEADER, cellSize))) {
      const keySize = varintSize(rowid - 1) + PAGE_NUMBER;
      if (!hasPages(1) || !hasRoom(root, INTERIOR_HEADER, keySize)) return OUTPUT_FULL;
      putVarint(rowid - 1, putPageNumber(leaf, addCell(root, INTERIOR_HEADER, keySize)));
      leaf = openPage(LEAF_PAGE);
    }
    const cell = inline.always(addCell(leaf, LEAF_HEADER, cellSize));
    const to = inline.always(putVarint(rowid, inline.always(putVarint(recordSize, cell))));
    if (local === recordSize) {
      // Cells fill a page from its end, so whole blocks run into the one before.
      const following = v128.load(cell + cellSize);
      copy(body, bodyEnd, copy(header, headerEnd, inline.always(putVarint(headerSize, to))));
      v128.store(cell + cellSize, following);
    } else {
      const start = body - headerSize;
      memory.copy(putVarint(headerSize, start), header, types);
      memory.copy(to, start, local);
      if (!overflow(start + local, to + local)) return OUTPUT_FULL;
    }
  }
  putPageNumber(leaf, root + LEAF_HEADER);
  // Only a leaf may be a root without cells.
  if (readShort(root + 3) === 0) memory.copy(root, leaf, size);
  return nextPage;
}

function addValue(cell: usize, bytes: usize, storageClass: i32, lastBody: usize): bool {
  if (isNull(cell)) {
    headerEnd = putByte(NULL_TYPE, headerEnd);
    return true;
  }
  let start = startOf(cell, bytes);
  const end = endOf(cell, bytes);
  if (bodyEnd + BLOCK > lastBody || end - start > lastBody - bodyEnd - BLOCK) return false;
  if (
    storageClass & (TEXT_CLASS | BLOB_CLASS) ||
    (storageClass === INTEGER_CLASS && byteAt(start) === TEXT_MARK && start < end)
  ) {
    start += usize(storageClass === INTEGER_CLASS);
    headerEnd = putVarint(
      (end - start) * 2 + (storageClass === BLOB_CLASS ? BLOB_TYPE : TEXT_TYPE),
      headerEnd,
    );
    bodyEnd = copy(start, end, bodyEnd);
    return true;
  }
  if (storageClass & INTEGER_CLASS && inline.always(addInteger(start, end))) return true;
  if (storageClass & ONLY_INTEGERS) return false;
  const isUnchecked = (storageClass & UNCHECKED) !== 0;
  const value = isUnchecked ? ordinaryDouble(start, end) : readDouble(start, end);
  if (isUnchecked && isNaN(value)) return false;
  // A long whole number may be another integer than its float is.
  const isWhole = storageClass === (INTEGER_CLASS | UNCHECKED) && floor(value) === value;
  if (isWhole && !isPlainNumber(start, end, SHORT_DIGITS, SHORT_DIGITS, SHORT_DIGITS)) return false;
  headerEnd = putByte(REAL_TYPE, headerEnd);
  store<u64>(bodyEnd, bswap(reinterpret<u64>(value)));
  bodyEnd += 8;
  return true;
}

/** False unless the cell is spelled as an integer that fits 64 bits. */
function addInteger(start: usize, end: usize): bool {
  const sign = usize(start < end && byteAt(start) === MINUS);
  const magnitude = inline.always(readDigits(0, start + sign, end));
  if (
    digitsEnd < end ||
    end - start - sign - 1 >= usize(WORD_DIGITS) ||
    magnitude > u64(i64.MAX_VALUE) + sign
  )
    return false;
  const value = sign ? -i64(magnitude) : i64(magnitude);
  const isShort = value === i64(i32(value));
  headerEnd = putByte(isShort ? INT32_TYPE : INT64_TYPE, headerEnd);
  store<i64>(bodyEnd, bswap(isShort ? value << 32 : value));
  bodyEnd += isShort ? 4 : 8;
  return true;
}

/** Puts the rest of the record into a chain of pages, whose first number goes to `link`. */
function overflow(rest: usize, link: usize): bool {
  for (; rest < bodyEnd; rest += pageSize - PAGE_NUMBER) {
    if (!hasPages(1)) return false;
    putPageNumber(nextPage, link);
    link = nextPage;
    nextPage += pageSize;
    store<u32>(link, 0);
    memory.copy(link + PAGE_NUMBER, rest, min(bodyEnd - rest, pageSize - PAGE_NUMBER));
  }
  return true;
}

function hasPages(count: usize): bool {
  return nextPage + count * pageSize <= pagesEnd;
}

// A page's header has its number of cells at 3, and where their content starts at 5.

function openPage(kind: i32): usize {
  const page = nextPage;
  nextPage += pageSize;
  store<u64>(page, kind);
  putShort(pageSize, page + 5);
  return page;
}

function hasRoom(page: usize, headerSize: usize, cellSize: usize): bool {
  return headerSize + (readShort(page + 3) + 1) * POINTER + max(cellSize, 4) <= readShort(page + 5);
}

/** Returns the place of a new cell. None takes less than four bytes. */
function addCell(page: usize, headerSize: usize, cellSize: usize): usize {
  const count = readShort(page + 3);
  const place = readShort(page + 5) - max(cellSize, 4);
  putShort(count + 1, page + 3);
  putShort(place, page + 5);
  putShort(place, page + headerSize + count * POINTER);
  return page + place;
}

function putPageNumber(page: usize, to: usize): usize {
  store<u32>(to, bswap(load<u32>(pageNumbers + ((page - root) / pageSize) * 4)));
  return to + PAGE_NUMBER;
}

function readShort(at: usize): usize {
  return (usize(load<u8>(at)) << 8) | load<u8>(at, 1);
}

function putShort(value: usize, to: usize): void {
  store<u8>(to, value >> 8);
  store<u8>(to, value, 1);
}

/** Its bits divided by seven, rounded up. */
function varintSize(value: usize): usize {
  return ((38 - clz(value | 1)) * 37) >> 8;
}

function putVarint(value: usize, to: usize): usize {
  for (let shift = (varintSize(value) - 1) * 7; shift > 0; shift -= 7)
    to = putByte(i32(value >> shift) | 0x80, to);
  return putByte(i32(value) & 0x7f, to);
}
