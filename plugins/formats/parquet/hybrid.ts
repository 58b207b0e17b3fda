import { readVarInt } from 'hyparquet/src/thrift.js';
import { viewOf } from 'datax-ts/files';

/** Reads levels or dictionary indexes, a few at a time: runs that repeat one value, or pack several. */
export class HybridReader {
  private readonly cursor: { view: DataView; offset: number };
  private leftInRun = 0;
  private repeated = 0;
  /** Where the next packed value starts, or -1 in a repeated run. */
  private bit = -1;

  constructor(
    private readonly bytes: Buffer,
    private readonly width: number,
  ) {
    if (!(width <= 32)) throw new Error('a page has a wrong bit width');
    this.cursor = { view: viewOf(bytes), offset: 0 };
  }

  /** Plain booleans are one packed run without a header. */
  static ofBits(bytes: Buffer): HybridReader {
    const reader = new HybridReader(bytes, 1);
    reader.leftInRun = bytes.length * 8;
    reader.bit = 0;
    reader.cursor.offset = bytes.length;
    return reader;
  }

  read(out: Uint32Array, count: number): void {
    for (let done = 0; done < count;) {
      if (this.leftInRun === 0) this.startRun();
      const end = Math.min(count, done + this.leftInRun);
      if (this.bit < 0) out.fill(this.repeated, done, end);
      else this.unpack(out, done, end);
      this.leftInRun -= end - done;
      done = end;
    }
  }

  private startRun(): void {
    const { cursor, width } = this;
    if (cursor.offset >= this.bytes.length) throw new Error('a page has fewer values than it states');
    const header = readVarInt(cursor);
    const count = header >>> 1;
    if (header & 1) {
      this.leftInRun = count * 8;
      this.bit = cursor.offset * 8;
      cursor.offset += count * width;
      return;
    }
    const size = Math.ceil(width / 8);
    this.leftInRun = count;
    this.bit = -1;
    this.repeated = size && this.bytes.readUIntLE(cursor.offset, size);
    cursor.offset += size;
  }

  private unpack(out: Uint32Array, from: number, to: number): void {
    const { bytes, width } = this;
    const { view } = this.cursor;
    const end = this.bit + (to - from) * width;
    if (end > bytes.length * 8) throw new Error('a page has fewer values than it states');
    const mask = 2 ** width - 1;
    // One word holds a value of up to 25 bits, wherever in its byte that starts.
    const lastWord = width <= 25 ? bytes.length - 4 : -1;
    let at = Math.floor(this.bit / 8);
    let shift = this.bit % 8;
    for (let i = from; i < to; i++) {
      if (at <= lastWord) out[i] = (view.getInt32(at, true) >>> shift) & mask;
      else
        out[i] =
          width && Math.floor(bytes.readUIntLE(at, Math.ceil((shift + width) / 8)) / 2 ** shift) & mask;
      at += (shift + width) >> 3;
      shift = (shift + width) & 7;
    }
    this.bit = end;
  }
}
