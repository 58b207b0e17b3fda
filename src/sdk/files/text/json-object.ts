import { ESCAPED, FIELD_BYTES } from '../../../kernel/wasm/codes.js';
import { Workspace } from '../../../kernel/workspace.js';
import { Fields, MAX_FIELDS } from './fields.js';

export const MEMBER_BYTES = 2 * FIELD_BYTES;

/**
 * Finds the members of one JSON object. JSON.parse would round its numbers and reorder its keys. A string's
 * span leaves out the quotes, and any other value's is its JSON text.
 */
export class JsonObjectScanner {
  readonly keys = new Fields();
  readonly values = new Fields();
  private bytes: Buffer = Buffer.alloc(0);

  /** False unless the bytes are one valid object. */
  scan(bytes: Buffer, start: number, end: number): boolean {
    const workspace = Workspace.open();
    const members = workspace.reserve(MAX_FIELDS * MEMBER_BYTES);
    const closers = workspace.reserve(end - start);
    const text = workspace.put(bytes.subarray(start, end));
    const count = workspace.run((kernel) =>
      kernel.scanObject(text, text + end - start, ...members, ...closers, 0, 0),
    );
    this.bytes = bytes;
    this.keys.load(workspace, members[0], Math.max(count, 0), start - text, MEMBER_BYTES);
    this.values.load(workspace, members[0] + FIELD_BYTES, Math.max(count, 0), start - text, MEMBER_BYTES);
    return count >= 0;
  }

  keyAt(member: number): string {
    return this.textOf(this.keys, member);
  }

  /** Empty for null. */
  valueAt(member: number): string {
    return this.textOf(this.values, member);
  }

  private textOf({ spans, kinds }: Fields, member: number): string {
    const text = this.bytes.toString('utf8', spans[member * 2], spans[member * 2 + 1]);
    return kinds[member] & ESCAPED ? (JSON.parse(`"${text}"`) as string) : text;
  }
}
