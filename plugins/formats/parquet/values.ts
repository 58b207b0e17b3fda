import { isUtf8 } from 'node:buffer';
import { BadValue, withinRoom } from 'datax-ts/plugin';
import { viewOf } from 'datax-ts/files';
import type { Print } from '../common/plain/print.js';
import type { ValueType } from '../common/plain/value-types.js';
import { Cells, type Values } from './cells.js';
import type { HybridReader } from './hybrid.js';

const TOO_FEW = 'a page has fewer values than it states';

export class PlainValues implements Values {
  readonly cellBytes: number;
  private readonly view: DataView;
  private at = 0;

  constructor(
    private readonly bytes: Buffer,
    count: number,
    private readonly type: ValueType,
  ) {
    this.view = viewOf(bytes);
    this.cellBytes = type.print ? type.longest : bytes.length / count;
  }

  take(count: number, cells: Cells): void {
    cells.clear(count);
    if (this.type.print) return this.printEach(count, cells, this.type.print);
    this.copyAll(count, cells);
    if (this.type.column.type === 'string' && !isUtf8(cells.text.content)) rejectInvalidText(count, cells);
  }

  private printEach(count: number, cells: Cells, print: Print): void {
    const { view } = this;
    const { width, longest } = this.type;
    const { text, spans } = cells;
    if (count * width > view.byteLength - this.at) throw new Error(TOO_FEW);
    text.reserve(count * longest);
    const out = text.bytes;
    let { at } = this;
    let to = 0;
    for (let i = 0; i < count; i++) {
      const size = width || this.lengthAt((at += 4) - 4);
      try {
        spans[i * 2] = to;
        spans[i * 2 + 1] = to = print(view, at, size, out, to);
      } catch (error) {
        if (!(error instanceof BadValue)) throw error;
        cells.reject(i, error.message);
      }
      at += size;
    }
    this.at = at;
    text.length = withinRoom(out, to);
  }

  /** One copy for all. The lengths between them become zeros, so that one test of UTF-8 does too. */
  private copyAll(count: number, { text, spans }: Cells): void {
    const first = this.at;
    let at = first;
    for (let i = 0; i < count; i++) {
      spans[i * 2] = at + 4 - first;
      at += 4 + this.lengthAt(at);
      spans[i * 2 + 1] = at - first;
    }
    text.append(this.bytes.subarray(first, at));
    for (let i = 0; i < count; i++) text.view.setInt32(spans[i * 2] - 4, 0);
    this.at = at;
  }

  private lengthAt(at: number): number {
    const room = this.bytes.length - at - 4;
    const length = room < 0 ? -1 : this.view.getInt32(at, true);
    if (length < 0 || length > room) throw new Error(TOO_FEW);
    return length;
  }
}

function rejectInvalidText(count: number, cells: Cells): void {
  const { text, spans } = cells;
  for (let i = 0; i < count; i++)
    if (!isUtf8(text.bytes.subarray(spans[i * 2], spans[i * 2 + 1])))
      cells.reject(i, 'the text is not valid UTF-8');
}

/** Each entry is turned into text once. */
export class Dictionary {
  readonly entries = new Cells();
  count = 0;
  longest = 0;

  /** Replaces the entries. `claim` throws if they would take too much memory. */
  load(plain: Buffer, count: number, type: ValueType, claim: (bytes: number) => void): this {
    if (count * (type.width || 4) > plain.length) throw new Error(TOO_FEW);
    claim(count * 8 + (type.print ? count * type.longest : plain.length));
    new PlainValues(plain, count, type).take(count, this.entries);
    const { spans } = this.entries;
    this.count = count;
    this.longest = 0;
    for (let i = 0; i < count; i++) this.longest = Math.max(this.longest, spans[i * 2 + 1] - spans[i * 2]);
    return this;
  }
}

export class DictionaryValues implements Values {
  readonly cellBytes: number;

  /** `scratch` has room for as many indexes as are taken at once. */
  constructor(
    private readonly dictionary: Dictionary,
    private readonly indexes: HybridReader,
    private readonly scratch: Uint32Array,
  ) {
    this.cellBytes = dictionary.longest;
  }

  take(count: number, cells: Cells): void {
    const { scratch, dictionary } = this;
    const { text: source, spans: entries, flaws } = dictionary.entries;
    this.indexes.read(scratch, count);
    cells.clear(count);
    const { text, spans } = cells;
    text.reserve(count * this.cellBytes);
    for (let i = 0; i < count; i++) {
      const index = scratch[i];
      if (index >= dictionary.count) throw new Error('a value is not in the dictionary');
      spans[i * 2] = text.length;
      text.copy(source.view, entries[index * 2], entries[index * 2 + 1]);
      spans[i * 2 + 1] = text.length;
      if (entries[index * 2] < 0) cells.reject(i, flaws.get(index) ?? '');
    }
  }
}
