import type { Kernel, Span } from '../../../kernel/kernel.js';
import { FIELD_BYTES } from '../../../kernel/wasm/codes.js';
import { Workspace } from '../../../kernel/workspace.js';
import type { TextWindow } from '../../plugin/format.js';
import { LF, type Dialect } from './dialect.js';
import { MAX_FIELDS } from './fields.js';

// Pieces grow up to a size that stays in the processor's cache. Only a longer record makes a larger one.
const FIRST_BYTES = 1 << 11;
export const PIECE_BYTES = 1 << 16;
const FOUND_BYTES = 32;

/** The kernel's copy of a part of a window. It lasts until another user opens the workspace. */
export class TextPiece {
  workspace!: Workspace;
  /** The table for a record's fields, and the numbers that a scan has found. */
  fields: Span = [0, 0];
  found = 0;
  /** What to add to a place in the window to get its place in the workspace. */
  shift = 0;
  /** The most bytes that it can hold in this `turn` of the workspace. */
  capacity = 0;
  turn = -1;
  /** The length of the longest sign. */
  readonly lookahead: number;
  /** The part of the window that it has. The kernel may have changed what lies before `start`. */
  start = 0;
  end = 0;
  private first = 0;
  private size = 0;
  private text?: TextWindow;
  private fill = -1;

  constructor(private readonly dialect: Dialect) {
    this.lookahead = Math.max(dialect.delimiter.length, dialect.lineBreak.length, '\r\n'.length);
  }

  /** Makes sure that it has the text that comes next. Returns its place. */
  seek(text: TextWindow, at = text.at): number {
    const isOurs = this.turn === Workspace.turn;
    if (!isOurs || text !== this.text || text.fills !== this.fill)
      this.copy(text, at, isOurs ? this.size : FIRST_BYTES);
    else if (at < this.start || at >= this.end) this.copy(text, at, this.size);
    return at + this.shift;
  }

  /** For a record that it does not hold whole. False if the window has no more of it either. */
  extend(text: TextWindow, at = text.at): boolean {
    if (this.end === text.end) return false;
    this.copy(text, at, Math.max(Math.min(this.size * 4, PIECE_BYTES), (this.end - at) * 2));
    return true;
  }

  run<Result>(work: (kernel: Kernel) => Result): Result {
    return this.workspace.run(work);
  }

  /** One of the numbers that the last call has found. */
  number(index: number): number {
    return this.workspace.view.getUint32(this.found + index * 4, true);
  }

  private copy(text: TextWindow, at: number, size: number): void {
    const length = Math.min(size, text.end - at);
    if (this.turn !== Workspace.turn || length > this.capacity) this.open(Math.max(length, PIECE_BYTES));
    const { bytes } = this.workspace;
    this.text = text;
    this.fill = text.fills;
    this.size = Math.min(size, PIECE_BYTES);
    this.start = at;
    this.end = at + length;
    this.shift = this.first - at;
    bytes[this.first + text.bytes.copy(bytes, this.first, at, this.end)] = LF;
    const isLast = text.ended && this.end === text.end;
    const lookahead = isLast || this.pausesAfterLine(text) ? 0 : this.lookahead;
    this.run((kernel) => kernel.setText(this.first + length, lookahead, isLast));
  }

  /** The last record of a quiet pipe need not wait for the next, unless a sign may go on after its line feed. */
  private pausesAfterLine(text: TextWindow): boolean {
    if (!text.isQuiet || text.bytes[this.end - 1] !== LF) return false;
    const { delimiter, lineBreak } = this.dialect;
    return !delimiter.includes(LF) && !lineBreak.subarray(0, -1).includes(LF);
  }

  private open(capacity: number): void {
    const workspace = (this.workspace = Workspace.open());
    const { delimiter, lineBreak, quote, comment, backslash } = this.dialect;
    const signs = [workspace.putToken(delimiter), workspace.putToken(lineBreak)];
    this.turn = Workspace.turn;
    this.capacity = capacity;
    this.fields = workspace.reserve(MAX_FIELDS * FIELD_BYTES);
    [this.found] = workspace.reserve(FOUND_BYTES);
    // A line feed follows the text. Undoing an escape there writes a whole block back.
    [this.first] = workspace.reserve(capacity + 16);
    this.run((kernel) => kernel.setDialect(signs[0], signs[1], quote, comment, backslash));
  }
}
