import { DataxError } from '../../errors.js';

/** What became of the rows that a writer's side was given. */
export interface Delivery {
  written: number;
  dirty: number;
  dropped: number;
}

/** Of the rows that one `write` was given, those that the writer neither refused nor saw dropped. */
export function writtenOf(given: number, dirty: number, dropped: number): number {
  if (dirty + dropped <= given && dropped >= 0 && Number.isInteger(dropped)) return given - dirty - dropped;
  throw new DataxError(
    'PLUGIN',
    `it was given ${given} row(s), and reported ${dirty} as dirty and ${dropped} as dropped`,
  );
}

/** Compares the reader's side's count of rows with the writer's side's own. Nothing may be committed after a difference. */
export function assertBalanced(read: number, { written, dirty, dropped }: Delivery): void {
  if (read === written + dirty + dropped) return;
  const counts = `${read} row(s) were read, but ${written} were written, ${dirty} dirty and ${dropped} dropped`;
  throw new DataxError(
    'INTERNAL',
    `the rows do not add up: ${counts}. This is a bug in datax-ts or in a plugin`,
  );
}
