// A batch's table of offsets: the start and end of each cell in four bytes each. NULL is -1, -1.

export const CELL: usize = 8;

export let extentStart: u32 = 0;
export let extentEnd: i32 = 0;
// The cells that were measured last, and the longest of them.
let measuredStart: usize = 0;
let measuredEnd: usize = 0;
let longest: u32 = 0;

export function isNull(cell: usize): bool {
  return load<i32>(cell) < 0;
}

export function startOf(cell: usize, bytes: usize): usize {
  return bytes + load<u32>(cell);
}

export function endOf(cell: usize, bytes: usize): usize {
  return bytes + load<u32>(cell, 4);
}

/** 0 for NULL. */
export function sizeOf(cell: usize): i64 {
  return i64(load<u32>(cell, 4) - load<u32>(cell));
}

/** No cell of these is longer. */
export function longestAmong(cells: usize, count: usize): i64 {
  return i64(cells >= measuredStart && cells + count * CELL <= measuredEnd ? longest : u32.MAX_VALUE);
}

/** Returns the sum of the cells' lengths, and sets the extent to the part of the batch's bytes in which they lie. */
export function measureCells(cells: usize, count: usize): f64 {
  // NULL is the highest of starts when read as unsigned, and the lowest of ends.
  let lowest = i32x4.splat(-1);
  let highest = i32x4.splat(0);
  let largest = i32x4.splat(0);
  let sums = i64x2.splat(0);
  const end = cells + count * CELL;
  // Two cells at a time. An odd one out is paired with the NULL that must follow the cells.
  for (let at = cells; at < end; at += 2 * CELL) {
    const pair = v128.load(at);
    lowest = i32x4.min_u(lowest, pair);
    highest = i32x4.max_s(highest, pair);
    const sizes = i64x2.shr_u(i32x4.sub(pair, i64x2.shl(pair, 32)), 32);
    largest = i32x4.max_u(largest, sizes);
    sums = i64x2.add(sums, sizes);
  }
  measuredStart = cells;
  measuredEnd = end;
  longest = max(u32(i32x4.extract_lane(largest, 0)), u32(i32x4.extract_lane(largest, 2)));
  extentEnd = max(i32x4.extract_lane(highest, 1), i32x4.extract_lane(highest, 3));
  extentStart = min(
    u32(extentEnd),
    min(u32(i32x4.extract_lane(lowest, 0)), u32(i32x4.extract_lane(lowest, 2))),
  );
  return f64(i64x2.extract_lane(sums, 0) + i64x2.extract_lane(sums, 1));
}
