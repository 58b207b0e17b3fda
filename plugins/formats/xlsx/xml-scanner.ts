// The XML of sheets and shared strings, which is too large for a parser that makes an object of each tag.

import { isUtf8 } from 'node:buffer';
import type { Chunks } from 'datax-ts/plugin';
import { GrowingBuffer, tooLarge } from 'datax-ts/files';

const SPACE = 0x20;
const BANG = 0x21;
const QUOTE = 0x22;
const APOSTROPHE = 0x27;
const SLASH = 0x2f;
const COLON = 0x3a;
const LESS = 0x3c;
const EQUALS = 0x3d;
const GREATER = 0x3e;
const QUESTION_MARK = 0x3f;
const LOWER_R = 0x72;
const LOWER_S = 0x73;
const LOWER_T = 0x74;
/** These bytes follow the window, so that each inner loop ends without a bound. */
const STOPS = Buffer.from(`<>"'>`);
const CDATA = '<![CDATA[';
const DEEPEST = 256;

// Bits for the bytes that make a text more than a copy.
const XML_ESCAPE = 1;
const EXCEL_ESCAPE = 2;
const MARKS = new Uint8Array(256);
MARKS['&'.charCodeAt(0)] = XML_ESCAPE;
MARKS['\r'.charCodeAt(0)] = XML_ESCAPE;
MARKS['_'.charCodeAt(0)] = EXCEL_ESCAPE;

