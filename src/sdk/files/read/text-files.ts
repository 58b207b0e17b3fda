import type { ReadCompression } from '../../plugin/format-options.js';
import type { ReadContext, Reject, RowDecoder, TextReader } from '../../plugin/format.js';
import type { Batch, Chunks, Schema, Storage } from '../../plugin/index.js';
import { readCompressionOf } from '../compression/codecs.js';
import { unpack } from '../compression/unpack.js';
import { otherFormat } from '../formats.js';
import { findCharset, type Charset } from '../text/charset.js';
import type { Checksum } from '../text/checksum.js';
import { linesDialect, startsWith, UTF8_BOM } from '../text/dialect.js';
import { Footer } from '../text/footer.js';
import { RecordScanner } from '../text/scanner.js';
import { repaired, toUtf8 } from '../text/transcode.js';
import { FileWindow } from '../text/window.js';
import { Bookmark } from './bookmark.js';
import {
  lineBreakOf,
  UNKNOWN_SIZE,
  type Range,
  type RowFiles,
  type Sample,
  type SourceFile,
} from './row-files.js';
import { NAMED_BY } from './same-columns.js';
import { sampleText } from './sample.js';

/** A file or an entry of an archive, standing at its first record. */
interface OpenText {
  text: FileWindow;
  decoder: RowDecoder;
}

/** Reads rows from the files of any storage, in the job's compression, encoding and format. */
export class TextFiles implements RowFiles {
  private readonly charset: Charset;
  /** Texts whose offsets are not their files'. */
  private readonly rewritten = new WeakSet<FileWindow>();

  constructor(
    private readonly storage: Storage,
    private readonly context: ReadContext,
    private readonly format: TextReader,
  ) {
    this.charset = findCharset(context.options.encoding);
  }

  isCompressed(file: SourceFile): boolean {
    return this.compressionOf(file) !== 'none';
  }

  hasLines(): boolean {
    return this.format.hasLines ?? false;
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
    for await (const text of this.texts(file, undefined, true)) {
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
      const decoder = await this.format.openText(text);
      if (decoder?.schema) NAMED_BY.set(decoder.schema, this.format.namedBy);
      if (decoder?.unread?.length) this.context.onUnread?.(text.path, decoder.unread);
      if (decoder) yield { text, decoder };
    }
  }

  async *read(file: SourceFile, reject: Reject, range?: Range, bookmark?: Bookmark): AsyncIterable<Batch> {
    const checksum = bookmark?.checksum;
    for await (const { text: head, decoder } of this.open(file, range ? undefined : checksum)) {
      const text = range ? this.part(file, range, checksum) : head;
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
   * A line break may lie inside quotes, so the format itself walks up to the last cut, which also gives each range
   * its line.
   */
  async divide(file: SourceFile, count: number, signal: AbortSignal): Promise<Range[]> {
    const ranges: Range[] = [];
    if (count < 2 || !this.format.skipTo || this.charset.foreign || this.isCompressed(file)) return ranges;
    for await (const { text } of this.open(file)) {
      if (this.rewritten.has(text)) break;
      for (let part = 1; part <= count && text.offset < file.size; part++) {
        const { offset, line } = text;
        const goal = (file.size * part) / count;
        let isLast = part === count;
        while (!isLast && !this.format.skipTo(text, goal)) {
          signal.throwIfAborted();
          isLast = !(await text.more());
        }
        const end = isLast ? file.size : text.offset;
        if (end > offset) ranges.push({ offset, end, line });
        if (isLast) break;
      }
    }
    return ranges;
  }

  private compressionOf({ path, name = path }: SourceFile): ReadCompression {
    const { compress } = this.context.options;
    return this.format.keepsCompressed ? (compress ?? 'none') : readCompressionOf(name, compress);
  }

  private async *texts(file: SourceFile, checksum?: Checksum, isAsStored = false): AsyncIterable<FileWindow> {
    for await (const { name, chunks } of unpack(this.storage, file, this.compressionOf(file))) {
      const footer = this.footerOf(isAsStored ? 0 : this.context.options.skipFooter);
      const decoded = this.decoded(name, chunks);
      const own = footer?.removeFrom(decoded) ?? decoded;
      const changed = isAsStored ? undefined : this.format.rewrite?.(own, () => this.rewritten.add(text));
      const text: FileWindow = new FileWindow(name, changed ?? own, {
        path: file.name ?? file.path,
        isPipe: file.size === UNKNOWN_SIZE,
        checksum,
      });
      try {
        yield text;
      } finally {
        await text.close();
      }
      // Files that differ only in their footers are different deliveries.
      if (footer) checksum?.add(footer.bytes);
    }
  }

  private part(file: SourceFile, range: Range, checksum?: Checksum): FileWindow {
    const isFollowed = range.end < file.size;
    const chunks = this.storage.read(file.path, range.offset, range.end);
    const footer = isFollowed ? undefined : this.footerOf(this.context.options.skipFooter);
    return new FileWindow(file.path, footer?.removeFrom(chunks) ?? chunks, {
      from: range,
      checksum,
      isFollowed,
    });
  }

  private footerOf(lines = 0): Footer | undefined {
    const { options } = this.context;
    const lineBreak = this.format.hasLines ? lineBreakOf(options) : '';
    return lines > 0 ? new Footer(lines, Buffer.from(lineBreak), options.maxRecordBytes) : undefined;
  }

  private decoded(name: string, chunks: Chunks): Chunks {
    const { options, log } = this.context;
    const { decodeErrorPolicy: policy, encoding } = options;
    if (this.format.isBinary) return chunks;
    const text = toUtf8(chunks, this.charset, (head) => otherFormat(head, this.context));
    if (policy !== 'replace' && policy !== 'ignore') return text;
    const effect = policy === 'replace' ? 'replaced by U+FFFD' : 'left out';
    const warn = (): void =>
      log.warn(`${name} has bytes that are not valid ${encoding}. They are ${effect} (decodeErrorPolicy).`);
    return repaired(text, policy === 'replace' ? '\uFFFD' : '', warn);
  }

  private async skipTitles(text: FileWindow): Promise<void> {
    const { options } = this.context;
    const { skipLines } = options;
    await text.more();
    if (startsWith(text.bytes, 0, text.end, UTF8_BOM)) text.at = UTF8_BOM.length;
    if (skipLines === 0) return;
    const { hasLines } = this.format;
    const titles = new RecordScanner(linesDialect(hasLines ? lineBreakOf(options) : ''), {
      skipEmpty: false,
      maxRecordBytes: options.maxRecordBytes,
      maxLineLength: hasLines ? options.maxLineLength : undefined,
    });
    let left = skipLines;
    while (left > 0 && (await titles.take(text, () => true))) left--;
    if (left > 0 && left < skipLines)
      this.context.log.warn(`${text.file} has fewer lines than skipLines (${skipLines}).`);
  }
}
