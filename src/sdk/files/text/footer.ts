// The lines at the end of a file that are not rows.

import type { ReadContext, TextWindow } from '../../plugin/format.js';
import { DataxError, type Chunks } from '../../plugin/index.js';
import { CR, isPadding, LF, startsWith } from './dialect.js';

const TOTAL = /^"?(?:(?:grand )?totals?|summe|合计|总计)(?:"? *[,;\t|]| *[:：])/i;
const LONGEST_TOTAL_BYTES = 1 << 16;

/** Whether a row that starts with this cell may be a total. */
export function namesTotal(cell: string): boolean {
  return TOTAL.test(`${cell},`);
}

/** Keeps the last lines of one text from its reader, which cannot know where the text ends. */
export class Footer {
  /** The lines that were kept back. It is empty until the text has ended. */
  bytes: Buffer = Buffer.alloc(0);

  /** `lineBreak` is empty for any of LF, CRLF and CR. */
  constructor(
    private readonly lines: number,
    private readonly lineBreak: Buffer,
    private readonly maxRecordBytes: number,
  ) {}

  async *removeFrom(chunks: Chunks): Chunks {
    let held: Buffer[] = [];
    let size = 0;
    let searched = 0;
    for await (const chunk of chunks) {
      held.push(Buffer.from(chunk));
      size += chunk.length;
      // Doubling keeps the cost of a long line linear.
      if (size < searched * 2) continue;
      const bytes = held.length > 1 ? Buffer.concat(held) : held[0];
      // Half of a line break would pass for a line, so one more is held.
      const start = startOfLastLines(bytes, this.lines + 1, this.lineBreak);
      held = [bytes.subarray(start)];
      searched = size -= start;
      if (start > 0) yield bytes.subarray(0, start);
      if (size > this.maxRecordBytes * (this.lines + 1))
        throw new DataxError('RECORD_SIZE', `a line is longer than maxRecordBytes (${this.maxRecordBytes})`);
    }
    const rest = Buffer.concat(held);
    const start = startOfLastLines(rest, this.lines, this.lineBreak);
    if (start > 0) yield rest.subarray(0, start);
    this.bytes = rest.subarray(start);
  }
}

/** Where the text before `end` stops, without the white space and the `signs` that follow it. */
export function endOfContent(bytes: Buffer, start: number, end: number, signs: Buffer[]): number {
  while (end > start) {
    const sign = signs.find((one) => one.length > 0 && endsWith(bytes, start, end, one));
    if (!sign && !isPadding(bytes[end - 1]) && bytes[end - 1] !== LF && bytes[end - 1] !== CR) break;
    end -= sign?.length ?? 1;
  }
  return end;
}

/** Watches for a last line like `Total,12`, which may be a row or not. A job that has described its file is only warned. */
export class TotalWatch {
  private seen?: { text: TextWindow; fills: number };
  /** The last line so far, if it looks like a total. */
  private line?: number;

  /** `signs` are what an empty row may hold beside white space. */
  constructor(
    private readonly signs: Buffer[],
    private readonly context: ReadContext,
  ) {}

  /** Call it before reading on in a window. It may learn that it has ended only after its last line was read. */
  look(text: TextWindow): void {
    if (this.seen?.text === text && this.seen.fills === text.fills) return;
    this.seen = { text, fills: text.fills };
    const end = endOfContent(text.bytes, text.at, text.end, this.signs);
    if (end > text.at) this.line = lineOfTotal(text, end);
    if (this.line === undefined || !text.ended || text.isFollowed) return;
    const advice = 'Set skipFooter to the number of lines to leave out, or to 0 if it is a row';
    const problem = text.problem(this.line, `the last line looks like a total. ${advice}`);
    if (this.context.options.isAuto) throw problem;
    this.context.log.warn(`${problem.message}.`);
  }
}

/** The number of the line that stops at `end`, if it looks like a total. */
function lineOfTotal(text: TextWindow, end: number): number | undefined {
  const first = Math.max(text.at, end - LONGEST_TOTAL_BYTES);
  const start = first + startOfLastLines(text.bytes.subarray(first, end), 1, Buffer.alloc(0));
  const last = text.bytes.toString('utf8', start, end);
  // With an odd number of quotes, it is the end of a value that has several lines.
  if (!TOTAL.test(last) || last.split('"').length % 2 === 0) return undefined;
  return text.line + text.bytes.toString('latin1', text.at, start).split(/\r\n?|\n/).length - 1;
}

/** Blank lines at the very end do not count, since nobody sees them. */
function startOfLastLines(bytes: Buffer, count: number, lineBreak: Buffer): number {
  const breakBefore = (at: number): number => {
    if (lineBreak.length > 0) return endsWith(bytes, 0, at, lineBreak) ? lineBreak.length : 0;
    if (bytes[at - 1] === LF) return bytes[at - 2] === CR ? 2 : 1;
    return bytes[at - 1] === CR ? 1 : 0;
  };
  let at = endOfContent(bytes, 0, bytes.length, [lineBreak]);
  for (let line = 0; line < count && at > 0; line++) {
    at -= breakBefore(at);
    while (at > 0 && breakBefore(at) === 0) at--;
  }
  return at;
}

function endsWith(bytes: Buffer, start: number, end: number, sign: Buffer): boolean {
  return end - sign.length >= start && startsWith(bytes, end - sign.length, end, sign);
}
