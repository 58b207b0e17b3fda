import type { ReadOptions } from '../../plugin/format-options.js';
import type { Reject } from '../../plugin/format.js';
import type { Batch, Schema } from '../../plugin/index.js';
import type { Bookmark } from './bookmark.js';

/**
 * The size of a pipe that has not ended. Only its task may read all of it. Whatever is read before that has to be kept,
 * so a check must stop after the start, or once the window `isQuiet`.
 */
export const UNKNOWN_SIZE = Number.MAX_SAFE_INTEGER;

/** A file as it was listed. */
export type SourceFile = {
  path: string;
  size: number;
  modifiedMs?: number;
  version?: string;
  stamp?: string;
  /** The path that it is known by, while it lies under another. */
  name?: string;
};

/** Whole records of a file, as byte offsets, and the line of the first. */
export type Range = { offset: number; end: number; line: number };

/** What the start of a file, or of an entry of an archive, shows. */
export interface Sample {
  file: string;
  /** Absent if each record has its own. */
  schema?: Schema;
  /** The schemas of the rows that were seen. */
  schemas: Set<Schema>;
  rows: number;
  /** What those rows took. */
  bytes: number;
}

/** Reads rows from the files of any storage, in the job's format. */
export interface RowFiles {
  /** Whether the offsets in its positions count other bytes than its size does. */
  isCompressed(file: SourceFile): boolean;
  /** Whether its records end with the job's line delimiter. */
  hasLines?(file: SourceFile): boolean | Promise<boolean>;
  /** Undefined for a file that has no columns, or others in each record. */
  schemaOf(file: SourceFile): Promise<Schema | undefined>;
  /** Refuses a file that is not as declared. */
  samples(file: SourceFile): AsyncIterable<Sample>;
  /** As in `TextReader`. */
  unmetKeys?(file: SourceFile): Promise<string[] | undefined>;
  /** Whether its text is nothing but white space. */
  isBlank?(file: SourceFile): Promise<boolean>;
  /** With a bookmark, it starts at that, and the batches have positions. */
  read(file: SourceFile, reject: Reject, range?: Range, bookmark?: Bookmark): AsyncIterable<Batch>;
  /** What a bookmark would have after `read`, found without parsing. */
  contentId(file: SourceFile): Promise<string>;
  /** Cuts a file into about equal ranges, or none if it can only be read from its start. */
  divide(file: SourceFile, count: number, signal: AbortSignal): Promise<Range[]>;
}

/** The texts that stand for NULL. */
export function nullTextsOf({ nullFormat = [] }: Pick<ReadOptions, 'nullFormat'>): string[] {
  return [nullFormat].flat();
}

/** The text that ends a record. Empty for any of LF, CRLF and CR, which is what people mean by `"\n"`. */
export function lineBreakOf({ lineDelimiter = '', csvReaderConfig }: ReadOptions): string {
  return csvReaderConfig?.recordDelimiter ?? (lineDelimiter === '\n' ? '' : lineDelimiter);
}
