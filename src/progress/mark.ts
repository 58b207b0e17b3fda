import type { Json } from '../json.js';
import { isEnlisted, seniorityOf } from '../storage/lineage.js';

/** The ledger's entry for one split or file. The counts are of everything before the position. */
export type Mark = {
  label: string;
  /** The claim that wrote it. */
  by?: string;
  position?: Json;
  read: number;
  written: number;
  dirty: number;
  dropped?: number;
  bytes?: number;
  done: boolean;
  /** The counts when the distributed run of `by` first claimed it. */
  before?: Pick<Mark, 'read' | 'written' | 'dirty' | 'dropped' | 'bytes'>;
  /** The content ids of the files that were loaded under this name, oldest first. */
  delivered?: string[];
  /** The file was set aside. */
  isBad?: boolean;
  /** The id of the ticket under which a file channel delivered it. */
  ticket?: string;
};

export function newMark(label: string): Mark {
  return { label, read: 0, written: 0, dirty: 0, done: false };
}

export function claimedBy(mark: Mark, by: string): Mark {
  const { read, written, dirty, dropped, bytes } = mark;
  const isFirst = isEnlisted() && seniorityOf(mark.by) === undefined;
  return { ...mark, by, ...(isFirst && { before: { read, written, dirty, dropped, bytes } }) };
}

/** The keys of a feed's marks start with this. */
export const FILE = 'file:';

/** Entries that say that files were loaded since `postSql` last ran. */
export const DUE = 'due:';

/** A mark may be pruned once it is done, and also without rows, in case its file never comes back. */
export function finishedAt({ done, position }: Mark): number | undefined {
  return done || position === undefined ? Date.now() : undefined;
}

export function undone(mark: Mark): Mark {
  return mark.done ? { ...mark, done: false, delivered: mark.delivered?.slice(0, -1) } : mark;
}
