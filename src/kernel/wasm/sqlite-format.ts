// Facts of SQLite's file format, and the codes of the loops that know it. This file is compiled into the kernel and its callers.

/** The first byte of a page of a table, and the size of its header. */
export const INTERIOR_PAGE = 5;
export const LEAF_PAGE = 13;
export const INTERIOR_HEADER = 12;
export const LEAF_HEADER = 8;
/** The size of a page's number, with which an overflow page starts. */
export const PAGE_NUMBER = 4;

/** The types in a record's header. Those from 1 to 6 are integers, and blobs and texts add twice their length. */
export const NULL_TYPE = 0;
export const INT32_TYPE = 4;
export const INT64_TYPE = 6;
export const REAL_TYPE = 7;
export const ZERO_TYPE = 8;
export const ONE_TYPE = 9;
export const BLOB_TYPE = 12;
export const TEXT_TYPE = 13;

/** The storage classes, as bits. A column that is written has one, and `INTEGER_CLASS` there takes any number. */
export const INTEGER_CLASS = 1;
export const REAL_CLASS = 2;
export const TEXT_CLASS = 4;
export const BLOB_CLASS = 8;
/** Added to the class of a column of numbers whose cells no rule has seen. */
export const UNCHECKED = 16;
/** Added to that if only integers will do. */
export const ONLY_INTEGERS = 32;
/** In a column of numbers, the first byte of a cell that is to be stored as text. */
export const TEXT_MARK = 0;

/** Bits that describe a column that is read. */
export const HAS_REAL_AFFINITY = 1;
export const IS_SKIPPED = 2;
export const SPELLS_OUT = 4;
/** Beside the classes that were found: some floats have yet to be spelled out. The mark follows each of their cells. */
export const HAS_EXPONENT = 16;
export const EXPONENT_MARK = 0;

/** How many of a record's bytes lie in its leaf, whose page has `usable` bytes. */
export function localSize(size: number, usable: number): number {
  const most = usable - 35;
  if (size <= most) return size;
  const least = Math.floor(((usable - 12) * 32) / 255) - 23;
  const filling = least + ((size - least) % (usable - PAGE_NUMBER));
  return filling <= most ? filling : least;
}
