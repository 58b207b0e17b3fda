import { isPadding } from './dialect.js';

/** The kind of a field that is written as it stands, so it may be the text that means NULL. */
export const BARE = 0;
export const QUOTED = 1;
/** Added to either of the above while the field still holds its escapes. */
export const ESCAPED = 2;

/** The most fields that a record may have. */
export const MAX_FIELDS = 100_000;

/** Where one record's fields lie in a window. It is reused from record to record. */
export class Fields {
  count = 0;
  /** The start and end of each field. NULL is -1, -1. */
  spans = new Int32Array(128);
  kinds = new Uint8Array(64);
  /** For an `ESCAPED` field, a place before which it has no escape. */
  firstEscapes = new Int32Array(64);

  set(index: number, start: number, end: number, kind = QUOTED): void {
    if (index >= this.kinds.length) this.grow(index * 2);
    this.spans[index * 2] = start;
    this.spans[index * 2 + 1] = end;
    this.kinds[index] = kind;
  }

  setNull(index: number): void {
    this.set(index, -1, -1, BARE);
  }

  /** The number of fields without the empty ones at the end. */
  get filledCount(): number {
    const { spans } = this;
    let { count } = this;
    while (count > 0 && spans[count * 2 - 2] === spans[count * 2 - 1]) count--;
    return count;
  }

  /** The places of the unquoted fields that start or end with a space or a tab. */
  padded(bytes: Buffer): number[] {
    const { count, spans, kinds } = this;
    const padded = [];
    for (let field = 0; field < count; field++) {
      const start = spans[field * 2];
      const end = spans[field * 2 + 1];
      if (kinds[field] === BARE && end > start && (isPadding(bytes[start]) || isPadding(bytes[end - 1])))
        padded.push(field);
    }
    return padded;
  }

  private grow(capacity: number): void {
    const { spans, kinds, firstEscapes } = this;
    this.spans = new Int32Array(capacity * 2);
    this.spans.set(spans);
    this.kinds = new Uint8Array(capacity);
    this.kinds.set(kinds);
    this.firstEscapes = new Int32Array(capacity);
    this.firstEscapes.set(firstEscapes);
  }
}
