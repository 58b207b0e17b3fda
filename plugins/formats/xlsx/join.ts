import type { ByteSink } from 'datax-ts/plugin';
import { asDamage, zipDirectory, type SeekableFile } from 'datax-ts/files';
import { Archive, checkRowCount, DATA_START, SHEET_PART } from './archive.js';
import { otherColumns, SheetEncoder, type SheetSettings } from './sheet-encoder.js';

const ROW_START = '<row r="';
const ROW_END = '</row>';
const REFERENCE = /( r="[A-Z]*)(\d+)/g;

/** Each part is a workbook. Its rows are numbered anew, and only the first header stays. */
export async function joinParts(
  parts: AsyncIterable<SeekableFile>,
  sink: ByteSink,
  settings: SheetSettings,
): Promise<void> {
  const archive = new Archive(settings.sheetName);
  const write = (pieces: Buffer[]): Promise<void> => sink.write(Buffer.concat(pieces));
  let header: string | undefined;
  let rowCount = 0;
  for await (const part of parts) {
    const shift = header === undefined ? rowCount : rowCount - 1;
    let isFirst = true;
    for await (let xml of wholeRowsOf(part)) {
      if (isFirst) {
        const start = xml.indexOf(DATA_START) + DATA_START.length;
        const own = settings.header && xml.slice(start, xml.indexOf(ROW_END) + ROW_END.length);
        if (own !== (header ??= own)) throw otherColumns();
        if (archive.isStarted) xml = xml.slice(start + (own?.length ?? 0));
        isFirst = false;
      }
      if (xml === '') continue;
      rowCount = parseInt(xml.slice(xml.lastIndexOf(ROW_START) + ROW_START.length)) + shift;
      checkRowCount(rowCount);
      if (shift > 0)
        xml = xml.replace(REFERENCE, (_, start: string, row: string) => start + (Number(row) + shift));
      await write(archive.add(Buffer.from(xml, 'latin1')));
    }
  }
  await write(archive.isStarted ? archive.end() : new SheetEncoder(settings).end());
}

/** The XML of a part's sheet up to its last row, as Latin-1, in pieces that each end with a row. */
async function* wholeRowsOf(part: SeekableFile): AsyncIterable<string> {
  try {
    const sheet = (await zipDirectory(part)).find(({ name }) => name === SHEET_PART);
    if (!sheet) throw new Error('it has no sheet');
    let rest = '';
    for await (const chunk of sheet.read()) {
      const xml = chunk.toString('latin1');
      const end = xml.lastIndexOf(ROW_END) + ROW_END.length;
      if (end < ROW_END.length) rest += xml;
      else {
        yield rest + xml.slice(0, end);
        rest = xml.slice(end);
      }
    }
    // The last row's end may have been divided between two chunks.
    if (rest.includes(ROW_END)) yield rest.slice(0, rest.lastIndexOf(ROW_END) + ROW_END.length);
  } catch (error) {
    throw asDamage(error, part.name, 'a part of a workbook');
  }
}
