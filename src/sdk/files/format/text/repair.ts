import { isUtf8 } from 'node:buffer';
import type { Chunks } from '../../../plugin/index.js';

const OWN_MARK = Buffer.from('\uFFFD').toString('latin1');

/** Puts `replacement` wherever the bytes are not UTF-8. A U+FFFD that the text itself has stays. */
export async function* repaired(chunks: Chunks, replacement: string, onRepair: () => void): Chunks {
  const repair = (bytes: Buffer): Buffer => {
    if (isUtf8(bytes)) return bytes;
    onRepair();
    const runs = bytes.toString('latin1').split(OWN_MARK);
    return Buffer.from(
      runs
        .map((run) => Buffer.from(run, 'latin1').toString().replaceAll('\uFFFD', replacement))
        .join('\uFFFD'),
    );
  };
  let held = Buffer.alloc(0);
  for await (const chunk of chunks) {
    const bytes = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
    // The last character may go on in the next chunk.
    const start =
      [1, 2, 3].map((back) => bytes.length - back).find((at) => bytes[at] >= 0xc0) ?? bytes.length;
    held = Buffer.from(bytes.subarray(start));
    yield repair(bytes.subarray(0, start));
  }
  yield repair(held);
}
