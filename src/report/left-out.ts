// What a job has seen in its source and not loaded.

import { printable } from '../log/printable.js';
import type { Report } from './report.js';
import { formatCount } from './units.js';

const MOST_NAMES = 8;
const LONGEST_NAME = 40;

/** Lines for a summary, or none if nothing was left out. */
export function leftOutNotes({ unreadColumns = [], filesLeft }: Report): string[] {
  const { unmatched = 0, bad = 0 } = filesLeft ?? {};
  // A new column is usually the last.
  const names = unreadColumns.slice(-MOST_NAMES).map((name) => printable(name.slice(0, LONGEST_NAME)));
  const others = unreadColumns.length - names.length;
  const notes = [
    names.length > 0 &&
      `Columns not read: ${names.join(', ')}${others > 0 ? ` and ${formatCount(others)} more` : ''}.`,
    unmatched > 0 && `${formatCount(unmatched)} file(s) in the spool do not match includePattern.`,
    bad > 0 && `${formatCount(bad)} file(s) are still in the bad folder.`,
  ];
  return notes.flatMap((note) => (note ? `  ${note}` : []));
}
