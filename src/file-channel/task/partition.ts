import { setImmediate as yieldToEvents } from 'node:timers/promises';
import type { Pace } from '../../engine/task/pace.js';
import type { SplitSupply } from '../../engine/task/task.js';
import type { Json } from '../../json.js';
import type { OpenSplit } from '../../sdk/plugin/source.js';
import { DirtyNotes, type Note } from './note.js';
import type { TaskLog } from './task-log.js';

/** One task's part of the file channel. The reader fills its log, and the task takes its splits from there. */
export interface Partition extends SplitSupply {
  readonly log: TaskLog;
  /** The reader's side. It runs once, with no pace if the source is not to be read. */
  fill(pace: Pace | undefined, signal: AbortSignal): Promise<void>;
  /** Asked by the log's last user, who removes a log that is spent. */
  isSpent(): boolean;
}

interface Copying {
  split: Pick<OpenSplit, 'read'> & { contentId?(): Promise<string> };
  /** The number that the split's frames get, and what each of their notes says. */
  number: number;
  about: Pick<Note, 'label' | 'ticket' | 'isClean'>;
  from?: Json;
  maxRows: number;
  pace: Pace;
  /** Asked after each frame, with the count of dirty rows. */
  goesOn(dirty: number): boolean;
}

/** Copies a split into a log. Returns the note of its last frame, unless it was stopped before that. */
export async function copyToLog(
  log: TaskLog,
  copying: Copying,
  signal: AbortSignal,
): Promise<Note | undefined> {
  const { split, number, about, pace } = copying;
  const dirty = new DirtyNotes();
  const checkpoint = { from: copying.from, maxRows: Math.min(copying.maxRows, pace.maxRows) };
  let from: Json | undefined = copying.from ?? null;
  const noteWith = (own: Partial<Note>): Note => ({
    ...about,
    ...own,
    from,
    dirty: dirty.take(),
    isClean: about.isClean && dirty.count === 0,
  });
  for await (const batch of split.read({ id: log.id, signal, checkpoint, dirty: dirty.add, trace() {} })) {
    const { position } = batch;
    await pace.hold(batch, signal);
    await log.put(number, noteWith({ position }), batch, signal);
    from = position;
    if (!copying.goesOn(dirty.count)) return undefined;
    // A reader that never waits would otherwise starve the deliverer, timers and signals.
    await yieldToEvents();
    signal.throwIfAborted();
  }
  const last = noteWith({ end: { contentId: await split.contentId?.() } });
  await log.put(number, last, undefined, signal);
  return last;
}
