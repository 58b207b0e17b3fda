import { DataxError, type Batch } from 'datax-ts/plugin';
import type { Storage } from '../../storage/storage.js';
import { compressionOf } from '../compression/codecs.js';
import { unpack } from '../compression/unpack.js';
import { startsWith, UTF8_BOM } from '../text/bytes.js';
import { loadCharset, type Charset } from '../text/charset.js';
import { toUtf8 } from '../text/transcode.js';
import { TextWindow } from '../text/window.js';
import { parseColumnSpecs } from './column-specs.js';
import { DelimitedFormat } from './delimited-format.js';
import { DirtyFormat } from './dirty-format.js';
import { takeRecord, type InputFormat, type Reject, type RowDecoder } from './format.js';
import { JsonlFormat } from './jsonl-format.js';
import type { ReadContext } from './options.js';

/** A file as far as it went when it was listed. What is added later, as to a dirty file, is not read. */
export type SourceFile = { path: string; size: number };

/** Whole records of a file, as byte offsets, and the line of the first. */
export type Range = { offset: number; end: number; line: number };

/** A file or an entry of an archive, standing at its first record. */
export interface OpenText {
  text: TextWindow;
  decoder: RowDecoder;
}

/** Reads rows from the files of any storage, in the job's compression, encoding and format. */
export class TextFiles {
  private constructor(
    private readonly storage: Storage,
    private readonly context: ReadContext,
    private readonly charset: Charset,
    private readonly format: InputFormat,
  ) {}

  static async create(storage: Storage, context: ReadContext): Promise<TextFiles> {
    return new TextFiles(storage, context, await loadCharset(context.options.encoding), formatOf(context));
  }

  isCompressed({ path }: SourceFile): boolean {
    return compressionOf(path, this.context.options.compress) !== 'none';
  }

  /** Each text is closed when the next is asked for. */
  async *open(file: SourceFile): AsyncIterable<OpenText> {
    const { compress, skipLines } = this.context.options;
    for await (const { name, chunks } of unpack(this.storage, file, compressionOf(file.path, compress))) {
      const text = new TextWindow(name, toUtf8(chunks, this.charset));
      try {
        await text.more();
        if (startsWith(text.bytes, 0, text.end, UTF8_BOM)) text.at = UTF8_BOM.length;
        const titles = this.format.scanner.forLines();
        let left = skipLines;
        while (left > 0 && (await takeRecord(text, titles, () => true))) left--;
        if (left > 0 && left < skipLines)
          this.context.log.warn(`${name} has fewer lines than skipLines (${skipLines}).`);
        const decoder = await this.format.open(text);
        if (decoder) yield { text, decoder };
      } finally {
        await text.close();
      }
    }
  }

  async *read(file: SourceFile, reject: Reject, range?: Range): AsyncIterable<Batch> {
    for await (const { text: head, decoder } of this.open(file)) {
      const text = range
        ? new TextWindow(file.path, this.storage.read(file.path, range.offset, range.end), range)
        : head;
      try {
        do for (let batch; (batch = decoder.decode(text, reject));) yield batch;
        while (await text.more());
      } finally {
        await text.close();
      }
    }
  }

  /**
   * Cuts a file into about equal ranges, or none if its text cannot be reached by offset. A line break may lie
   * inside quotes, so the scanner itself walks up to the last cut, which also gives each range its line.
   */
  async divide(file: SourceFile, count: number, signal: AbortSignal): Promise<Range[]> {
    const ranges: Range[] = [];
    if (count < 2 || this.charset.foreign || this.isCompressed(file)) return ranges;
    const { scanner } = this.format;
    for await (const { text } of this.open(file)) {
      for (let part = 1; part <= count && text.offset < file.size; part++) {
        const { offset, line } = text;
        const goal = (file.size * part) / count;
        while (part < count && text.offset < goal) {
          if (scanner.skim(text)) continue;
          signal.throwIfAborted();
          if (!(await text.more())) break;
        }
        const end = part < count ? text.offset : file.size;
        if (end > offset) ranges.push({ offset, end, line });
      }
    }
    return ranges;
  }
}

function formatOf(context: ReadContext): InputFormat {
  const { fileFormat, column, skipHeader } = context.options;
  const specs = parseColumnSpecs(column, (message) => context.log.warn(message));
  if (fileFormat !== 'jsonl' && fileFormat !== 'dirty') return new DelimitedFormat(context, specs);
  if (skipHeader) context.log.warn(`skipHeader is ignored: the ${fileFormat} format has no header.`);
  if (fileFormat === 'jsonl') return new JsonlFormat(context, specs);
  if (specs) throw new DataxError('CONFIG', 'a dirty file names its own columns. Remove "column"');
  return new DirtyFormat(context);
}
