import { DataxError, type Json } from '../../plugin/index.js';
import { Checksum } from '../text/checksum.js';
import { CR, LF } from '../text/dialect.js';
import type { FileWindow } from '../text/window.js';

/** The end of a record. It is part of the stored format. */
export type FilePosition = {
  /** The bytes of plain UTF-8 text before it, and their checksum. */
  offset: number;
  sum: string;
  /** The line that comes next. */
  line: number;
  /** No line break followed the record. */
  isMidLine?: boolean;
};

/** Follows one reading of a file: it finds a stored position again, and gives new ones. */
export class Bookmark {
  private wanted?: FilePosition;

  private constructor(
    readonly checksum: Checksum,
    readonly from: Json | undefined,
    readonly maxRows: number,
  ) {
    this.wanted = from as FilePosition | undefined;
  }

  static async create(from?: Json, maxRows = Infinity): Promise<Bookmark> {
    return new Bookmark(await Checksum.create(), from, maxRows);
  }

  /** Once the whole file has been passed, this stands for its content. */
  get contentId(): string {
    return `${this.checksum.length}-${this.checksum.value}`;
  }

  /** Moves past the text that was read before. An archive's later entry may hold the position. */
  async seek(text: FileWindow): Promise<void> {
    const { wanted, checksum } = this;
    if (!wanted || !(await text.skipTo(wanted.offset))) return;
    if (checksum.length !== wanted.offset || checksum.value !== wanted.sum) throw this.differs(text.path);
    text.line = wanted.line;
    if (wanted.isMidLine && text.end - text.at < 2) await text.more();
    if (wanted.isMidLine && text.at < text.end) {
      const { at, bytes } = text;
      if (bytes[text.at] === CR) text.at++;
      if (text.at < text.end && bytes[text.at] === LF) text.at++;
      if (text.at === at) throw this.differs(text.path);
    }
    this.wanted = undefined;
  }

  /** Call this at the end of the file. */
  assertFound(path: string): void {
    if (this.wanted) throw this.differs(path);
  }

  positionIn(text: FileWindow): FilePosition {
    text.sum();
    const { length, value } = this.checksum;
    return { offset: length, sum: value, line: text.line, isMidLine: text.isMidLine || undefined };
  }

  private differs(path: string): DataxError {
    const part = `its first ${this.wanted?.offset} bytes, up to line ${(this.wanted?.line ?? 1) - 1}`;
    return new DataxError(
      'STATE',
      `${path} is not the file that was loaded in part: ${part}, are not the same as then`,
    );
  }
}
