import type { Json } from '../../../json.js';
import type { Reader, Split } from '../../../sdk/plugin/contract.js';
import type { Feed, Parcel } from '../../../sdk/plugin/feed.js';
import type { TaskContext } from '../../../sdk/plugin/task-context.js';
import type { Batch } from '../../../record/batch.js';

export interface Source {
  read(task: TaskContext): AsyncIterable<Batch> | Iterable<Batch>;
  parcel?: Parcel;
  /** Asked after `read`: whether that ended before the source did. */
  isCutShort?(): boolean;
  /** Runs after each commit but the last. */
  committed?(position: Json, rows: number): Promise<void>;
}

export function sourceOf(reader: Reader, split: Split): Source {
  return { read: reader.read.bind(reader, split) };
}

export function sourceOfParcel(parcel: Parcel): Source {
  return {
    read: parcel.read.bind(parcel),
    committed: parcel.committed.bind(parcel),
    parcel,
  };
}

/** Loads what a file channel gives in place of the reader. Returns whether that is done. */
export type Load = (input: { source?: Source; feed?: Pick<Feed, 'take'> }) => Promise<boolean>;

/** The writer's end of one task's file channel. */
export interface Outlet {
  /** It needs the room that a commit would free. */
  readonly log: { readonly isPressed: boolean };
  deliver(load: Load): Promise<void>;
}
