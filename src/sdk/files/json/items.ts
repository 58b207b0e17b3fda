import { GrowingBuffer } from '../../../bytes/growing-buffer.js';
import type { Span } from '../../../kernel/kernel.js';
import * as code from '../../../kernel/wasm/codes.js';
import { Workspace } from '../../../kernel/workspace.js';
import { DataxError, type Chunks } from '../../plugin/index.js';
import { BACKSLASH, CR, LF, SPACE, startsWith, UTF8_BOM } from '../text/dialect.js';
import { pathTreeOf, type PathTree } from './path-tree.js';
import { isSamePath, type ItemSelection, type JsonPath, type PathColumn } from './paths.js';

const PIECE_BYTES = 1 << 17;
const MOST_DEPTH = 1000;
const MOST_SHOWN_KEYS = 30;
const [TAB, QUOTE, COMMA, COLON, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('\t",:[]{}');
const SCALAR = /^(null|true|false|NaN|-?Infinity|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)$/;
const NO_COLUMNS: PathColumn[] = [];

/** Those of the last text. New ones for each page of an API would keep the garbage collector busy. */
let spareBuffers: GrowingBuffer[] = [];

/** What `JsonItems` does beside finding the items. */
export interface ItemOptions {
  /** The limit of one item, and of any one text or number around the items. */
  maxRecordBytes: number;
  /** Adds empty lines, so that an item which starts a line of the document keeps that line's number. */
  keepsLines?: boolean;
  /** Takes a null in place of the items for an empty list. */
  allowsNull?: boolean;
  /** Gets each plain value outside the items, as its exact text. `path` lasts only for the call. */
  onValue?(path: JsonPath, text: string | null): void;
  /** Gets the text of the items as it was, in pieces. */
  onItemText?(bytes: Buffer): void;
}

/** Where the text at hand and the room for its lines lie, in one turn of the workspace. */
interface Placed {
  workspace: Workspace;
  turn: number;
  text: number;
  tree: number;
  scratch: Span;
  output: Span;
  found: number;
}

/**
 * Turns one text of JSON documents into a line for each item, while it streams. It walks what lies around the items,
 * and has the kernel take those. No value is parsed, so none can change.
 */
export class JsonItems {
  /** The items so far. */
  count = 0;
  /** Whether they came in a list. */
  isList = false;
  /** Whether the text has had a whole document. */
  hasDocument = false;
  /** Whether its error is that the text ended inside a document. */
  isCut = false;
  /** The columns that no item has had so far. */
  readonly unmet: Set<PathColumn>;
  private readonly tree: PathTree;
  private readonly input = spareBuffers.pop() ?? new GrowingBuffer();
  private readonly output = spareBuffers.pop() ?? new GrowingBuffer();
  private placed?: Placed;
  private outputRoom = 2 * PIECE_BYTES;
  private at = 0;
  /** The bytes that came before `input`. */
  private dropped = 0;
  private isLast = false;
  /** The line breaks that were passed, less those that were written. */
  private lag = 0;
  /** A key for each open object, and an index for each open list. */
  private readonly path: JsonPath = [];
  private expected: 'value' | 'first value' | 'key' | 'first key' | 'colon' | 'comma' = 'value';
  private isInItems = false;
  private hasFound = false;
  private readonly topKeys = new Set<string>();

  /** Without a selection it gives no lines, and only reports the values. */
  constructor(
    private readonly selection: ItemSelection | undefined,
    private readonly options: ItemOptions,
  ) {
    this.tree = pathTreeOf(selection?.columns ?? NO_COLUMNS);
    this.unmet = new Set(selection?.columns);
  }

  /** The lines for a text in UTF-8. Call it once. It throws unless that is one or more whole documents, each with the selected path. */
  async *lines(chunks: Chunks): Chunks {
    let awaited = 0;
    for await (const chunk of chunks)
      for (let from = 0; from < chunk.length; from += PIECE_BYTES) {
        this.input.append(chunk.subarray(from, from + PIECE_BYTES));
        if (this.input.length < awaited) continue;
        yield* this.scan();
        // Doubling keeps the cost of scanning a long item again and again linear.
        const { length } = this.input;
        awaited = length > PIECE_BYTES ? Math.min(length * 2, this.options.maxRecordBytes + 1) : 0;
      }
    this.isLast = true;
    yield* this.scan();
    this.output.length = 0;
    spareBuffers = [this.output, this.input].filter(({ bytes }) => bytes.length <= 8 * PIECE_BYTES);
  }

  private *scan(): Iterable<Buffer> {
    const { input, output } = this;
    this.placed = undefined;
    output.length = 0;
    try {
      while (this.step());
      this.checkRest();
    } catch (error) {
      // Whoever counts the lines then names the right one.
      if (this.options.keepsLines && this.lag > 0)
        output.append(Buffer.alloc(Math.min(this.lag, 1 << 24), LF));
      yield output.content;
      throw error;
    }
    input.bytes.copyWithin(0, this.at, input.length);
    input.length -= this.at;
    this.dropped += this.at;
    this.at = 0;
    if (output.length > 0) yield output.content;
  }

  private checkRest(): void {
    const { maxRecordBytes } = this.options;
    const left = this.input.length - this.at;
    if (left > maxRecordBytes) {
      const problem = `the value at byte ${this.dropped + this.at} is longer than maxRecordBytes (${maxRecordBytes})`;
      throw new DataxError(
        'RECORD_SIZE',
        `${problem}, or is never closed. If it holds the rows, name their list in resultKey`,
      );
    }
    this.isCut = this.isLast && (left > 0 || this.path.length > 0);
    if (this.isCut) throw this.damage('the JSON is cut short, or something is never closed');
  }

  /** Moves past one token or some items. False if that needs more text. */
  private step(): boolean {
    const { path, expected } = this;
    const { bytes, length } = this.input;
    const start = this.at;
    if (this.dropped + start === 0 && startsWith(bytes, 0, length, UTF8_BOM)) this.at = UTF8_BOM.length;
    for (; this.at < length && isSpace(bytes[this.at]); this.at++) if (bytes[this.at] === LF) this.lag++;
    if (this.isInItems || (this.count > 0 && !this.isList && this.selection?.path.length === 0))
      this.options.onItemText?.(bytes.subarray(start, this.at));
    if (this.at === length) return false;
    const byte = bytes[this.at];
    const last = path.at(-1);
    const mayClose = expected === 'comma' || expected === 'first key' || expected === 'first value';
    if (mayClose && byte === (typeof last === 'number' ? CLOSE_LIST : CLOSE_OBJECT)) {
      path.pop();
      this.isInItems = false;
      this.at++;
      return this.endValue();
    }
    if (expected === 'value' || expected === 'first value') return this.takeValue(byte);
    if (expected === 'colon') return this.takeSign(COLON, 'value');
    if (expected !== 'comma') return this.takeKey(byte);
    if (typeof last === 'number') path[path.length - 1] = last + 1;
    return this.takeSign(COMMA, typeof last === 'number' ? 'value' : 'key');
  }

  private takeSign(sign: number, next: JsonItems['expected']): true {
    if (this.input.bytes[this.at] !== sign) throw this.damage();
    if (this.isInItems) this.options.onItemText?.(Buffer.of(sign));
    this.at++;
    this.expected = next;
    return true;
  }

  private takeKey(byte: number): boolean {
    if (byte !== QUOTE) throw this.damage();
    const key = this.takeString();
    if (key === undefined) return false;
    this.path[this.path.length - 1] = key;
    if (this.path.length === 1 && this.topKeys.size < MOST_SHOWN_KEYS) this.topKeys.add(key.slice(0, 50));
    this.expected = 'colon';
    return true;
  }

  private takeValue(byte: number): boolean {
    const { path, selection } = this;
    if (this.isInItems) return this.takeItems(code.IN_LIST);
    const opens = byte === OPEN_LIST || byte === OPEN_OBJECT;
    if (path.length === 0 && !opens) {
      if (byte === UTF8_BOM[0] && this.dropped + this.input.length < UTF8_BOM.length) return false;
      throw this.damage(this.hasDocument ? 'other text follows the JSON' : 'this is no JSON object or list');
    }
    const isSelected = selection !== undefined && isSamePath(path, selection.path);
    if (isSelected && this.hasFound) throw this.misfit('is there twice');
    if (
      isSelected &&
      opens &&
      selection.holds !== 'list' &&
      (byte === OPEN_OBJECT || selection.holds === 'item')
    )
      return this.takeItems(path.length === 0 ? code.IN_SEQUENCE : code.ALONE);
    if (opens) {
      if (isSelected && byte === OPEN_OBJECT) throw this.misfit('is an object, not a list');
      if (path.length === MOST_DEPTH) throw this.damage(`the JSON is more than ${MOST_DEPTH} levels deep`);
      if (isSelected) this.isInItems = this.isList = this.hasFound = true;
      path.push(byte === OPEN_LIST ? 0 : '');
      return this.takeSign(byte, byte === OPEN_LIST ? 'first value' : 'first key');
    }
    const text = byte === QUOTE ? this.takeString() : this.takeScalar();
    if (text === undefined) return false;
    if (isSelected && !(text === null && this.options.allowsNull))
      throw this.misfit(`is ${text === null ? 'null' : 'a plain value'}, not a list`);
    this.hasFound ||= isSelected;
    this.options.onValue?.(path, text);
    return this.endValue();
  }

  private endValue(): true {
    this.expected = this.path.length > 0 ? 'comma' : 'value';
    if (this.path.length > 0) return true;
    if (this.selection && !this.hasFound)
      throw this.misfit(`is missing. The document has the keys ${JSON.stringify([...this.topKeys])}`);
    this.hasDocument = true;
    this.hasFound = false;
    this.topKeys.clear();
    return true;
  }

  private takeString(): string | undefined {
    const { bytes, length } = this.input;
    let end = this.at + 1;
    while (end < length && bytes[end] !== QUOTE) end += bytes[end] === BACKSLASH ? 2 : 1;
    if (end >= length) return undefined;
    try {
      const text = JSON.parse(bytes.toString('utf8', this.at, end + 1)) as string;
      this.at = end + 1;
      return text;
    } catch {
      throw this.damage();
    }
  }

  private takeScalar(): string | null | undefined {
    const { bytes, length } = this.input;
    let end = this.at;
    while (end < length && !endsScalar(bytes[end])) end++;
    if (end === length) return undefined;
    const text = bytes.toString('latin1', this.at, end);
    if (!SCALAR.test(text)) throw this.damage();
    this.at = end;
    return text === 'null' ? null : text;
  }

  private takeItems(setting: number): boolean {
    const { input, options } = this;
    const { workspace, text, tree, scratch, output, found } = this.place();
    const result = workspace.run((kernel) =>
      kernel.takeItems(
        text + this.at,
        text + input.length,
        this.isLast,
        setting,
        tree,
        ...scratch,
        ...output,
        options.keepsLines ?? false,
        this.lag,
        found,
      ),
    );
    const [end, outputEnd, count, passed, written] = workspace.numbersAt(found, 5);
    if (count === 0) {
      if (result === code.BAD_ITEM) throw this.damage('this item is not valid JSON');
      if (result !== code.NO_ROOM) return false;
      this.outputRoom *= 4;
      this.placed = undefined;
      return true;
    }
    this.output.append(workspace.bytes.subarray(output[0], outputEnd >>> 0));
    options.onItemText?.(input.bytes.subarray(this.at, end - text));
    for (const column of this.unmet)
      if (workspace.view.getInt32(tree + (this.tree.stamps.get(column) ?? 0)) !== 0)
        this.unmet.delete(column);
    this.at = end - text;
    this.count += count;
    // On one long line, the output runs ahead for good.
    this.lag = Math.max(this.lag + passed - written, -(2 ** 30));
    this.hasFound = true;
    return this.endValue();
  }

  private place(): Placed {
    if (this.placed?.turn === Workspace.turn) return this.placed;
    const workspace = Workspace.open();
    const { content } = this.input;
    return (this.placed = {
      workspace,
      turn: Workspace.turn,
      text: workspace.put(content),
      tree: workspace.put(this.tree.bytes),
      scratch: workspace.reserve(content.length + 32),
      output: workspace.reserve(content.length + this.outputRoom),
      found: workspace.reserve(20)[0],
    });
  }

  /** It quotes nothing, since a server's answer may hold a secret. */
  private damage(problem = 'the JSON is not valid'): DataxError {
    return new DataxError('SCHEMA', `${problem} (at byte ${this.dropped + this.at})`);
  }

  private misfit(problem: string): DataxError {
    const steps = this.selection?.path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`));
    return new DataxError('SCHEMA', `$${steps?.join('')}, which is to hold the rows, ${problem}`);
  }
}

function isSpace(byte: number): boolean {
  return byte === SPACE || byte === LF || byte === CR || byte === TAB;
}

function endsScalar(byte: number): boolean {
  return byte <= SPACE || byte === COMMA || byte === CLOSE_LIST || byte === CLOSE_OBJECT;
}
