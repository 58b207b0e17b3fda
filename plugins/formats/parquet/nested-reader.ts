// Lists, maps and structs are put together from their leaves' levels, as JSON text.

import { Cells, tooLarge } from 'datax-ts/files';
import { toJson } from '../common/plain/value-types.js';
import type { Field } from './fields.js';
import type { ColumnReader, LeafReader } from './leaf-reader.js';

const RUN_BYTES = 1 << 18;
/** What holding a value costs beside its text. */
const ENTRY_BYTES = 8;
const DAMAGED = 'the levels of a nested column do not agree';

interface Entry {
  repetition: number;
  definition: number;
  json?: string;
  flaw?: string;
}

/** A leaf's entries, in whole rows. */
class LeafRows {
  /** The last one may go on in the next page. */
  private rows: Entry[][] = [];
  private nextRow = 0;
  private lastRowBytes = 0;
  private row: Entry[] = [];
  private at = 0;

  constructor(
    private readonly reader: LeafReader,
    private readonly maxRecordBytes: number,
  ) {}

  get wholeRows(): number {
    return this.rows.length - this.nextRow - Number(this.reader.left > 0);
  }

  get isUsedUp(): boolean {
    return this.nextRow === this.rows.length && this.reader.left === 0;
  }

  /** Undefined at the end of the row. */
  get current(): Entry | undefined {
    return this.row[this.at];
  }

  async load(): Promise<void> {
    const { reader } = this;
    if (this.wholeRows > 0) return;
    this.rows = this.rows.slice(this.nextRow);
    this.nextRow = 0;
    while (this.wholeRows <= 0) {
      if (reader.left === 0) throw new Error('the column has fewer rows than the footer states');
      await reader.load();
      this.add(
        Math.min(reader.ready, reader.definitions.length, Math.ceil(RUN_BYTES / (reader.cellBytes + 1))),
      );
    }
  }

  startRow(): void {
    this.row = this.rows[this.nextRow++];
    this.at = 0;
  }

  next(): Entry {
    if (this.at === this.row.length) throw new Error(DAMAGED);
    return this.row[this.at++];
  }

  private add(count: number): void {
    const { reader, rows } = this;
    reader.take(count);
    const { text, spans, flaws } = reader.cells;
    for (let i = 0, value = 0; i < count; i++) {
      const entry: Entry = { repetition: reader.repetitions[i], definition: reader.definitions[i] };
      if (entry.definition === reader.present) {
        entry.flaw = flaws.get(value);
        entry.json = entry.flaw
          ? 'null'
          : toJson(reader.type.column, text.bytes, spans[value * 2], spans[value * 2 + 1]);
        value++;
      }
      if (entry.repetition === 0) {
        rows.push([]);
        this.lastRowBytes = 0;
      } else if (rows.length === 0) throw new Error(DAMAGED);
      rows[rows.length - 1].push(entry);
      this.lastRowBytes += ENTRY_BYTES + (entry.json?.length ?? 0);
      if (this.lastRowBytes > this.maxRecordBytes) throw tooLarge('a nested value', this.maxRecordBytes);
    }
  }
}

export class NestedReader implements ColumnReader {
  readonly cells = new Cells();
  readonly definitions: Uint32Array;
  readonly present = 1;
  cellBytes = 0;
  private readonly leaves: LeafRows[];
  private rows: { json: string; flaw?: string }[] = [];
  private flaw?: string;

  constructor(
    private readonly field: Field,
    readers: LeafReader[],
    private readonly maxRecordBytes: number,
  ) {
    this.leaves = readers.map((reader) => new LeafRows(reader, maxRecordBytes));
    this.definitions = new Uint32Array(readers[0].definitions.length);
  }

  get ready(): number {
    return this.rows.length;
  }

