const LONGEST = 128;

/** Puts a short result together from bytes. In ASCII a byte is a character, so most cuts need no string. */
export class Scratch {
  private readonly bytes = Buffer.alloc(LONGEST);
  private readonly views = Array.from({ length: LONGEST + 1 }, (_, size) => this.bytes.subarray(0, size));
  private size = 0;

  add(source: Buffer, start = 0, end = source.length): this {
    const { bytes, size } = this;
    this.size += Math.max(0, end - start);
    if (this.size <= LONGEST) for (let at = start; at < end; at++) bytes[size + at - start] = source[at];
    return this;
  }

  /** What was added since the last call, or nothing if that is too long. */
  take(): Buffer | undefined {
    const { size } = this;
    this.size = 0;
    return size <= LONGEST ? this.views[size] : undefined;
  }
}

export function isAscii(bytes: Buffer, start: number, end: number): boolean {
  while (start < end && bytes[start] < 0x80) start++;
  return start >= end;
}
