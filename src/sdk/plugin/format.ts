import type { Cell, Schema } from '../../record/column.js';

/** Parses one file. Each method returns undefined if it needs more bytes than it was given. */
export interface FormatParser {
  header?(bytes: Buffer, isEnd: boolean): { length: number; columns: Schema } | undefined;
  /** The record at `start`. Without `fields` it is skipped, and with an `error` it is dirty. */
  record(
    bytes: Buffer,
    start: number,
    isEnd: boolean,
  ): { end: number; fields?: Cell[]; error?: string } | undefined;
}

/** A `fileFormat`. Compression, encodings, `column` and checkpoints are taken care of. */
export interface Format {
  /** Its bytes are not text, so `encoding` and `skipLines` do not apply. */
  readonly isBinary?: boolean;
  /** For files without a header. */
  readonly columns?: Schema;
  /** After the header, a parser may be started at any record. */
  parser?(): FormatParser;
  /** What each written file starts with. */
  readonly head?: string | Uint8Array;
  /** One record, with whatever ends it. Throwing `BadValue` makes the row dirty. */
  encode?(cells: Cell[], columns: Schema): string | Uint8Array;
  /** Runs last on every thread, whatever happened. */
  destroy?(): void | Promise<void>;
}
