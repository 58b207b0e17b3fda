import type { Batch, Rejection, Schema } from '../../../plugin/index.js';
import { KEPT_BYTES, type TextWindow } from '../text/window.js';
import type { ReadOptions } from './options.js';
import { SQUEEZE_FROM_BYTES, type RecordScanner } from './scanner.js';

const SAMPLE_BYTES = 1 << 15;

export type Reject = (batch: Batch, row: number, rejection: Rejection) => void;

/** Reads the records of one file, from any window that starts at one. */
export interface RowDecoder {
  /** Absent if each record has its own. */
  schema?: Schema;
  /** The next batch, or undefined once the window has no whole record left. */
  decode(text: TextWindow, reject: Reject, maxRows?: number): Batch | undefined;
}

export interface InputFormat {
  /** Its bytes are taken as they are, with no encoding, byte-order mark or titles. */
  isBinary?: boolean;
  /** Finds the ends of records. */
  scanner: RecordScanner;
  /** Moves past the header, and refuses a file that is not as declared. Undefined if the file has no columns. */
  open(text: TextWindow): Promise<RowDecoder | undefined>;
  /** As in `RowFiles`, for the opened texts of one file. */
  unmetKeys?(texts: AsyncIterable<{ text: TextWindow }>): Promise<string[] | undefined>;
}

/** Describes the first records without moving past them. How the file's bytes arrive makes no difference. */
export async function peek<T>(
  text: TextWindow,
  scanner: RecordScanner,
  most: number,
  describe: () => T | undefined,
): Promise<T[]> {
  for (;;) {
    const { at, line } = text;
    const sample: T[] = [];
    let enough = false;
    while (!enough && scanner.next(text)) {
      const description = describe();
      if (description !== undefined) sample.push(description);
      enough = sample.length === most || (sample.length > 0 && text.at - at > SAMPLE_BYTES);
    }
    // What gave no description is blank or a comment, and need not pile up in memory.
    enough ||= sample.length > 0 && text.at - at > SAMPLE_BYTES;
    // An overlong record can be squeezed only once the sample no longer holds the window.
    enough ||=
      sample.length > 0 &&
      scanner.limits.maxLineLength !== undefined &&
      text.end - text.at > SQUEEZE_FROM_BYTES;
    if (sample.length > 0) Object.assign(text, { at, line });
    if (enough || !(await text.more())) return sample;
  }
}

/** Moves past one record and describes it. Undefined at the end of the file. */
export async function takeRecord<T>(
  text: TextWindow,
  scanner: RecordScanner,
  describe: () => T,
): Promise<T | undefined> {
  while (!scanner.scan(text)) if (!(await text.more())) return undefined;
  // Tasks share the scanner, so its state lasts only until the next await.
  return describe();
}

/** Why the last record is not text, if it is not. That stops the job unless it asked for dirty rows. */
export function badBytes(
  text: TextWindow,
  scanner: RecordScanner,
  options: ReadOptions,
): Rejection | undefined {
  if (scanner.isOverlong || text.isUtf8(scanner.start, scanner.end)) return undefined;
  const reason = `the bytes are not valid ${options.encoding}`;
  if (options.decodeErrorPolicy === 'dirty') return { reason };
  const advice =
    'Set "encoding" to the one the file has, such as GBK, windows-1252 or UTF-8. ' +
    'If only a few rows are damaged, set "decodeErrorPolicy": "dirty"';
  throw text.problem(scanner.line, `${reason}. ${advice}`);
}

/** Adds the last record's text, for the dirty file. Call it before any escape is undone. */
export function withRaw(
  flaw: Rejection | undefined,
  text: TextWindow,
  { start, end }: RecordScanner,
): Rejection | undefined {
  return flaw && { ...flaw, raw: text.bytes.toString('utf8', start, end) };
}

/** Why an overlong record is dirty. Its cut `raw` keeps it from being loaded from the dirty file. */
export function overlong(text: TextWindow, { start, end, limits }: RecordScanner): Rejection {
  const raw = `${text.bytes.toString('utf8', start, Math.min(end, start + KEPT_BYTES))}…`;
  return {
    reason: `the line is longer than maxLineLength (${limits.maxLineLength} bytes)`,
    raw,
  };
}
