import { fstatSync, ftruncateSync, readSync, writeSync } from 'node:fs';

const NEWLINE = Buffer.from('\n');

/** Adds to a file that is open with 'a+'. If the disk fills up on the way, no part of a line stays behind. */
export function appendLines(file: number, lines: Buffer): void {
  let written = 0;
  try {
    while (written < lines.length) written += writeSync(file, lines, written);
  } catch (error) {
    // The part that was written is removed, unless another task has added its own lines since.
    if (written > 0 && tailOf(file, written)?.equals(lines.subarray(0, written)))
      ftruncateSync(file, fstatSync(file).size - written);
    throw error;
  }
}

/** Ends a line that a crash or an editor left open, so that it does not swallow the next. */
export function endLastLine(file: number): void {
  if (tailOf(file, 1)?.equals(NEWLINE) === false) appendLines(file, NEWLINE);
}

function tailOf(file: number, length: number): Buffer | undefined {
  const stats = fstatSync(file);
  if (!stats.isFile() || stats.size < length) return undefined;
  const tail = Buffer.alloc(length);
  readSync(file, tail, 0, length, stats.size - length);
  return tail;
}
