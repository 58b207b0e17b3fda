import type {
  BlockRows,
  Container,
  ContainerReader,
  ReadContext,
  Reject,
  SeekableFile,
} from '../../plugin/format.js';
import { DataxError, type Batch, type Chunks, type Schema, type Storage } from '../../plugin/index.js';
import { asReadError, readRange } from '../file-bytes.js';
import { MAGIC_BYTES, otherFormat } from '../formats.js';
import { Bookmark } from './bookmark.js';
import { parseColumnSpecs, type ColumnSpec } from './column-specs.js';
import { Projection } from './projection.js';
import type { Range, RowFiles, Sample, SourceFile } from './row-files.js';
import { mismatchOf, type DirtyLine } from './sample.js';
import { SummedFile } from './summed-file.js';
import { UNITABLE } from './union.js';

/** The end of a record. It is part of the stored format. */
type BlockPosition = {
  /** Its block, and the records from there up to it. */
  offset: number;
  record: number;
  /** The number of the record that comes next. */
  line: number;
  /** The end of its block, and the checksum of the bytes up to there. */
  end: number;
  sum: string;
};

/** Reads files that have their own columns and compression. A record's number serves as its line. */
export class ContainerFiles implements RowFiles {
  private readonly specs?: ColumnSpec[];
  /** Files with equal columns get the same schema, so that writers plan once for all of them. */
  private readonly projections = new Map<string, Projection>();
  private readonly sampled = new Set<Projection>();

  constructor(
    private readonly storage: Storage,
    private readonly context: ReadContext,
    private readonly format: ContainerReader,
  ) {
    const { options, log } = context;
    this.specs = parseColumnSpecs(options.column, (message) => log.warn(message));
  }

  isCompressed(): boolean {
    return false;
  }

  async schemaOf(source: SourceFile): Promise<Schema | undefined> {
    const schema = source.size === 0 ? [] : (await this.open(this.fileOf(source))).projection.schema;
    return schema.length > 0 ? schema : undefined;
  }

  async *samples(source: SourceFile): AsyncIterable<Sample> {
    if (source.size === 0) return;
    const file = this.fileOf(source);
    const { container, projection } = await this.open(file);
    const { schema } = projection;
    if (schema.length === 0) return;
    const total = container.blocks && { rows: rowsIn(container.blocks), bytes: file.size };
    // A first block can be as large as its file, and the list of blocks has been checked.
    const first =
      total && this.sampled.has(projection) ? total : await readFirstRows(file, container, projection);
    if (first.rows > 0) this.sampled.add(projection);
    yield { file: file.name, schema, schemas: new Set(first.rows > 0 ? [schema] : []), ...(total ?? first) };
  }

  async *read(source: SourceFile, reject: Reject, range?: Range, bookmark?: Bookmark): AsyncIterable<Batch> {
    const plain = this.fileOf(source);
    const summed = bookmark && new SummedFile(plain, bookmark.checksum, range?.offset ?? 0);
    const from = bookmark?.from as BlockPosition | undefined;
    if (from && summed) {
      await summed.sumUpTo(Math.min(from.end, source.size));
      if (summed.end !== from.end || bookmark.checksum.value !== from.sum) throw differs(plain, from);
    }
    if (source.size === 0) return;
    const { container, projection } = await this.open(summed ?? plain);
    const end = range?.end ?? source.size;
    let { offset, line } = from ?? range ?? { offset: 0, line: container.firstLine ?? 1 };
    let record = 0;
    let toSkip = from?.record ?? 0;
    const listed = container.blocks?.filter((block) => block.offset >= offset && block.offset < end);
    let given = 0;
    for await (const block of container.read(offset, end, projection.wanted)) {
      const { rowCount, memory } = block.batch;
      this.checkBlock(block, container, offset, end);
      if (block.offset !== offset) record = 0;
      offset = block.offset;
      await summed?.sumUpTo(endOf(block, container, source.size));
      let row = Math.min(toSkip, rowCount);
      toSkip -= row;
      while (row < rowCount) {
        const to = Math.min(rowCount, row + (bookmark?.maxRows ?? Infinity));
        const batch = projection.apply(block, { from: row, to, file: plain.name, line }, reject);
        line += to - row;
        row = to;
        const position = summed && { offset, record: record + row, line, end: summed.end };
        yield position ? batch.withPosition({ ...position, sum: bookmark.checksum.value }) : batch;
      }
      record += rowCount;
      given += rowCount;
      memory.release();
    }
    if (from && toSkip > 0) throw differs(plain, from);
    if (listed && given !== rowsIn(listed))
      throw new DataxError(
        'PLUGIN',
        `${this.context.options.fileFormat}, read: it gave ${given} row(s) for blocks of ${plain.name} that have ${rowsIn(listed)}`,
      );
    await summed?.sumUpTo(end);
  }

