import type { ByteSink } from 'datax-ts/plugin';
import { asDamage, GrowingBuffer, zipDirectory, type SeekableFile } from 'datax-ts/files';
import { Archive, checkRowCount, DATA_START, SHEET_PART } from './archive.js';
import { putDigits } from './cell-writer.js';
import { otherColumns, SheetEncoder, type SheetSettings } from './sheet-encoder.js';

const ROW_START = '<row r="';
const ROW_END = '</row>';
const QUOTE = 0x22;
const ZERO = 0x30;
const EQUALS = 0x3d;
const UPPER_A = 0x41;
const LOWER_R = 0x72;

/** Each part is a workbook. Its rows are numbered anew, and only the first header stays. */
export async function joinParts(
  parts: AsyncIterable<SeekableFile>,
  sink: ByteSink,
  settings: SheetSettings,
): Promise<void> {
  const archive = new Archive(settings.sheetName);
  const write = async (pieces: Buffer[]): Promise<void> => {
    for (const piece of pieces) await sink.write(piece);
  };
  const shifted = new GrowingBuffer();
  let header: string | undefined;
  let rowCount = 0;
  for await (const part of parts) {
    const shift = header === undefined ? rowCount : rowCount - 1;
    let isFirst = true;
    for await (let xml of wholeRowsOf(part)) {
      if (isFirst) {
        const start = xml.indexOf(DATA_START) + DATA_START.length;
        const own = settings.header && xml.toString('latin1', start, xml.indexOf(ROW_END) + ROW_END.length);
        if (own !== (header ??= own)) throw otherColumns();
        if (archive.isStarted) xml = xml.subarray(start + (own?.length ?? 0));
        isFirst = false;
      }
      if (xml.length === 0) continue;
      const digits = xml.lastIndexOf(ROW_START) + ROW_START.length;
      rowCount = Number(xml.toString('latin1', digits, xml.indexOf(QUOTE, digits))) + shift;
      checkRowCount(rowCount);
      await write(archive.add(shift > 0 ? shiftRows(xml, shift, shifted) : xml));
    }
  }
  await write(archive.isStarted ? archive.end() : new SheetEncoder(settings).end());
}

/** Adds to the row's number in each attribute `r`. Texts have their quotes escaped, and no other attribute ends in `r`. */
function shiftRows(xml: Buffer, shift: number, shifted: GrowingBuffer): Buffer {
  // A reference grows by at most six digits, and its tag has more bytes than that.
  shifted.length = 0;
  shifted.reserve(xml.length * 2);
  const { bytes } = shifted;
  let to = 0;
  for (let at = 0; at < xml.length;) {
    const byte = (bytes[to++] = xml[at++]);
    if (byte !== QUOTE || xml[at - 2] !== EQUALS || xml[at - 3] !== LOWER_R) continue;
    while (xml[at] >= UPPER_A) bytes[to++] = xml[at++];
    let row = 0;
    while (at < xml.length && xml[at] !== QUOTE) row = row * 10 + xml[at++] - ZERO;
    to = putDigits(row + shift, bytes, to);
  }
  return bytes.subarray(0, to);
}

/** The XML of a part's sheet up to its last row, in pieces that each end with a row. Each reuses the memory of the last. */
async function* wholeRowsOf(part: SeekableFile): AsyncIterable<Buffer> {
  try {
    const sheet = (await zipDirectory(part)).find(({ name }) => name === SHEET_PART);
    if (!sheet) throw new Error('it has no sheet');
    const xml = new GrowingBuffer();
    for await (const chunk of sheet.read()) {
      // A row's end may be divided between two chunks.
      const from = Math.max(0, xml.length - ROW_END.length);
      xml.append(chunk);
      const found = xml.content.subarray(from).lastIndexOf(ROW_END);
      if (found < 0) continue;
      const end = from + found + ROW_END.length;
      yield xml.bytes.subarray(0, end);
      xml.bytes.copyWithin(0, end, xml.length);
      xml.length -= end;
    }
  } catch (error) {
    throw asDamage(error, part.name, 'a part of a workbook');
  }
}
