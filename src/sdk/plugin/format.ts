// The contract of a `fileFormat`. docs/file-kit.md builds one.

import type { DataxError } from '../../errors.js';
import type { Logger } from '../../log/logger.js';
import type { Batch } from '../../record/batch.js';
import type { ColumnSettings } from '../../record/column-settings.js';
import type { Cell, Column, Schema } from '../../record/column.js';
import type { Rejection, Rule } from '../../record/convert.js';
import type { ByteSink, Chunks } from '../../storage/storage.js';
import type { ReadOptions, WriteOptions } from './format-options.js';
import type { InferenceHooks, WantedTypes } from './inference.js';

/**
 * A `fileFormat`, which works on every storage. It has a `reader`, a `writer` or both. In the simple form, which takes
 * one record at a time, `parser` stands for the reader and `encode` for the writer.
 */
export interface Format {
  /** The file kit calls this on each thread before it opens a file. An error refuses the job. */
  reader?(context: ReadContext): ContainerReader | TextReader | Promise<ContainerReader | TextReader>;
  /** The file kit calls this on each thread before anything is written. An error refuses the job. */
  writer?(context: WriteContext): FormatWriter | Promise<FormatWriter>;
  /** Simple form: its bytes are not text, so `encoding` and `skipLines` do not apply. */
  readonly isBinary?: boolean;
  /** Simple form: the columns of files without a header. */
  readonly columns?: Schema;
  /** Simple form: a parser for one file. After the header, it may be started at any record. */
  parser?(): FormatParser;
  /** Simple form: what each written file starts with. */
  readonly head?: string | Uint8Array;
  /** Simple form: one record, with whatever ends it. Throwing `BadValue` makes the row dirty. */
  encode?(cells: Cell[], columns: Schema): string | Uint8Array;
  /** Runs last on every thread, whatever happened. */
  destroy?(): void | Promise<void>;
}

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

/** What a format's `plugin.json` says of its files. It is known without loading the format's code. */
export interface FormatManifest {
  name: string;
  /** Further values of `fileFormat` that choose it. */
  aliases?: string[];
  /** The ends of file names that imply it, in lower case and without the dot. */
  extensions?: string[];
  /** A regular expression for how its files start, tested on their first 64 bytes as Latin-1. */
  magic?: string;
  /** Names one of its files in messages, as in "a Parquet file". */
  title?: string;
  /** Its files are binary, and hold their own columns and compression. Its reader is a `ContainerReader`. */
  container?: boolean;
}

/** The formats that a job can use. */
export interface Formats {
  /** Of two that claim a name or an extension, the earlier wins. */
  readonly manifests: readonly FormatManifest[];
  /** Loads the code of one of them, once on each thread. */
  load(manifest: FormatManifest): Promise<Format>;
}

/** What a format's reader is made with. `Own` is for keys that a built-in format adds to the reader's. */
export interface ReadContext<Own = unknown> {
  options: ReadOptions & Own;
  /** Set while the kit infers types, or reads by them. */
  inference?: InferenceHooks<TextWindow>;
  columnSettings: ColumnSettings;
  log: Logger;
  formats: Formats;
  /** The file kit calls this when it opens a file that has named columns which the job does not read. */
  onUnread?(file: string, names: string[]): void;
}

/** What a format's writer is made with. `Own` is for keys that a built-in format adds to the writer's. */
export interface WriteContext<Own = unknown> {
  options: WriteOptions & Own;
  columnSettings: ColumnSettings;
  log: Logger;
  formats: Formats;
}

/** A file on any storage, read by ranges. */
export interface SeekableFile {
  /** Names the file in messages. */
  name: string;
  size: number;
  /** The bytes from `start` up to `end`. A chunk's memory may be reused once the next is asked for. */
  read(start: number, end: number): Chunks;
}

