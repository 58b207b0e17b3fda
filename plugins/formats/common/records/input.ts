import { tooLarge, viewOf, type SeekableFile } from 'datax-ts/files';

const CUT_SHORT = 'it is cut short, or a length in it is damaged';

/** Bytes in memory, passed from front to back. No length in them can lead past `end`. */
export class Input {
  constructor(
    readonly bytes: Buffer,
    public at = 0,
    readonly end = bytes.length,
    readonly view = viewOf(bytes),
  ) {}

  get left(): number {
    return this.end - this.at;
  }

  /** Returns where the passed bytes start. */
  pass(count: number): number {
    const { at } = this;
    if (!(count >= 0 && count <= this.end - at)) throw new Error(CUT_SHORT);
    this.at = at + count;
    return at;
  }

  byte(): number {
    return this.bytes[this.pass(1)];
  }

  int32(): number {
    return this.view.getInt32(this.pass(4));
  }

  take(count: number): Buffer {
    return this.bytes.subarray(this.pass(count), this.at);
  }

  part(count: number): Input {
    return new Input(this.bytes, this.pass(count), this.at, this.view);
  }
}

/** A file from an offset on, in one request. Bytes that it has given stay valid. */
export class FileInput {
  /** What is in memory. Loading replaces it. */
  ahead = new Input(Buffer.alloc(0));
  private readonly chunks: AsyncIterator<Buffer>;

  constructor(
    readonly file: SeekableFile,
    private loadedEnd: number,
    private readonly maxRecordBytes: number,
  ) {
    this.chunks = file.read(loadedEnd, file.size)[Symbol.asyncIterator]();
  }

  get offset(): number {
    return this.loadedEnd - this.ahead.left;
  }

  /** Has `count` bytes in memory, or as many as the file has left. */
  async load(count: number): Promise<Input> {
    let { left } = this.ahead;
    if (left >= count || this.loadedEnd === this.file.size) return this.ahead;
    const pieces = [this.ahead.take(left)];
    while (left < count && this.loadedEnd < this.file.size) {
      const next = await this.chunks.next();
      if (next.done) throw new Error('it became shorter while it was read');
      left += next.value.length;
      this.loadedEnd += next.value.length;
      // A chunk lasts only until the next.
      pieces.push(left < count ? Buffer.from(next.value) : next.value);
    }
    return (this.ahead = new Input(Buffer.concat(pieces)));
  }

  /** For a length that the file states. */
  async take(count: number): Promise<Buffer> {
    this.check(count);
    return (await this.load(count)).take(count);
  }

  check(count: number): void {
    if (count < 0 || count > this.file.size - this.offset) throw new Error(CUT_SHORT);
    if (count > this.maxRecordBytes) throw tooLarge('a block', this.maxRecordBytes);
  }

  async passSync(marker: Buffer): Promise<void> {
    const { offset } = this;
    if (!(await this.load(marker.length)).take(marker.length).equals(marker))
      throw new Error(`the sync marker at byte ${offset} is not that of the header`);
  }

  async close(): Promise<void> {
    await this.chunks.return?.();
  }
}
