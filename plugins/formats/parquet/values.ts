import { Cells, lookUp, printedBytes, type HybridReader } from 'datax-ts/files';
import { addValues, readValues, TOO_FEW } from '../common/plain/plain-values.js';
import type { ValueType } from '../common/plain/value-types.js';
import type { PageBytes } from './page-bytes.js';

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

/** Each entry is turned into text once. */
export class Dictionary {
  readonly entries = new Cells();
  longest = 0;

  /** Replaces the entries. `claim` throws if they would take too much memory. */
  load(plain: Buffer, count: number, type: ValueType, claim: (bytes: number) => void): this {
    if (count * (type.width || 4) > plain.length) throw new Error(TOO_FEW);
    claim(count * 8 + (type.form ? count * printedBytes(type) : plain.length));
    readValues(type, plain, count, this.entries);
    const { spans } = this.entries;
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
    this.indexes.read(scratch, count);
    lookUp(dictionary.entries, dictionary.longest, scratch.subarray(0, count), cells);
  }
}
