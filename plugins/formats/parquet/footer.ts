import type { FileMetaData } from 'hyparquet';
import { parquetMetadata } from 'hyparquet/src/metadata.js';
import { readRange, type SeekableFile } from 'datax-ts/files';
import { MAGIC } from '../common/plain/constants.js';
import { holdsStruct } from './thrift.js';

/** The footer's length and the magic. */
const TRAILER_BYTES = 8;
const LIKELY_BYTES = 1 << 16;
// Decoding takes memory for each of the footer's values, of which each column of each row group has about 20.
const BYTES_PER_VALUE = 16;
const LEAST_LIMIT = 64 << 20;
// A large file may have a larger footer.
const FILE_BYTES_PER_FOOTER_BYTE = 16;

export interface Footer {
  metadata: FileMetaData;
  /** Where the row groups end. */
  start: number;
}

export async function readFooter(file: SeekableFile, maxRecordBytes: number): Promise<Footer> {
  const { size } = file;
  let tail = await readRange(file, Math.max(0, size - LIKELY_BYTES), size);
  if (size < TRAILER_BYTES || !tail.subarray(-MAGIC.length).equals(MAGIC))
    throw new Error('it does not end with PAR1, so it is cut short or still being written');
  const length = tail.readUInt32LE(tail.length - TRAILER_BYTES);
  const start = size - TRAILER_BYTES - length;
  if (start < 0) throw new Error(`its footer claims ${length} bytes, more than the file has`);
  const limit = Math.max(LEAST_LIMIT, maxRecordBytes, Math.floor(size / FILE_BYTES_PER_FOOTER_BYTE));
  if (length > limit)
    throw new Error(
      `its footer has ${length} bytes, and the limit is ${limit}. If the file is sound, raise maxRecordBytes`,
    );
  if (size - start > tail.length) tail = await readRange(file, start, size);
  if (!holdsStruct(tail.subarray(start - size, -TRAILER_BYTES), limit / BYTES_PER_VALUE))
    throw new Error('its footer is damaged');
  try {
    return { metadata: parquetMetadata(tail.buffer as ArrayBuffer, { geoparquet: false }), start };
  } catch {
    throw new Error('its footer is damaged');
  }
}
