import { DataxError, type Batch, type Chunks, type Schema, type Storage } from '../../../plugin/index.js';
import { readCompressionOf, type ReadCompression } from '../compression/codecs.js';
import { unpack } from '../compression/unpack.js';
import { startsWith, UTF8_BOM } from '../text/bytes.js';
import { findCharset, type Charset } from '../text/charset.js';
import type { Checksum } from '../text/checksum.js';
import { repaired } from '../text/repair.js';
import { toUtf8 } from '../text/transcode.js';
import { TextWindow } from '../text/window.js';
import { BlobFormat } from './blob-format.js';
import { Bookmark } from './bookmark.js';
import { parseColumnSpecs } from './column-specs.js';
import { DelimitedFormat } from './delimited-format.js';
import { DirtyFormat } from './dirty-format.js';
import { takeRecord, type InputFormat, type Reject, type RowDecoder } from './format.js';
import { JsonlFormat } from './jsonl-format.js';
import type { ReadContext } from './options.js';
import { PluginFormat } from './plugin-format.js';
import { RecordRuns } from './record-runs.js';
import type { Range, RowFiles, Sample, SourceFile } from './row-files.js';
import { sampleText } from './sample.js';

/** A file or an entry of an archive, standing at its first record. */
interface OpenText {
  text: TextWindow;
  decoder: RowDecoder;
}

/** Reads rows from the files of any storage, in the job's compression, encoding and format. */
export class TextFiles implements RowFiles {
  private readonly charset: Charset;
  private readonly format: InputFormat;

  constructor(
    private readonly storage: Storage,
    private readonly context: ReadContext,
  ) {
    this.charset = findCharset(context.options.encoding);
    this.format = formatOf(context);
  }

  isCompressed(file: SourceFile): boolean {
    return this.compressionOf(file) !== 'none';
  }

  async schemaOf(file: SourceFile): Promise<Schema | undefined> {
    for await (const { decoder } of this.open(file)) return decoder.schema;
    return undefined;
  }

  async *samples(file: SourceFile): AsyncIterable<Sample> {
    for await (const { text, decoder } of this.open(file)) yield await sampleText(text, decoder);
  }

  async unmetKeys(file: SourceFile): Promise<string[] | undefined> {
    return this.format.unmetKeys ? this.format.unmetKeys(this.open(file)) : [];
  }

  async isBlank(file: SourceFile): Promise<boolean> {
    for await (const text of this.texts(file)) {
      await text.more();
      const content = text.bytes.toString('utf8', 0, text.end);
      if (!text.ended || (this.format.isBinary ? content : content.trim()) !== '') return false;
    }
    return true;
  }

  /** Each text is closed when the next is asked for. */
  async *open(file: SourceFile, checksum?: Checksum): AsyncIterable<OpenText> {
    for await (const text of this.texts(file, checksum)) {
      if (!this.format.isBinary) await this.skipTitles(text);
      const decoder = await this.format.open(text);
      if (decoder) yield { text, decoder };
    }
  }

  async *read(file: SourceFile, reject: Reject, range?: Range, bookmark?: Bookmark): AsyncIterable<Batch> {
    const checksum = bookmark?.checksum;
    for await (const { text: head, decoder } of this.open(file, range ? undefined : checksum)) {
      const text = range
        ? new TextWindow(file.path, this.storage.read(file.path, range.offset, range.end), {
            from: range,
            checksum,
          })
        : head;
      try {
        await bookmark?.seek(text);
        do {
          for (let batch; (batch = decoder.decode(text, reject, bookmark?.maxRows));)
            yield bookmark ? batch.withPosition(bookmark.positionIn(text)) : batch;
        } while (await text.more());
      } finally {
        await text.close();
      }
    }
    bookmark?.assertFound(file.name ?? file.path);
  }

  async contentId(file: SourceFile): Promise<string> {
    const bookmark = await Bookmark.create();
    for await (const text of this.texts(file, bookmark.checksum)) await text.skipTo(Infinity);
    return bookmark.contentId;
  }

  /**
   * A line break may lie inside quotes, so the scanner itself walks up to the last cut, which also gives each range
   * its line.
   */
  async divide(file: SourceFile, count: number, signal: AbortSignal): Promise<Range[]> {
    const ranges: Range[] = [];
    if (count < 2 || this.context.format || this.charset.foreign || this.isCompressed(file)) return ranges;
    const { scanner } = this.format;
    for await (const { text } of this.open(file)) {
      for (let part = 1; part <= count && text.offset < file.size; part++) {
        const { offset, line } = text;
        const goal = (file.size * part) / count;
        while (part < count && !RecordRuns.skipTo(scanner, text, goal)) {
          signal.throwIfAborted();
          if (!(await text.more())) break;
        }
        const end = part < count ? text.offset : file.size;
        if (end > offset) ranges.push({ offset, end, line });
      }
    }
    return ranges;
  }

  /** A blob is taken as it is, whatever its extension. */
  private compressionOf({ path, name = path }: SourceFile): ReadCompression {
    const { compress } = this.context.options;
    return this.format instanceof BlobFormat ? (compress ?? 'none') : readCompressionOf(name, compress);
  }

  private async *texts(file: SourceFile, checksum?: Checksum): AsyncIterable<TextWindow> {
    for await (const { name, chunks } of unpack(this.storage, file, this.compressionOf(file))) {
      const text = new TextWindow(name, this.decoded(name, chunks), {
        path: file.name ?? file.path,
        checksum,
      });
      try {
        yield text;
      } finally {
        await text.close();
      }
    }
  }

  private decoded(name: string, chunks: Chunks): Chunks {
    const { options, log } = this.context;
    const { decodeErrorPolicy: policy, encoding } = options;
    if (this.format.isBinary) return chunks;
    const text = toUtf8(chunks, this.charset);
    if (policy !== 'replace' && policy !== 'ignore') return text;
    const fate = policy === 'replace' ? 'replaced by U+FFFD' : 'left out';
    const warn = (): void =>
      log.warn(`${name} has bytes that are not valid ${encoding}. They are ${fate} (decodeErrorPolicy).`);
    return repaired(text, policy === 'replace' ? '\uFFFD' : '', warn);
  }

  private async skipTitles(text: TextWindow): Promise<void> {
    const { skipLines } = this.context.options;
    await text.more();
    if (startsWith(text.bytes, 0, text.end, UTF8_BOM)) text.at = UTF8_BOM.length;
    if (skipLines === 0) return;
    const titles = this.format.scanner.forLines();
    let left = skipLines;
    while (left > 0 && (await takeRecord(text, titles, () => true))) left--;
    if (left > 0 && left < skipLines)
      this.context.log.warn(`${text.file} has fewer lines than skipLines (${skipLines}).`);
  }
}

function formatOf(context: ReadContext): InputFormat {
  const { fileFormat, column } = context.options;
  const specs = parseColumnSpecs(
    column,
    (message) => context.log.warn(message),
    fileFormat === 'blob' ? 'bytes' : 'string',
  );
  if (context.format) return new PluginFormat(context, context.format, specs);
  if (fileFormat === 'blob') return new BlobFormat(context, specs);
  if (fileFormat !== 'jsonl' && fileFormat !== 'dirty') return new DelimitedFormat(context, specs);
  if (fileFormat === 'jsonl') return new JsonlFormat(context, specs);
  if (specs) throw new DataxError('CONFIG', 'a dirty file names its own columns. Remove "column"');
  return new DirtyFormat(context);
}
