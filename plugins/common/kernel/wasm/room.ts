// An encoder is told where its output ends. Before each cell it asks whether the most that the cell could take fits.

import { BLOCK } from './bytes';

/** The last place from which `fixed` bytes can still be written, in whole blocks. It may be negative. */
export function limitOf(outputEnd: usize, fixed: usize): i64 {
  return i64(outputEnd) - i64(fixed) - i64(BLOCK);
}

/** In 64 bits, since a huge cell's escaped size may not fit in 32. */
export function passes(limit: i64, to: usize, count: usize, bytesEach: i64 = 1): bool {
  return i64(to) + i64(count) * bytesEach > limit;
}
