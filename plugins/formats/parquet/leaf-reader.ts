import type { ValueType } from '../common/plain/value-types.js';
import { Cells, type Values } from './cells.js';
import type { Leaf } from './fields.js';
import { HybridReader } from './hybrid.js';
import type { PageBudget } from './page-budget.js';
import { PageReader, type ChunkSource, type Page } from './page-reader.js';
import { toPlain } from './to-plain.js';
import { Dictionary, DictionaryValues, PlainValues } from './values.js';

/** Gives a column's rows in runs. */
export interface ColumnReader {
  /** How many rows `take` can give before `load` is due. */
  readonly ready: number;
  readonly cellBytes: number;
  /** After `take`: the values, and for each row a level that is `present` unless the row has NULL. */
  readonly cells: Cells;
  readonly definitions: Uint32Array;
  readonly present: number;
  load(): Promise<void>;
  take(count: number): void;
  /** Throws if the row group has ended and the column has not. */
  endGroup?(): void;
}

interface LeafSettings {
  budget: PageBudget;
  windowBytes: number;
  /** The most that is taken at once. */
  runLength: number;
}

/** Decodes the levels and values of one leaf. In a flat column each is a row. */
export class LeafReader implements ColumnReader {
  ready = 0;
  /** The values of the chunk that are not taken yet. */
  left = 0;
  readonly cells = new Cells();
  readonly present: number;
  readonly definitions: Uint32Array;
  readonly repetitions: Uint32Array;
  private readonly indexes: Uint32Array;
  private readonly pages: PageReader;
  private readonly dictionary = new Dictionary();
  private values?: Values;
  private definitionRuns?: HybridReader;
  private repetitionRuns?: HybridReader;

  constructor(
    readonly leaf: Leaf,
    readonly type: ValueType,
    private readonly settings: LeafSettings,
  ) {
    const levels = (): Uint32Array => new Uint32Array(settings.runLength);
    this.definitions = levels();
    this.repetitions = levels();
    this.indexes = levels();
    this.present = leaf.definition;
    this.pages = new PageReader(leaf, settings.budget, settings.windowBytes);
  }

  get cellBytes(): number {
    return this.values?.cellBytes ?? 0;
  }

  startChunk(source: ChunkSource, count: number): void {
    this.pages.start(source);
    this.left = count;
    this.ready = 0;
    this.dictionary.count = 0;
  }

  async load(): Promise<void> {
    const { leaf, dictionary } = this;
    while (this.ready === 0) {
      const page = await this.pages.next();
      if (page.isDictionary) {
        dictionary.load(page.values, page.count, this.type, (bytes) =>
          this.settings.budget.claim(dictionary, bytes),
        );
        continue;
      }
      if (page.count > this.left) throw new Error('the pages have more values than the footer states');
      this.definitionRuns = levelsIn(page.definitions, leaf.definition);
      this.repetitionRuns = levelsIn(page.repetitions, leaf.repetition);
      this.values = this.valuesOf(page);
      this.ready = page.count;
    }
  }

  take(count: number): void {
    const { definitions, present } = this;
    this.repetitionRuns?.read(this.repetitions, count);
    this.definitionRuns?.read(definitions, count);
    let valueCount = 0;
    for (let i = 0; i < count; i++) {
      if (definitions[i] === present) valueCount++;
      else if (definitions[i] > present) throw new Error('the levels of a page are damaged');
    }
    this.values?.take(valueCount, this.cells);
    this.ready -= count;
    this.left -= count;
  }

  close(): void {
    this.pages.close();
  }

  private valuesOf(page: Page): Values {
    const { type, indexes } = this;
    const { encoding, values } = page;
    if (encoding === 'RLE_DICTIONARY' || encoding === 'PLAIN_DICTIONARY')
      return new DictionaryValues(
        this.dictionary,
        new HybridReader(values.subarray(1), values[0] ?? 0),
        indexes,
      );
    if (type.column.type === 'bool' && (encoding === 'PLAIN' || encoding === 'RLE')) {
      const bits = encoding === 'RLE' ? new HybridReader(values.subarray(4), 1) : HybridReader.ofBits(values);
      return new DictionaryValues(
        new Dictionary().load(Buffer.of(0, 1), 2, type, () => {}),
        bits,
        indexes,
      );
    }
    const plain = toPlain(page, type.width, (bytes) => this.settings.budget.claim(this, bytes));
    return new PlainValues(plain, page.count, type);
  }
}

function levelsIn(bytes: Buffer, highest: number): HybridReader | undefined {
  return highest === 0 ? undefined : new HybridReader(bytes, 32 - Math.clz32(highest));
}
