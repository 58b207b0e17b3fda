const BLOCK_BYTES = 4 << 20;

/** Holds the pages of one row group after another. Buffers that grew by column would take twice the memory. */
export class PageStore {
  private readonly blocks: Buffer[] = [];
  private current = 0;
  private used = 0;

  /** A copy of a page. It lasts until one is kept after `clear`. */
  keep(header: Uint8Array, body: Uint8Array): Buffer {
    const size = header.length + body.length;
    if (size > BLOCK_BYTES / 2) return Buffer.concat([header, body]);
    if (this.used + size > BLOCK_BYTES) {
      this.current++;
      this.used = 0;
    }
    const block = (this.blocks[this.current] ??= Buffer.allocUnsafeSlow(BLOCK_BYTES));
    const page = block.subarray(this.used, this.used + size);
    page.set(header);
    page.set(body, header.length);
    this.used += size;
    return page;
  }

  clear(): void {
    this.current = this.used = 0;
  }
}