  async contentId(source: SourceFile): Promise<string> {
    const bookmark = await Bookmark.create();
    await new SummedFile(this.fileOf(source), bookmark.checksum, 0).sumUpTo(source.size);
    return bookmark.contentId;
  }

  async divide(source: SourceFile, count: number): Promise<Range[]> {
    if (count < 2) return [];
    const { blocks = [] } = (await this.open(this.fileOf(source))).container;
    const share = rowsIn(blocks) / count;
    const ranges: Range[] = [];
    let before = 0;
    for (const { offset, rows } of blocks.filter((block) => block.rows > 0)) {
      // A block goes to the range that its middle falls in.
      if (before + rows / 2 >= share * ranges.length) {
        const last = ranges.at(-1);
        if (last) last.end = offset;
        ranges.push({ offset, end: source.size, line: before + 1 });
      }
      before += rows;
    }
    return ranges.length > 1 ? ranges : [];
  }

  /** A format that strays from the range that it was asked for would repeat rows. */
  private checkBlock({ offset, batch }: BlockRows, { schema }: Container, start: number, end: number): void {
    const refuse = (problem: string): never => {
      throw new DataxError('PLUGIN', `${this.context.options.fileFormat}, read: ${problem}`);
    };
    if (!(offset >= start && offset < end))
      refuse(`it gave a block at byte ${offset}, but the next must start from ${start} up to ${end}`);
    if (batch.schema.length !== schema.length)
      refuse(`it gave a batch of ${batch.schema.length} column(s), but its schema has ${schema.length}`);
  }

  private fileOf({ path, size, name = path }: SourceFile): SeekableFile {
    const { storage } = this;
    async function* read(start: number, end: number): Chunks {
      try {
        if (start < end) yield* storage.read(path, start, end);
      } catch (error) {
        const { code, message, transient, outage } = asReadError(error);
        throw new DataxError(code, `${name}: ${message}`, { transient, outage });
      }
    }
    return { name, size, read };
  }

  private noteNames(file: SeekableFile, { schema, unread }: Projection): void {
    // A job that lists indexes has asked for positions.
    if (!this.specs?.some(({ index, name }) => index !== undefined && name === undefined))
      UNITABLE.add(schema);
    if (unread.length > 0) this.context.onUnread?.(file.name, unread);
  }

  private async open(file: SeekableFile): Promise<{ container: Container; projection: Projection }> {
    const container = await this.format.open(file).catch(async (error: unknown) => {
      if (error instanceof DataxError && error.transient) throw error;
      const head = await readRange(file, 0, Math.min(file.size, MAGIC_BYTES));
      const problem = otherFormat(head, this.context);
      throw problem ? new DataxError('SCHEMA', `${file.name}: ${problem}`) : error;
    });
    // Hive leaves files without rows or columns, which no `column` would fit.
    const isBlank = container.schema.length === 0 && container.blocks?.length === 0;
    const key = isBlank ? '' : JSON.stringify(container.schema);
    try {
      const projection =
        this.projections.get(key) ??
        new Projection(
          container.schema,
          isBlank ? undefined : this.specs,
          this.context,
          this.format.commonType,
        );
      this.projections.set(key, projection);
      if (this.format.hasNames) this.noteNames(file, projection);
      return { container, projection };
    } catch (error) {
      throw error instanceof DataxError
        ? new DataxError(error.code, `${file.name}: ${error.message}`)
        : error;
    }
  }
}

async function readFirstRows(
  file: SeekableFile,
  container: Container,
  projection: Projection,
): Promise<{ rows: number; bytes: number }> {
  for await (const block of container.read(0, file.size, projection.wanted)) {
    const rows = block.batch.rowCount;
    const rejections: DirtyLine[] = [];
    const { firstLine: line = 1 } = container;
    const run = { from: 0, to: rows, file: file.name, line };
    const sound = projection.apply(block, run, (_, row, flaw) =>
      rejections.push({ ...flaw, line: line + row }),
    );
    for (const { memory } of [sound, block.batch]) memory.release();
    const mismatch = mismatchOf(sound.rowCount, rejections);
    if (mismatch)
      throw new DataxError('SCHEMA', `${file.name}, record ${mismatch.line}: ${mismatch.message}`);
    if (rows > 0) return { rows, bytes: endOf(block, container, file.size) - block.offset };
  }
  return { rows: 0, bytes: 0 };
}

function rowsIn(blocks: { rows: number }[]): number {
  return blocks.reduce((sum, { rows }) => sum + rows, 0);
}

function endOf({ offset, end }: BlockRows, { blocks }: Container, size: number): number {
  return end ?? blocks?.find((block) => block.offset > offset)?.offset ?? size;
}

function differs({ name }: SeekableFile, { end, line }: BlockPosition): DataxError {
  const part = `its first ${end} bytes, which hold record ${line - 1}, are not the same as then`;
  return new DataxError('STATE', `${name} is not the file that was loaded in part: ${part}`);
}
