// The parts of a single text file. Where the header line depends on the rows, only the tasks know it, so each part
// starts with its own.

import type { SeekableFile } from '../../plugin/format.js';
import { DataxError, type ByteSink } from '../../plugin/index.js';
import { readRange } from '../file-bytes.js';

const TAG = Buffer.from('\0HDR');
const PREFIX_BYTES = TAG.length + 4;

/** What a part starts with. The header is empty if its task saw no schema. */
export function framedHeader(header: Buffer): Buffer {
  const framed = Buffer.concat([TAG, Buffer.alloc(PREFIX_BYTES - TAG.length), header]);
  framed.writeUInt32LE(header.length, TAG.length);
  return framed;
}

export async function concatenate(
  parts: AsyncIterable<SeekableFile>,
  sink: ByteSink,
  haveHeaders: boolean,
): Promise<void> {
  let written: Buffer | undefined;
  for await (const part of parts) {
    const header = haveHeaders ? await headerOf(part) : undefined;
    if (header?.length) {
      if (!written) await sink.write((written = header));
      if (!written.equals(header)) throw otherNames();
    }
    const start = header ? PREFIX_BYTES + header.length : 0;
    if (start < part.size) for await (const chunk of part.read(start, part.size)) await sink.write(chunk);
  }
}

async function headerOf(part: SeekableFile): Promise<Buffer> {
  const prefix = part.size < PREFIX_BYTES ? undefined : await readRange(part, 0, PREFIX_BYTES);
  if (!prefix?.subarray(0, TAG.length).equals(TAG))
    throw new DataxError('STATE', `${part.name} does not start with its header. Run with --restart`);
  const length = prefix.readUInt32LE(TAG.length);
  return length === 0 ? Buffer.alloc(0) : readRange(part, PREFIX_BYTES, PREFIX_BYTES + length);
}

export function otherNames(): DataxError {
  return new DataxError(
    'SCHEMA',
    'a file has one header, but the columns of its rows do not all have the same names. List the names in "header"',
  );
}
