import { pipeline, Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { constants, crc32, createInflateRaw } from 'node:zlib';
import type { SeekableFile } from '../../plugin/format.js';
import type { Chunks } from '../../plugin/index.js';
import { asReadError, readRange } from '../file-bytes.js';
import { isHidden } from '../paths.js';
import type { Entry, ZipFile } from 'yauzl';

// What may follow the directory's last entry: its end record, that of Zip64, or a signature.
const AFTER_DIRECTORY = ['PK\x05\x06', 'PK\x06\x06', 'PK\x05\x05'];
const DEFLATED = 8;
const CHUNK_BYTES = 1 << 18;
const TAIL_BYTES = 1 << 18;

/** A file in a zip archive. */
export interface ZipEntry {
  name: string;
  /** The size and the checksum that the archive states for its content. */
  size: number;
  crc: number;
  /** It fails as soon as the content passes that size, and at its end if the checksum is another. */
  read(): Chunks;
}

/** Gives a range of an archive's bytes. */
type OpenRange = (start: number, end: number) => Readable;

/** The files in an archive, in its order. */
export async function* zipEntries(
  size: number,
  open: OpenRange,
): AsyncIterable<{ name: string; chunks: Chunks }> {
  for await (const [zip, entry] of listed(size, open))
    // An archive's only file is its content, though it may have been packed under a temporary name.
    if (isData(entry, zip.entryCount === 1)) yield { name: entry.fileName, chunks: contentOf(zip, entry) };
}

/** Every entry of a zip archive, to be read in any order. A damaged archive gives a plain error, for `asDamage`. */
export async function zipDirectory(file: SeekableFile): Promise<ZipEntry[]> {
  // The directory is read in many small pieces, each of which would be a request to a remote storage.
  const tailStart = Math.max(0, file.size - TAIL_BYTES);
  const tail = await readRange(file, tailStart, file.size);
  const open: OpenRange = (start, end) =>
    Readable.from(
      start >= tailStart
        ? [tail.subarray(start - tailStart, end - tailStart)]
        : copies(file.read(start, Math.min(end, file.size))),
      { objectMode: false },
    );
  const entries: ZipEntry[] = [];
  for await (const [zip, entry] of listed(file.size, open)) {
    const { fileName: name, uncompressedSize: size, crc32: crc } = entry;
    entries.push({ name, size, crc, read: () => contentOf(zip, entry) });
  }
  return entries;
}

/** A stream reads ahead, so it needs chunks that last. */
export async function* copies(chunks: Chunks): Chunks {
  try {
    for await (const chunk of chunks) yield Buffer.from(chunk);
  } catch (error) {
    throw asReadError(error);
  }
}

async function* listed(size: number, open: OpenRange): AsyncIterable<[ZipFile, Entry]> {
  const { default: yauzl } = await import('yauzl');
  const reader = new (class extends yauzl.RandomAccessReader {
    override _readStreamForRange = open;
  })();
  const zip = await yauzl.fromRandomAccessReaderPromise(reader, size, { autoClose: false });
  for await (const entry of zip.eachEntry()) yield [zip, entry];
  // yauzl trusts the count of entries, which has no checksum and which old tools let wrap at 65,536.
  const end = Number(zip.readEntryCursor);
  if (!AFTER_DIRECTORY.includes((await buffer(open(end, end + 4))).toString('latin1')))
    throw new Error(`its directory does not end after the ${zip.entryCount} entries that it counts`);
}

/** Not a folder, or what a reader would skip in one. A folder with content is a file whose name is damaged. */
function isData({ fileName, uncompressedSize }: Entry, isOnly: boolean): boolean {
  if (uncompressedSize === 0 && fileName.endsWith('/')) return false;
  return isOnly || !fileName.split('/').some((name) => isHidden(name));
}

/** yauzl leaves the checksum to its caller, and would inflate in chunks so small that handing them over costs more. */
async function* contentOf(zip: ZipFile, entry: Entry): Chunks {
  const inflates = entry.compressionMethod === DEFLATED && entry.canDecodeFileData();
  const stored = await zip.openReadStreamPromise(entry, inflates ? { decodeFileData: false } : {});
  const chunkSize = Math.min(CHUNK_BYTES, entry.uncompressedSize + constants.Z_MIN_CHUNK);
  const content = inflates ? pipeline(stored, createInflateRaw({ chunkSize }), () => {}) : stored;
  let checksum = 0;
  let size = 0;
  for await (const chunk of content as Chunks) {
    size += chunk.length;
    if (size > entry.uncompressedSize) break;
    checksum = crc32(chunk, checksum);
    yield chunk;
  }
  if (size !== entry.uncompressedSize)
    throw new Error(
      `${entry.fileName} does not have the ${entry.uncompressedSize} bytes that the archive states`,
    );
  if (checksum !== entry.crc32) throw new Error('wrong checksum');
}

/** An archive of one file. */
export async function* zipped(input: Readable, name: string): Chunks {
  const { default: yazl } = await import('yazl');
  const zip = new yazl.ZipFile();
  const output = zip.outputStream as Readable;
  zip.on('error', (error: Error) => output.destroy(error));
  zip.addReadStream(input, name);
  zip.end();
  yield* output;
}
