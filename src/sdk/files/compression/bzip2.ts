import { createRequire } from 'node:module';
import type { Readable } from 'node:stream';
import { messageOf } from '../../../errors.js';
import type { Chunks } from '../../plugin/index.js';
import { throughProgram } from './program.js';

interface Bits {
  bytesRead: number;
}

/** unbzip2-stream's decoder. Its stream has no back-pressure, so a small file could fill the memory. */
interface Decoder {
  /** The block size, in units. */
  header(bits: Bits): number;
  /** Decodes one block and returns the running checksum, or null at the end of a member. */
  decompress(
    bits: Bits,
    put: (byte: number) => void,
    work: Int32Array,
    size: number,
    checksum: number,
  ): number | null;
}

const BLOCK_UNIT = 100_000;
// The decoder cannot wait for input, so it gets more than the longest block.
const LOOKAHEAD = 1 << 21;
const RANDOMISED = 'unsupported obsolete version';

/** Hadoop randomises repetitive blocks, which only the bzip2 program can undo. That starts again from the top. */
export async function* unbzip2(open: () => Readable): Chunks {
  const input = open();
  let given = 0;
  try {
    for await (const chunk of decodeBlocks(input)) {
      given += chunk.length;
      yield chunk;
    }
    return;
  } catch (error) {
    if (messageOf(error) !== RANDOMISED) throw error;
  } finally {
    input.destroy();
  }
  for await (const chunk of throughProgram('bzip2', ['-dc'], open())) {
    if (given < chunk.length) yield chunk.subarray(given);
    given = Math.max(0, given - chunk.length);
  }
}

async function* decodeBlocks(input: Chunks): Chunks {
  const require = createRequire(import.meta.url);
  const decoder = require('unbzip2-stream/lib/bzip2') as Decoder;
  const bitsOf = require('unbzip2-stream/lib/bit_iterator') as (next: () => Buffer) => Bits;
  const chunks = input[Symbol.asyncIterator]();
  const queue: Buffer[] = [];
  let received = 0;
  async function unread(bytesRead: number): Promise<number> {
    while (received - bytesRead < LOOKAHEAD) {
      const next = await chunks.next();
      if (next.done) break;
      queue.push(next.value);
      received += next.value.length;
    }
    return received - bytesRead;
  }

  await unread(0);
  const bits = bitsOf(() => {
    const chunk = queue.shift();
    if (chunk) return chunk;
    throw new Error('it ends inside a block');
  });
  const work = new Int32Array(9 * BLOCK_UNIT);
  let plain = Buffer.alloc(work.length);
  let length = 0;
  const put = (byte: number): void => {
    if (length === plain.length) plain = Buffer.concat([plain], length * 2);
    plain[length++] = byte;
  };
  do {
    const size = decoder.header(bits) * BLOCK_UNIT;
    for (let checksum: number | null = 0; checksum !== null; length = 0) {
      await unread(bits.bytesRead);
      checksum = decoder.decompress(bits, put, work, size, checksum);
      if (length > 0) yield Buffer.from(plain.subarray(0, length));
    }
  } while ((await unread(bits.bytesRead)) > 0);
}
