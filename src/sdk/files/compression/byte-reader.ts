import type { Chunks } from '../../plugin/index.js';

/** Reads given amounts from chunks that last. */
export class ByteReader {
  private readonly chunks: AsyncIterator<Buffer>;
  private rest: Buffer = Buffer.alloc(0);

  constructor(input: Chunks) {
    this.chunks = input[Symbol.asyncIterator]();
  }

  async hasMore(): Promise<boolean> {
    while (this.rest.length === 0) {
      const next = await this.chunks.next();
      if (next.done) return false;
      this.rest = next.value;
    }
    return true;
  }

  async upTo(count: number): Promise<Buffer> {
    const pieces: Buffer[] = [];
    for (let left = count; left > 0 && (await this.hasMore());) {
      const piece = this.rest.subarray(0, left);
      this.rest = this.rest.subarray(piece.length);
      left -= piece.length;
      pieces.push(piece);
    }
    return Buffer.concat(pieces);
  }

  async exactly(count: number): Promise<Buffer> {
    const bytes = await this.upTo(count);
    if (bytes.length < count) throw new Error('it ends inside a frame');
    return bytes;
  }
}
