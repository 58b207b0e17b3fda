import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import type { Chunks } from '../../plugin/index.js';
import { isHidden } from '../paths.js';
import type { Entry, ZipFile } from 'yauzl';

// What may follow the directory's last entry: its end record, that of Zip64, or a signature.
const AFTER_DIRECTORY = ['PK\x05\x06', 'PK\x06\x06', 'PK\x05\x05'];

/** The files in an archive, in its order. `open` gives a range of the archive's bytes. */
export async function* zipEntries(
  size: number,
  open: (start: number, end: number) => Readable,
): AsyncIterable<{ name: string; chunks: Chunks }> {
  const { default: yauzl } = await import('yauzl');
  const reader = new (class extends yauzl.RandomAccessReader {
    override _readStreamForRange = open;
  })();
  const zip = await yauzl.fromRandomAccessReaderPromise(reader, size);
  for await (const entry of zip.eachEntry()) {
    // An archive's only file is its content, though it may have been packed under a temporary name.
    if (isData(entry, zip.entryCount === 1)) yield { name: entry.fileName, chunks: contentOf(zip, entry) };
  }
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

/** yauzl leaves the checksum to its caller. */
async function* contentOf(zip: ZipFile, entry: Entry): Chunks {
  let checksum = 0;
  for await (const chunk of (await zip.openReadStreamPromise(entry)) as Chunks) {
    checksum = crc32(chunk, checksum);
    yield chunk;
  }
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
