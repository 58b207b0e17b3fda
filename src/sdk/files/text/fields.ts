import { BARE, FIELD_BYTES, NULL_FIELD } from '../../../kernel/wasm/codes.js';
import type { Workspace } from '../../../kernel/workspace.js';
import { isPadding } from './dialect.js';

/** The most fields that a record may have. */
export const MAX_FIELDS = 100_000;

/** Where one record's fields lie in a window. It is reused from record to record. */
export class Fields {
  count = 0;
  /** The start and end of each field. NULL is -1, -1. */
  spans = new Int32Array(128);
  /** @internal */
  kinds = new Uint8Array(64);

  /** @internal Copies the kernel's fields, which lie `step` bytes apart, and moves their places by `shift`. */
  load({ view }: Workspace, table: number, count: number, shift: number, step = FIELD_BYTES): void {
    if (count > this.kinds.length) {
      this.spans = new Int32Array(count * 4);
      this.kinds = new Uint8Array(count * 2);
    }
    const { spans, kinds } = this;
    this.count = count;
    for (let field = 0, at = table; field < count; field++, at += step) {
      kinds[field] = view.getInt32(at + 8, true);
      spans[field * 2] = kinds[field] === NULL_FIELD ? -1 : view.getUint32(at, true) + shift;
      spans[field * 2 + 1] = kinds[field] === NULL_FIELD ? -1 : view.getUint32(at + 4, true) + shift;
    }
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
}
