import { plainScale } from '../../../record/decimal.js';
import { BACKSLASH, CR, equals, isPadding, LF, QUOTE, SPACE } from './dialect.js';
import { BARE, ESCAPED, Fields, MAX_FIELDS, QUOTED } from './fields.js';

const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_LIST, CLOSE_LIST, COLON, COMMA] = Buffer.from('{}[]:,');
const NULL = Buffer.from('null');
// Python writes NaN and Infinity bare.
const SCALAR = /^(?:true|false|NaN|-?Infinity|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)$/;
const NOT_FINITE_ENDS = new Set(Buffer.from('Ny'));
const SHORT_ESCAPES = new Set(Buffer.from('"\\/bfnrt'));
const HEX_DIGITS = new Set(Buffer.from('0123456789abcdefABCDEF'));
const LOWER_U = 0x75;
const FAILED = -1;

/**
 * Finds the members of one JSON object. JSON.parse would round its numbers and reorder its keys. A string's
 * span leaves out the quotes, and any other value's is its JSON text.
 */
export class JsonObjectScanner {
  readonly keys = new Fields();
  readonly values = new Fields();
  private bytes: Buffer = NULL;
  private end = 0;
  private stringKind = QUOTED;
  /** The closing bracket of each list and object that is open. */
  private closers = new Uint8Array(64);
  /** The meaning of each string with escapes, by where its text starts. */
  private readonly unescaped = new Map<number, string>();

  /** False unless the bytes are one valid object. */
  scan(bytes: Buffer, start: number, end: number): boolean {
    this.bytes = bytes;
    this.end = end;
    this.keys.count = this.values.count = 0;
    if (this.unescaped.size > 0) this.unescaped.clear();
    let at = this.after(OPEN_OBJECT, start);
    if (at === FAILED) return false;
    if (bytes[at] !== CLOSE_OBJECT) {
      for (let next = at; next !== FAILED; next = this.after(COMMA, at)) {
        at = this.member(next);
        if (at === FAILED || this.keys.count > MAX_FIELDS) return false;
      }
    }
    return this.after(CLOSE_OBJECT, at) === end;
  }

  keyAt(member: number): string {
    return this.textOf(this.keys, member);
  }

  valueAt(member: number): string {
    return this.textOf(this.values, member);
  }

  hasKey(member: number, key: Buffer): boolean {
    const { spans, kinds } = this.keys;
    return kinds[member] === QUOTED && equals(this.bytes, spans[member * 2], spans[member * 2 + 1], key);
  }

  /** Makes a member's value a field, replacing its escapes where they stand. */
  moveValue(member: number, fields: Fields, field: number): void {
    const { spans, kinds } = this.values;
    const start = spans[member * 2];
    const end =
      kinds[member] < ESCAPED ? spans[member * 2 + 1] : start + this.bytes.write(this.valueAt(member), start);
    fields.set(field, start, end, kinds[member] & QUOTED);
  }

  private textOf({ spans }: Fields, member: number): string {
    const start = spans[member * 2];
    return this.unescaped.get(start) ?? this.bytes.toString('utf8', start, spans[member * 2 + 1]);
  }

  /** The place after `sign` and the white space around it. */
  private after(sign: number, from: number): number {
    const at = this.skipSpace(from);
    return at < this.end && this.bytes[at] === sign ? this.skipSpace(at + 1) : FAILED;
  }

  private skipSpace(at: number): number {
    while (at < this.end && isWhiteSpace(this.bytes[at])) at++;
    return at;
  }

  private member(from: number): number {
    const { bytes, keys, values } = this;
    const keyEnd = bytes[from] === QUOTE ? this.validString(from) : FAILED;
    const start = keyEnd === FAILED ? FAILED : this.after(COLON, keyEnd);
    if (start === FAILED) return FAILED;
    keys.set(keys.count++, from + 1, keyEnd - 1, this.stringKind);
    if (bytes[start] === QUOTE) {
      const end = this.validString(start);
      values.set(values.count++, start + 1, end - 1, this.stringKind);
      return end;
    }
    const end =
      bytes[start] === OPEN_OBJECT || bytes[start] === OPEN_LIST ? this.nested(start) : this.scalar(start);
    if (equals(bytes, start, end, NULL)) values.setNull(values.count++);
    else values.set(values.count++, start, end, BARE);
    return end;
  }