  async load(): Promise<void> {
    const { leaves, rows } = this;
    for (const leaf of leaves) await leaf.load();
    const count = leaves.reduce((least, { wholeRows }) => Math.min(least, wholeRows), Infinity);
    let size = 0;
    while (rows.length < count && size < RUN_BYTES) {
      for (const leaf of leaves) leaf.startRow();
      this.flaw = undefined;
      const json = this.occurrences(this.field, () => this.value(this.field));
      if (leaves.some(({ current }) => current)) throw new Error(DAMAGED);
      rows.push({ json, flaw: this.flaw });
      size += json.length;
    }
    this.cellBytes = size / rows.length;
  }

  take(count: number): void {
    const { cells, definitions } = this;
    cells.clear(count);
    let value = 0;
    this.rows.splice(0, count).forEach(({ json, flaw }, row) => {
      definitions[row] = Number(flaw !== undefined || json !== 'null');
      if (flaw) cells.reject(value++, flaw);
      if (flaw || json === 'null') return;
      cells.spans[value * 2] = cells.text.length;
      cells.text.append(Buffer.from(json));
      cells.spans[value++ * 2 + 1] = cells.text.length;
    });
    cells.count = value;
  }

  endGroup(): void {
    if (this.rows.length > 0 || !this.leaves.every(({ isUsedUp }) => isUsedUp))
      throw new Error('the column has more rows than the footer states');
  }

  private leafOf(field: Field, index = 0): LeafRows {
    return this.leaves[field.leaves[index].index - this.field.leaves[0].index];
  }

  /** Takes the one entry that each leaf has for a field that is NULL or an empty list. */
  private skipIfAbsent(field: Field): boolean {
    if ((this.leafOf(field).current?.definition ?? 0) >= field.definition) return false;
    for (let index = 0; index < field.leaves.length; index++)
      if (this.leafOf(field, index).next().definition >= field.definition) throw new Error(DAMAGED);
    return true;
  }

  /** A field that may be absent or repeated. `one` reads it once. */
  private occurrences(field: Field, one: () => string, [open, close] = '[]'): string {
    if (field.element.repetition_type !== 'REPEATED') return this.skipIfAbsent(field) ? 'null' : one();
    if (this.skipIfAbsent(field)) return open + close;
    let json = open + one();
    while (this.leafOf(field).current?.repetition === field.repetition) {
      json += `,${one()}`;
      if (json.length > this.maxRecordBytes) throw tooLarge('a nested value', this.maxRecordBytes);
    }
    return json + close;
  }

  private member(field: Field): string {
    return this.occurrences(field, () => this.value(field));
  }

  /** One occurrence of a field that is there. */
  private value(field: Field): string {
    const { element, children } = field;
    if (children.length === 0) {
      const { json, flaw } = this.leafOf(field).next();
      if (json === undefined) throw new Error(DAMAGED);
      this.flaw ??= flaw;
      return json;
    }
    const [inner] = children;
    const wraps = children.length === 1 && inner.element.repetition_type === 'REPEATED';
    const mark = wraps ? (element.logical_type?.type ?? element.converted_type) : undefined;
    const isMap = mark === 'MAP' || mark === 'MAP_KEY_VALUE';
    if (isMap && inner.children.length === 2) return this.occurrences(inner, () => this.pair(inner), '{}');
    if (isMap || mark === 'LIST')
      return this.occurrences(inner, () =>
        isItem(inner, field) ? this.value(inner) : this.member(inner.children[0]),
      );
    return `{${children.map((child) => `${JSON.stringify(child.element.name)}:${this.member(child)}`).join()}}`;
  }

  private pair({ children: [keyField, valueField] }: Field): string {
    const key = this.member(keyField);
    return `${key.startsWith('"') ? key : JSON.stringify(key)}:${this.member(valueField)}`;
  }
}

/** In older files a list's repeated field is its item, and not a wrapper of that. */
function isItem({ element, children }: Field, list: Field): boolean {
  if (children.length !== 1 || children[0].element.repetition_type === 'REPEATED') return true;
  return element.name === 'array' || element.name === `${list.element.name}_tuple`;
}