const ENTITIES = new Map(Object.entries({ amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" }));

/** A text that holds half of a surrogate pair starts with this byte, which UTF-8 lacks. */
export const NOT_UNICODE = 0xff;

const mixed = (id: number, byte: number): number => (Math.imul(id, 0x01000193) ^ byte) & 0x3fffffff;

/** The number by which the scanner knows an element, whatever its prefix. */
export const idOf = (name: string): number => idIn(Buffer.from(name), 0, name.length);

export function idIn(bytes: Buffer, start: number, end: number): number {
  let id = 0;
  for (let at = start; at < end; at++) id = mixed(id, bytes[at]);
  return id;
}

const TEXT = idOf('t');
const PHONETIC_RUN = idOf('rPh');

/** Where an attribute's value lies in the window. Its start is -1 if the tag lacks it. */
export class Attribute {
  start = -1;
  end = -1;
}

/** Gives the tags of one part in turn, and gathers the texts that it is asked for. */
export class XmlScanner {
  readonly window = new GrowingBuffer();
  /** The gathered texts, one after the other. The caller empties it. */
  readonly text = new GrowingBuffer();
  /** The last tag. One such as `<c/>` both opens and closes. */
  id = 0;
  opens = false;
  closes = false;
  readonly r = new Attribute();
  readonly s = new Attribute();
  readonly t = new Attribute();
  /** Where the next text or tag starts in the window. */
  at = 0;
  fills = 0;
  private readonly parents = new Int32Array(DEEPEST);
  private depth = 0;
  private hasRoot = false;
  private keepsText = false;
  private textStart = 0;
  private textMarks = 0;
  private isPhonetic = false;
  private hasHalfPair = false;

  constructor(private readonly maxRecordBytes: number) {}

  /** Yields the scanner's `user` whenever there is more to scan. That must then call `next` until it gives false. */
  async *fill<User>(chunks: Chunks, user: User): AsyncIterable<User> {
    const { window } = this;
    let unscanned = 0;
    for await (const chunk of chunks) {
      window.append(chunk);
      // An unfinished tag or text is scanned again from its start, so that waits until the window has doubled.
      if (window.length < Math.min(unscanned * 2, this.maxRecordBytes)) continue;
      this.markEnd();
      yield user;
      unscanned = this.dropScanned();
    }
    this.markEnd();
    yield user;
    this.dropScanned();
    if (this.depth > 0 || !this.hasRoot) throw new Error('its XML is cut short');
  }

  /** Moves to the next tag. False if the window has no whole one left. */
  next(): boolean {
    const { bytes, length } = this.window;
    for (;;) {
      const start = this.at;
      let at = start;
      let marks = 0;
      for (let byte = bytes[at]; byte !== LESS; byte = bytes[++at]) marks |= MARKS[byte];
      if (at >= length) return false;
      const first = bytes[at + 1];
      const isTag = first !== BANG && first !== QUESTION_MARK;
      const end = isTag ? this.scanTag(bytes, at + 1) : this.endOfMarkup(at);
      if (end > length) return false;
      if (this.keepsText && at > start) this.keep(start, at, marks);
      this.at = end;
      if (isTag) {
        if (this.opens) this.enter(this.id);
        if (this.closes) this.leave(this.id);
        return true;
      }
      if (this.keepsText && bytes[at + 2] === CDATA.charCodeAt(2)) {
        this.addText(bytes.toString('utf8', at + CDATA.length, end - ']]>'.length).replace(/\r\n?/g, '\n'));
        this.textMarks |= EXCEL_ESCAPE;
      }
    }
  }

  /** These two check the nesting. They are also for the tags that the caller has passed by itself. */
  enter(id: number): void {
    if (this.depth === DEEPEST) throw new Error('its XML is nested too deeply');
    this.parents[this.depth++] = id;
    this.hasRoot = true;
  }

  leave(id: number): void {
    if (this.depth === 0 || this.parents[--this.depth] !== id)
      throw new Error('its XML has tags that do not match');
  }

  /** Gathers the text of the element whose tag this is, if it is called for both of its tags. */
  gather(): void {
    if (this.opens) {
      this.textStart = this.text.length;
      this.textMarks = 0;
    }
    this.keepsText = !this.closes;
    if (this.closes && this.textMarks & EXCEL_ESCAPE) this.unescape();
  }

  /** Gathers a string from its runs, if it is called for each tag within. Phonetic runs only tell how to pronounce it. */
  gatherRuns(): void {
    if (this.id === PHONETIC_RUN) this.isPhonetic = !this.closes;
    else if (this.id === TEXT && !this.isPhonetic) this.gather();
  }

  /** Ends the value that was gathered from `start` on. */
  endString(start: number): void {
    if (this.hasHalfPair) this.text.bytes[start] = NOT_UNICODE;
    this.hasHalfPair = false;
  }

  /** Drops so many of the gathered bytes, from the start. */
  dropText(count: number): void {
    const { text } = this;
    text.bytes.copyWithin(0, count, text.length);
    text.length -= count;
    this.textStart -= count;
  }

  addText(more: string): void {
    const { text } = this;
    text.reserve(more.length * 3);
    text.length += text.bytes.write(more, text.length);
  }

  valueOf({ start, end }: Attribute): string {
    return this.window.bytes.toString('utf8', start, end);
  }

  /** Returns where the tag ends, which is past the window if it is unfinished. */
  private scanTag(bytes: Buffer, at: number): number {
    const isEnd = bytes[at] === SLASH;
    if (isEnd) at++;
    let id = 0;
    let byte = bytes[at];
    for (; byte > SPACE && byte !== GREATER && byte !== SLASH; byte = bytes[++at])
      id = byte === COLON ? 0 : mixed(id, byte);
    this.id = id;
    this.opens = !isEnd;
    this.closes = isEnd;
    if (!isEnd) this.r.start = this.s.start = this.t.start = -1;
    return byte === GREATER ? at + 1 : this.scanAttributes(bytes, at);
  }

  private scanAttributes(bytes: Buffer, at: number): number {
    const { length } = this.window;
    for (;;) {
      while (bytes[at] <= SPACE) at++;
      if (bytes[at] === GREATER) return at + 1;
      if (bytes[at] === SLASH && bytes[at + 1] === GREATER) {
        this.closes = true;
        return at + 2;
      }
      const name = bytes[at + 1] === EQUALS || bytes[at + 1] <= SPACE ? bytes[at] : 0;
      let quote = bytes[at];
      while (quote !== QUOTE && quote !== APOSTROPHE && quote !== GREATER) quote = bytes[++at];
      if (at >= length) return at + 1;
      if (quote === GREATER) throw new Error('its XML has an attribute without a value');
      const start = ++at;
      while (bytes[at] !== quote) at++;
      if (at >= length) return at + 1;
      const attribute = name === LOWER_R ? this.r : name === LOWER_S ? this.s : name === LOWER_T && this.t;
      if (attribute) {
        attribute.start = start;
        attribute.end = at;
      }
      at++;
    }
  }

  /** As `scanTag`, for a comment, an instruction or CDATA. */
  private endOfMarkup(at: number): number {
    const { content } = this.window;
    const head = content.toString('latin1', at, at + CDATA.length);
    const closer = head.startsWith('<?') ? '?>' : head.startsWith('<!--') ? '-->' : head === CDATA && ']]>';
    if (!closer && head.length === CDATA.length)
      throw new Error('its XML has a DTD, which no workbook needs');
    const found = closer ? content.indexOf(closer, at + 2) : -1;
    return closer && found >= 0 ? found + closer.length : content.length + 1;
  }

  private keep(start: number, end: number, marks: number): void {
    const { text, window } = this;
    if (marks & XML_ESCAPE) {
      this.addText(window.bytes.toString('utf8', start, end).replace(/\r\n?|&[#\w]*;?/g, characterOf));
      this.textMarks |= EXCEL_ESCAPE;
      return;
    }
    text.reserve(end - start);
    text.copy(window.view, start, end);
    this.textMarks |= marks;
  }

  /** Excel writes `_x000D_` for what XML cannot hold, and `_x005F_` for an underscore that would start such a code. */
  private unescape(): void {
    const { text, textStart } = this;
    const escaped = text.bytes.toString('utf8', textStart, text.length);
    if (!escaped.includes('_x')) return;
    const plain = escaped.replace(/_x([\dA-Fa-f]{4})_/g, (_, hex: string) =>
      String.fromCharCode(parseInt(hex, 16)),
    );
    text.length = textStart;
    this.addText(plain);
    if (/\p{Surrogate}/u.test(plain)) this.hasHalfPair = true;
  }

  private markEnd(): void {
    const { window } = this;
    this.fills++;
    window.reserve(STOPS.length);
    STOPS.copy(window.bytes, window.length);
  }

  /** Returns how many bytes are left. */
  private dropScanned(): number {
    const { window, at, maxRecordBytes } = this;
    if (!isUtf8(window.bytes.subarray(0, at))) throw new Error('its XML is not valid UTF-8');
    window.bytes.copyWithin(0, at, window.length);
    window.length -= at;
    this.at = 0;
    if (Math.max(window.length, this.text.length) > maxRecordBytes)
      throw tooLarge('a row, a text or a tag', maxRecordBytes);
    return window.length;
  }
}

/** For a line break or an entity. */
function characterOf(escape: string): string {
  if (escape.startsWith('\r')) return '\n';
  const named = escape.endsWith(';') && ENTITIES.get(escape.slice(1, -1));
  if (named) return named;
  const code = /^&#(\d+|x[\dA-Fa-f]+);$/.test(escape) ? Number(`0${escape.slice(2, -1)}`) : NaN;
  if (code < 0xd800 || (code > 0xdfff && code <= 0x10ffff)) return String.fromCodePoint(code);
  throw new Error(`its XML has the unknown entity ${escape.slice(0, 20)}`);
}