  private validString(start: number): number {
    const end = this.string(start);
    if (end === FAILED || this.stringKind === QUOTED) return end;
    const value = JSON.parse(this.bytes.toString('utf8', start, end)) as string;
    // Half a surrogate pair has no UTF-8 form.
    if (/\p{Cs}/u.test(value)) return FAILED;
    this.unescaped.set(start + 1, value);
    return end;
  }

  private string(start: number): number {
    const { bytes, end } = this;
    this.stringKind = QUOTED;
    for (let at = start + 1; at < end; at++) {
      const byte = bytes[at];
      if (byte === QUOTE) return at + 1;
      if (byte < SPACE) break;
      if (byte !== BACKSLASH) continue;
      this.stringKind = QUOTED | ESCAPED;
      if (!isEscape(bytes, ++at)) break;
    }
    return FAILED;
  }

  private scalar(start: number): number {
    const { bytes, end } = this;
    let at = start;
    while (at < end && bytes[at] > SPACE && !endsScalar(bytes[at])) at++;
    const isValid =
      plainScale(bytes, start, at) >= 0 ||
      equals(bytes, start, at, NULL) ||
      SCALAR.test(bytes.toString('latin1', start, at));
    return isValid ? at : FAILED;
  }

  /** Checks a list or an object without building it, which could take thirty times the size of its text. */
  private nested(start: number): number {
    const { bytes, end } = this;
    for (let at = start, depth = 0; at !== FAILED && at < end;) {
      const byte = bytes[at];
      if (byte === OPEN_OBJECT || byte === OPEN_LIST) {
        const closer = byte === OPEN_OBJECT ? CLOSE_OBJECT : CLOSE_LIST;
        this.open(depth++, closer);
        at = this.skipSpace(at + 1);
        if (bytes[at] !== closer) {
          at = this.valueStart(at, closer);
          continue;
        }
      } else at = byte === QUOTE ? this.string(at) : this.strictScalar(at);
      if (at === FAILED) break;
      for (
        at = this.skipSpace(at);
        at < end && bytes[at] === this.closers[depth - 1];
        at = this.skipSpace(at + 1)
      )
        if (--depth === 0) return at + 1;
      at = this.after(COMMA, at);
      if (at !== FAILED) at = this.valueStart(at, this.closers[depth - 1]);
    }
    return FAILED;
  }

  private open(depth: number, closer: number): void {
    if (depth === this.closers.length) {
      const { closers } = this;
      this.closers = new Uint8Array(depth * 2);
      this.closers.set(closers);
    }
    this.closers[depth] = closer;
  }

  /** In an object, a key comes first. */
  private valueStart(at: number, closer: number): number {
    if (closer === CLOSE_LIST) return at;
    const keyEnd = this.bytes[at] === QUOTE ? this.string(at) : FAILED;
    return keyEnd === FAILED ? FAILED : this.after(COLON, keyEnd);
  }

  /** A nested value is passed on as JSON text, which has no NaN or Infinity. */
  private strictScalar(start: number): number {
    const end = this.scalar(start);
    return end !== FAILED && NOT_FINITE_ENDS.has(this.bytes[end - 1]) ? FAILED : end;
  }
}

function isWhiteSpace(byte: number): boolean {
  return byte <= SPACE && (isPadding(byte) || byte === CR || byte === LF);
}

function endsScalar(byte: number): boolean {
  return byte === COMMA || byte === CLOSE_OBJECT || byte === CLOSE_LIST;
}

/** Whether an escape follows a backslash. */
function isEscape(bytes: Buffer, at: number): boolean {
  if (bytes[at] !== LOWER_U) return SHORT_ESCAPES.has(bytes[at]);
  for (let digit = 1; digit <= 4; digit++) if (!HEX_DIGITS.has(bytes[at + digit])) return false;
  return true;
}
