import { Cells, GrowingBuffer, lookUp, printedBytes, type HybridReader } from 'datax-ts/files';
import { addValues, readValues, TOO_FEW } from '../common/plain/plain-values.js';
import type { ValueType } from '../common/plain/value-types.js';
import type { PageBytes } from './page-bytes.js';

// The plain values that were last picked, from whichever dictionary.
const picked = new GrowingBuffer();

/** The values of one page. */
export interface Values {
  /** About the most that a cell takes. */
  readonly cellBytes: number;
  /** Replaces what `cells` holds with the next values. */
  take(count: number, cells: Cells): void;
}

export class PlainValues implements Values {
  readonly cellBytes: number;

  constructor(
    private readonly bytes: PageBytes,
    count: number,
    private readonly type: ValueType,
  ) {
    this.cellBytes = type.form ? printedBytes(type) : bytes.left / count;
  }

  take(count: number, cells: Cells): void {
    const { bytes, type } = this;
    cells.clear(count);
    while (cells.count < count) {
      const size = addValues(type, bytes.rest, count - cells.count, cells);
      if (size > 0) bytes.pass(size);
      else if (bytes.left > bytes.rest.length) bytes.need(bytes.rest.length * 2 + 1);
      else throw new Error(TOO_FEW);
    }
  }
}

export class Dictionary {
  /** About the most that a cell takes. */
  cellBytes = 0;
  private count = 0;
  private isPrinted = true;
  /** The entries' texts, or in `text` alone their plain values. */
  private readonly entries = new Cells();

  /** Up to `mostPrinted` entries of a fixed width are turned into text once. More would take several times the memory. */
  constructor(
    private readonly type: ValueType,
    private readonly mostPrinted: number,
  ) {}

  clear(): void {
    this.count = this.cellBytes = 0;
    this.isPrinted = true;
    this.entries.clear(0);
  }

  /** Replaces the entries. `claim` throws if they would take too much memory. */
  load(plain: Buffer, count: number, claim: (bytes: number) => void): this {
    const { type, entries } = this;
    if (count * (type.width || 4) > plain.length) throw new Error(TOO_FEW);
    this.clear();
    this.count = count;
    this.isPrinted = !type.form || type.width === 0 || count <= this.mostPrinted;
    if (!this.isPrinted) {
      claim(plain.length);
      entries.text.append(plain);
      this.cellBytes = printedBytes(type);
      return this;
    }
    claim(count * 8 + (type.form ? count * printedBytes(type) : plain.length));
    readValues(type, plain, count, entries);
    const { spans } = entries;
    for (let i = 0; i < count; i++)
      this.cellBytes = Math.max(this.cellBytes, spans[i * 2 + 1] - spans[i * 2]);
    return this;
  }

  /** Replaces what `cells` holds with these entries. */
  pick(indexes: Uint32Array, cells: Cells): void {
    const { type, entries, count } = this;
    if (this.isPrinted) return lookUp(entries, this.cellBytes, indexes, cells);
    const { width } = type;
    picked.length = 0;
    picked.reserve(indexes.length * width);
    for (let i = 0; i < indexes.length; i++) {
      if (indexes[i] >= count) throw new Error('a value is not in the dictionary');
      picked.copy(entries.text.view, indexes[i] * width, (indexes[i] + 1) * width);
    }
    readValues(type, picked.content, indexes.length, cells);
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
    this.cellBytes = dictionary.cellBytes;
  }

  take(count: number, cells: Cells): void {
    this.indexes.read(this.scratch, count);
    this.dictionary.pick(this.scratch.subarray(0, count), cells);
  }
}
