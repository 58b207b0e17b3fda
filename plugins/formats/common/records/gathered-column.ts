import { Cells, GrowingBuffer, type ColumnCells } from 'datax-ts/files';
import { readValues } from '../plain/plain-values.js';
import type { ValueType } from '../plain/value-types.js';
import type { Input } from './input.js';

const SHORT_COPY = 64;

/** One column of the records of a batch, laid out as in a Parquet page, so that its values are printed together. */
export class GatheredColumn implements ColumnCells {
  readonly cells = new Cells();
  readonly present = 1;
  definitions = new Uint32Array(16);
  /** All values of a column have the same. */
  private type?: ValueType;
  private readonly values = new GrowingBuffer();
  private count = 0;

  add(row: number, type: ValueType, { bytes, view }: Input, at: number, size: number): void {
    const { values } = this;
    this.type = type;
    this.count++;
    this.setLevel(row, this.present);
    values.reserve(size + 4);
    if (type.width === 0) {
      values.view.setInt32(values.length, size, true);
      values.length += 4;
    }
    if (size > SHORT_COPY) return values.append(bytes.subarray(at, at + size));
    const { length } = values;
    let done = 0;
    for (; done + 4 <= size; done += 4)
      values.view.setInt32(length + done, view.getInt32(at + done, true), true);
    for (; done < size; done++) values.bytes[length + done] = bytes[at + done];
    values.length += size;
  }

  setLevel(row: number, level: number): void {
    if (row === this.definitions.length) {
      const larger = new Uint32Array(row * 2);
      larger.set(this.definitions);
      this.definitions = larger;
    }
    this.definitions[row] = level;
  }

  /** Fills `cells`, and starts the next batch. */
  print(onFlaw: (row: number, reason: string, stored: Buffer) => void): void {
    const { type, cells, values, count } = this;
    if (type) readValues(type, values.content, count, cells);
    values.length = this.count = 0;
    if (!type || cells.flaws.size === 0) return;
    for (let row = 0, index = 0, at = 0; index < count; row++) {
      if (this.definitions[row] !== this.present) continue;
      const start = type.width > 0 ? at : at + 4;
      at = start + (type.width || values.view.getInt32(at, true));
      const reason = cells.flaws.get(index++);
      if (reason) onFlaw(row, reason, values.bytes.subarray(start, at));
    }
  }
}
