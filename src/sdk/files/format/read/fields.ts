/** Written as it stands, so it may be the text that means NULL. */
export const BARE = 0;
export const QUOTED = 1;
/** Added to either of the above while the field still holds its escapes. */
export const ESCAPED = 2;

export const MAX_FIELDS = 100_000;

/** Where one record's fields lie in a window. It is reused from record to record. */
export class Fields {
  count = 0;
  /** The start and end of each field. NULL is -1, -1. */
  spans = new Int32Array(128);
  kinds = new Uint8Array(64);
  /** For an `ESCAPED` field, a place before which it has no escape. */
  firstEscapes = new Int32Array(64);

  set(index: number, start: number, end: number, kind: number): void {
    if (index >= this.kinds.length) this.grow(index * 2);
    this.spans[index * 2] = start;
    this.spans[index * 2 + 1] = end;
    this.kinds[index] = kind;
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