/** Reads files that it may seek in. The kit adds `column`, splits, dirty rows and positions. */
export interface ContainerReader {
  /** Options that the job sets and that this format cannot honour. They refuse the job. */
  unsupported?: string[];
  /** Its files name their own columns. Without `column`, files that differ in them are then united by name. */
  hasNames?: boolean;
  /** It applies `skipHeader`, `skipLines` and `skipFooter` itself. Otherwise they refuse the job. */
  skipsLines?: boolean;
  /**
   * For a format whose types follow from each file's values: the type that holds all of these, which one column has in
   * several files. The kit gives it to each. It casts text and dates to it, and keeps the spelling of other values.
   */
  commonType?: (columns: Column[]) => Column;
  /**
   * Reads the header or footer of a file that is not empty. The kit calls it to check, to split and to read, so several
   * times for one file. A `DataxError` fails the file, and should name it.
   */
  open(file: SeekableFile): Promise<Container>;
}

/** An open file that consists of blocks, such as Parquet's row groups. Reading can start at any block. */
export interface Container {
  schema: Schema;
  /**
   * Each block in the order of the file, if they are known without reading them. Channels share a file by these, and
   * the task fails if `read` gives another number of rows.
   */
  blocks?: { offset: number; rows: number }[];
  /** The line of its first row, if that is not 1. It is for a file of one block. */
  firstLine?: number;
  /**
   * The rows of the blocks that start from `start` up to `end`, in the same order each time. `wanted` has the places of
   * the columns that the job uses. After a crash, `start` is the block of the last committed row.
   */
  read(start: number, end: number, wanted: ReadonlySet<number>): AsyncIterable<BlockRows>;
}

/** Consecutive rows of one block. */
export interface BlockRows {
  /** Where the block starts in the file. Each batch of one block has the same. */
  offset: number;
  /** Where the block ends, unless `blocks` tells. */
  end?: number;
  /** The kit takes it over. It has the container's schema, and columns that were not wanted may be NULL. */
  batch: Batch;
  /** Rows of the batch with a value that no cell can hold exactly. They become dirty. */
  rejected?: Map<number, Rejection>;
}

/** Reads files from front to back. The kit adds compression, encodings, `skipLines`, `skipFooter`, splits and positions. */
export interface TextReader {
  /** Its bytes are taken as they are, with no encoding, byte-order mark or `skipLines`. */
  isBinary?: boolean;
  /** A file is decompressed only if the job sets `compress`, whatever its name ends in. */
  keepsCompressed?: boolean;
  /** Its records end with the job's line delimiter, so a file without a last one may be unfinished. */
  hasLines?: boolean;
  /** What names its columns: a `header` line if the job sets `skipHeader`, or the `keys` in each record. */
  namedBy?: 'header' | 'keys';
  /**
   * Gives the text that `openText` is to read in place of a file's own, which must be the same each time. It calls
   * `onChange` once that is asked for, if the two differ, and channels then do not share the file.
   */
  rewrite?(text: Chunks, onChange: () => void): Chunks;
  /** Moves past the header, and throws for a file that is not as declared. Undefined if the file has no columns. */
  openText(text: TextWindow): Promise<RowDecoder | undefined>;
  /**
   * Moves to the first record that starts at or after an offset, and returns false if the window ends first. With it,
   * channels can share a file.
   */
  skipTo?(text: TextWindow, offset: number): boolean;
  /**
   * Reads on until each name in `column` has been met, in this file or an earlier one, and gives those that have not.
   * Undefined if no record has been met either.
   */
  unmetKeys?(texts: AsyncIterable<{ text: TextWindow }>): Promise<string[] | undefined>;
}

/** Reports a row of a batch as dirty. */
export type Reject = (batch: Batch, row: number, rejection: Rejection) => void;

/** Reads the records of one text file, from any window that starts at one. */
export interface RowDecoder {
  /** Absent if each record has its own. */
  schema?: Schema;
  /** The names in the file that `column` leaves out. The job's summary lists them. */
  unread?: string[];
  /** The next batch, or undefined once the window has no whole record left. An error fails the file. */
  decode(text: TextWindow, reject: Reject, maxRows?: number): Batch | undefined;
}

