import type { Json } from '../../json.js';
import type { ClaimToken } from '../../sdk/plugin/source.js';
import type { TaskContext } from '../../sdk/plugin/task-context.js';
import { BatchBuilder } from '../../record/batch-builder.js';
import type { Batch, RowOrigin } from '../../record/batch.js';
import type { Schema } from '../../record/column.js';
import type { Rejection } from '../../record/convert.js';
import type { BatchNote } from '../log/batch-codec.js';

/** What a frame says beside its batch. It is part of the stored format. */
export interface Note {
  /** The split or file. */
  label: string;
  /** The claim token of a file. */
  ticket?: ClaimToken;
  /** The reader's position before and after the frame, where it has one. The start of a source is null. */
  from?: Json;
  position?: Json;
  batch?: BatchNote;
  /** The rows that the reader left out. */
  dirty?: DirtyNote[];
  /** Nothing so far keeps its file from being retired early. */
  isClean?: boolean;
  /** Set on the last frame of a source. */
  end?: { contentId?: string };
}

interface DirtyNote {
  /** Absent if it is that of the row before. */
  schema?: Schema;
  /** In base64, since they may not be text. */
  cells: (string | null)[];
  origin?: RowOrigin;
  rejection: Rejection;
}

export function isSamePosition(a: Json | undefined, b: Json): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}

/** Keeps a reader's dirty rows for the next frame. */
export class DirtyNotes {
  count = 0;
  private notes: DirtyNote[] = [];
  private schema?: Schema;

  readonly add: TaskContext['dirty'] = (batch, row, rejection) => {
    const { schema } = batch;
    const cells = schema.map((_, column) => batch.cellBytes(row, column)?.toString('base64') ?? null);
    this.notes.push({
      schema: schema === this.schema ? undefined : schema,
      cells,
      origin: batch.origin?.(row),
      rejection,
    });
    this.schema = schema;
    this.count++;
  };

  take(): DirtyNote[] | undefined {
    this.schema = undefined;
    return this.notes.length > 0 ? this.notes.splice(0) : undefined;
  }
}

export function replayDirty({ dirty = [] }: Note, report: TaskContext['dirty']): void {
  let schema: Schema = [];
  for (const { cells, origin, rejection, ...own } of dirty) {
    const builder = new BatchBuilder((schema = own.schema ?? schema), 0);
    builder.addRow(cells.map((cell) => (cell === null ? null : Buffer.from(cell, 'base64'))));
    const batch: Batch = builder.finish(undefined, origin && (() => origin));
    report(batch, 0, rejection);
    batch.memory.release();
  }
}
