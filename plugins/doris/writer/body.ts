import { TemporaryFile } from 'datax-ts/files';

const MEMORY_BYTES = 32 << 20;
const CHUNK_BYTES = 1 << 20;

/** The rows of one load, which wait for their label and may be sent again. What passes 32 MiB waits in a file without a name. */
export class Body {
  rows = 0;
  length = 0;
  private memory?: Buffer;
  private file?: TemporaryFile;

  add(bytes: Buffer, rows: number): void {
    this.memory ??= Buffer.allocUnsafeSlow(MEMORY_BYTES);
    const kept = this.length < MEMORY_BYTES ? bytes.copy(this.memory, this.length) : 0;
    this.length += bytes.length;
    this.rows += rows;
    if (kept < bytes.length)
      (this.file ??= new TemporaryFile('the rows of a load')).append(bytes.subarray(kept));
  }

  /** A chunk is valid until the next. */
  *chunks(): Iterable<Buffer> {
    const { memory, file, length } = this;
    if (memory) yield memory.subarray(0, length);
    if (!file) return;
    const room = Buffer.allocUnsafe(CHUNK_BYTES);
    for (let at = 0; at < length - MEMORY_BYTES; at += CHUNK_BYTES) yield file.read(at, CHUNK_BYTES, room);
  }

  clear(): void {
    this.rows = this.length = 0;
    this.close();
  }

  /** Frees the file, and keeps the counts. */
  close(): void {
    this.file?.close();
    this.file = undefined;
  }
}