/** The part of a file's UTF-8 text that is in memory. A decoder moves `at` and `line` forward over whole records. */
export interface TextWindow {
  /** Names the text in messages. For an entry of an archive, it has more than `path`. */
  readonly file: string;
  readonly path: string;
  /** A line feed follows `end`, so that an inner loop needs no bound. A decoder must not change the bytes. */
  readonly bytes: Buffer;
  /** It grows whenever the bytes change. */
  readonly fills: number;
  at: number;
  line: number;
  readonly end: number;
  /** Whether `end` is the end of the text. */
  readonly ended: boolean;
  /** The text comes through a pipe, and the last `more` gave up waiting for it. A sample should make do with what it has. */
  readonly isQuiet: boolean;
  /** The text is a part of its file, and another task reads what follows. */
  readonly isFollowed: boolean;
  /** Where `at` lies in the whole text. */
  readonly offset: number;
  /** Whether all of the window is valid UTF-8. */
  readonly allUtf8: boolean;
  /** How many bytes `squeeze` has taken out of the record at the start of `bytes`. */
  readonly squeezedOut: number;
  /** Where a place in `bytes` lies in the whole text. */
  offsetOf(place: number): number;
  isUtf8(start: number, end: number): boolean;
  /** Drops what lies before `at` and reads on. False if there was nothing left to read. */
  more(): Promise<boolean>;
  /** Shortens an unfinished record that starts the window and will be dropped. It keeps the bytes that decide its end. */
  squeeze(isSpecial: Uint8Array): void;
  /** An error that stops the job, for a file that cannot be read as the job describes it. */
  problem(line: number, message: string, code?: DataxError['code']): DataxError;
}

/** Writes files. The kit adds names, staging, checkpoints and `column`, and for text also encodings and compression. */
export interface FormatWriter {
  /** What each file starts with. */
  head?: Buffer;
  /** The line that follows `head`, if it depends on the rows' columns. */
  headerOf?(schema: Schema): Buffer;
  /** Its bytes are not text, so `encoding` does not apply. A container need not say so. */
  isBinary?: boolean;
  /** Its records hold the names of the rows' columns, so the job's encoding must have their characters. */
  writesNames?: boolean;
  /** The columns that the job declares, if the format has its own reading of them. */
  declared?: Schema;
  /** What it makes of types, for a reader that would have to infer them. */
  wantedTypes?: WantedTypes;
  /**
   * For a container whose files do not keep the types of their columns. To verify them, the kit reads them with these
   * options, and casts to the types that were written.
   */
  readBack?: Partial<ReadOptions> & Record<string, unknown>;
  /** The kit calls this once for each schema, before any of its rows. It throws if they cannot be written. */
  check?(schema: Schema): void;
  /** The rules that turn a column's cells into what the encoder takes. A `BadValue` from one makes the row dirty. */
  rulesFor?(column: Column): Rule[];
  /** The kit calls this for each file, and for each part of a `singleFile`. */
  encoder(): RowEncoder;
  /**
   * Writes what follows the head of a `singleFile`. Each part is what one encoder gave. Without this, parts are
   * concatenated, or refused if the encoder has an `end`.
   */
  join?(parts: AsyncIterable<SeekableFile>, sink: ByteSink): Promise<void>;
}

/** Makes a row dirty because the format cannot hold one of its values. The column is -1 if that is not known. */
export type Refuse = (row: number, column: number, reason: string) => void;

/** Makes the bytes of one file after its head, as UTF-8 if the format is text. After an error, the file is discarded. */
export interface RowEncoder {
  /** After `end` it may serve another file, which saves its buffers. */
  readonly isReusable?: boolean;
  /** The bytes for a batch, which may be held back until later. The next call may reuse their memory. */
  encode(batch: Batch, refuse: Refuse): Buffer | Buffer[];
  /**
   * For an encoder that reads each value anyway. It gets a batch first, before the rules of `rulesFor` and the limits of declared
   * types, and is told which columns have any. If a cell may need one, it takes no row and gives undefined, and `encode` follows.
   */
  encodeFitting?(batch: Batch, hasRules: boolean[]): Buffer | Buffer[] | undefined;
  /** Called before each file. An encoder that holds rows back should divide its room by this number of open files. */
  shareMemory?(files: number): void;
  /** Whether rows of this schema can follow those so far. If not, a job with checkpoints starts another file. */
  takes?(schema: Schema): boolean;
  /** What follows the last row, such as a footer. `expected` gives the columns of a file without rows, if they are known. */
  end?(expected?: Schema): Buffer | Buffer[];
}
