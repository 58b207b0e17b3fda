import { isUtf8 } from 'node:buffer';
import { DataxError } from 'datax-ts/plugin';
import { GrowingBuffer, type TextWindow } from 'datax-ts/files';
import type { Messages } from '../record-batches.js';

const [TAB, LF, CR, SPACE, OPEN_OBJECT] = Buffer.from('\t\n\r {');
const EMPTY_OBJECT = Buffer.from('{}');
const NO_OBJECT = Buffer.from('?');
/** The scanner reads a little past the end. */
const SLACK = 64;

/** The values of some messages as the text of a JSON Lines file. Each is one line, whatever it holds. */
export class MessageLines implements TextWindow {
  readonly file = 'the topic';
  readonly path = '';
  readonly ended = true;
  readonly isQuiet = false;
  readonly isFollowed = false;
  readonly squeezedOut = 0;
  fills = 0;
  at = 0;
  line = 0;
  end = 0;
  allUtf8 = true;
  private readonly text = new GrowingBuffer();
  private readonly lineEnds: number[] = [];

  get bytes(): Buffer {
    return this.text.bytes;
  }

  get offset(): number {
    return this.at;
  }

  /** A line's number is its message's place. A tombstone is an object without keys if it `isRow`. */
  fill({ text: source, spans, count }: Messages, tombstoneIsRow: boolean): void {
    const { text, lineEnds } = this;
    text.length = 0;
    text.reserve(source.length + SLACK);
    const { bytes } = text;
    // Moving the values within one buffer makes no object for each. A line is shorter than its record, so none is overwritten.
    source.content.copy(bytes);
    for (let message = 0; message < count; message++) {
      const start = spans[message * 4 + 2];
      const end = spans[message * 4 + 3];
      // A blank line would be skipped in silence.
      if (startsObject(bytes, start, end)) {
        bytes.copyWithin(text.length, start, end);
        text.length += end - start;
      } else text.append(start < 0 && tombstoneIsRow ? EMPTY_OBJECT : NO_OBJECT);
      lineEnds[message] = text.length;
      bytes[text.length++] = SPACE;
    }
    // Like a line break, a tab is white space between values and an error inside a string.
    const { content } = text;
    for (const sign of [LF, CR])
      for (let at = content.indexOf(sign); at >= 0; at = content.indexOf(sign, at)) content[at] = TAB;
    for (let message = 0; message < count; message++) bytes[lineEnds[message]] = LF;
    bytes[text.length] = LF;
    this.end = text.length;
    this.at = this.line = 0;
    this.allUtf8 = isUtf8(content);
    this.fills++;
  }

  offsetOf(place: number): number {
    return place;
  }

  isUtf8(start: number, end: number): boolean {
    return this.allUtf8 || isUtf8(this.bytes.subarray(start, end));
  }

  more(): Promise<boolean> {
    return Promise.resolve(false);
  }

  squeeze(): void {
    // Every line is whole.
  }

  problem(_line: number, message: string, code: DataxError['code'] = 'SCHEMA'): DataxError {
    return new DataxError(code, message);
  }
}

function startsObject(bytes: Buffer, start: number, end: number): boolean {
  let at = start;
  while (at < end && bytes[at] <= SPACE) at++;
  return at < end && bytes[at] === OPEN_OBJECT;
}
