import { Cells, HybridReader, type ColumnCells } from 'datax-ts/files';
import type { ValueType } from '../common/plain/value-types.js';
import type { Leaf } from './fields.js';
import type { PageBudget } from './page-budget.js';
import { PageReader, type ChunkSource, type Page } from './page-reader.js';
import { toPlain } from './to-plain.js';
import { Dictionary, DictionaryValues, PlainValues, type Values } from './values.js';

/** A dictionary with more entries than so many runs have rows is left plain. */
const PRINTED_RUNS = 4;

/** Gives a column's rows in runs. Its cells and levels are those of the last `take`. */
export interface ColumnReader extends ColumnCells {
  /** How many rows `take` can give before `load` is due. */
  readonly ready: number;
  readonly cellBytes: number;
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
  private readonly dictionary: Dictionary;
  private page?: Page;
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
    this.dictionary = new Dictionary(type, settings.runLength * PRINTED_RUNS);
    this.pages = new PageReader(leaf, settings.budget, settings.windowBytes);
  }

  get cellBytes(): number {
    return this.values?.cellBytes ?? 0;
  }

  startChunk(source: ChunkSource, count: number): void {
    this.pages.start(source);
    this.left = count;
    this.ready = 0;
    this.dictionary.clear();
  }

  async load(): Promise<void> {
    const { leaf, dictionary } = this;
    while (this.ready === 0) {
      const page = await this.pages.next();
      if (page.isDictionary) {
        dictionary.load(page.values.take(), page.count, (bytes) =>
          this.settings.budget.claim(dictionary, bytes),
        );
        this.pages.shrink();
        continue;
      }
      if (page.count > this.left) throw new Error('the pages have more values than the footer states');
      this.definitionRuns = levelsIn(page.definitions, leaf.definition);
      this.repetitionRuns = levelsIn(page.repetitions, leaf.repetition);
      this.values = this.valuesOf(page);
      this.page = page;
      this.ready = page.count;
    }
  }

  take(count: number): void {
    const { definitions, present } = this;
    this.repetitionRuns?.read(this.repetitions, count);
    const hasAll = !this.definitionRuns || this.definitionRuns.read(definitions, count) === present;
    this.values?.take(hasAll ? count : countOf(present, definitions, count), this.cells);
    this.ready -= count;
    this.left -= count;
    if (this.ready === 0) this.page?.values.finish();
  }

  close(): void {
    this.pages.close();
  }

  private valuesOf(page: Page): Values {
    const { type, indexes } = this;
    const { encoding } = page;
    if (encoding === 'RLE_DICTIONARY' || encoding === 'PLAIN_DICTIONARY') {
      const values = page.values.take();
      return new DictionaryValues(
        this.dictionary,
        new HybridReader(values.subarray(1), values[0] ?? 0),
        indexes,
      );
    }
    if (type.column.type === 'bool' && (encoding === 'PLAIN' || encoding === 'RLE')) {
      const values = page.values.take();
      const bits = encoding === 'RLE' ? new HybridReader(values.subarray(4), 1) : HybridReader.ofBits(values);
      return new DictionaryValues(
        new Dictionary(type, 2).load(Buffer.of(0, 1), 2, () => {}),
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

/** No level may be above `highest`. NULLs come in no order, so this has no branch. */
function countOf(highest: number, levels: Uint32Array, count: number): number {
  let lower = 0;
  let signs = 0;
  for (let i = 0; i < count; i++) {
    lower += (levels[i] - highest) >>> 31;
    signs |= highest - levels[i];
  }
  if (signs < 0) throw new Error('the levels of a page are damaged');
  return count - lower;
}
