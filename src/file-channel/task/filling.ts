import { setImmediate as yieldToEvents } from 'node:timers/promises';
import type { Json } from '../../json.js';
import type { Source } from '../../engine/task/checkpointed/source.js';
import type { Pace } from '../../engine/task/pace.js';
import { DirtyNotes, type Note } from './note.js';
import type { TaskLog } from './task-log.js';

interface Filling {
  source: Source;
  /** The number that its frames get, and what each of their notes says. */
  number: number;
  about: Pick<Note, 'label' | 'ticket' | 'isClean'>;
  from?: Json;
  maxRows: number;
  pace: Pace;
  /** Asked after each frame, with the count of dirty rows. */
  goesOn(dirty: number): boolean;
}

/** Copies a source into a log. Returns the note of its last frame, unless it was stopped before that. */
export async function fill(log: TaskLog, filling: Filling, signal: AbortSignal): Promise<Note | undefined> {
  const { source, number, about, pace } = filling;
  const dirty = new DirtyNotes();
  const checkpoint = { from: filling.from, maxRows: Math.min(filling.maxRows, pace.maxRows) };
  let from: Json | undefined = filling.from ?? null;
  const noteWith = (own: Partial<Note>): Note => ({
    ...about,
    ...own,
    from,
    dirty: dirty.take(),
    isClean: about.isClean && dirty.count === 0,
  });
  for await (const batch of source.read({ id: log.id, signal, checkpoint, dirty: dirty.add, trace() {} })) {
    const { position } = batch;
    await pace.hold(batch, signal);
    await log.put(number, noteWith({ position }), batch, signal);
    from = position;
    if (!filling.goesOn(dirty.count)) return undefined;
    // A reader that never waits would otherwise starve the deliverer, timers and signals.
    await yieldToEvents();
    signal.throwIfAborted();
  }
  const last = noteWith({ end: { contentId: await source.parcel?.contentId() } });
  await log.put(number, last, undefined, signal);
  return last;
}
