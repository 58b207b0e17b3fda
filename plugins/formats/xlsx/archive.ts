// A workbook of one sheet, as the bytes of its zip archive. An encoder cannot wait, so it cannot use a streaming library.

import { constants, crc32, deflateRawSync } from 'node:zlib';
import { DataxError } from 'datax-ts/plugin';
import { MOST_ROWS } from './limits.js';
import { STYLES } from './styles.js';

export const SHEET_PART = 'xl/worksheets/sheet1.xml';
const DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';
const SCHEMAS = 'http://schemas.openxmlformats.org';
const MAIN = `${SCHEMAS}/spreadsheetml/2006/main`;
const RELATIONS = `${SCHEMAS}/officeDocument/2006/relationships`;
const TYPES = 'application/vnd.openxmlformats-officedocument.spreadsheetml';
export const SHEET_START = `${DECLARATION}<worksheet xmlns="${MAIN}">`;
export const DATA_START = '<sheetData>';
const SHEET_END = '</sheetData></worksheet>';

/** A larger size needs Zip64, which not every reader takes in a streamed entry. The margin is for the other parts. */
const MOST_SHEET_BYTES = 2 ** 32 - 2 ** 20;
const LEVEL = 1;
const ZIP_VERSION = 20;
const DEFLATED = 8;
/** The flag of an entry whose checksum and sizes follow its bytes. */
const SIZES_FOLLOW = 8;
/** 1980-01-01, so that the same rows make the same file. */
const DOS_DATE = 0x21;

interface Entry {
  name: string;
  offset: number;
  flags: number;
  crc: number;
  packedSize: number;
  size: number;
}

export class Archive {
  private readonly entries: Entry[] = [];
  private sheet?: Entry;
  private offset = 0;

  constructor(private readonly sheetName: string) {}

  get isStarted(): boolean {
    return this.sheet !== undefined;
  }

  /** The bytes for the next piece of the sheet's XML. The first starts with `SHEET_START` and has `DATA_START`. */
  add(xml: Buffer, isLast = false): Buffer[] {
    const pieces = this.sheet ? [] : smallParts(this.sheetName).flatMap((part) => this.addWhole(...part));
    if (!this.sheet) {
      this.sheet = {
        name: SHEET_PART,
        offset: this.offset,
        flags: SIZES_FOLLOW,
        crc: 0,
        packedSize: 0,
        size: 0,
      };
      pieces.push(this.begin(this.sheet));
    }
    // Pieces that end in a flush make one stream when they are concatenated.
    const finishFlush = isLast ? constants.Z_FINISH : constants.Z_SYNC_FLUSH;
    const packed = deflateRawSync(xml, { level: LEVEL, finishFlush });
    const { sheet } = this;
    sheet.crc = crc32(xml, sheet.crc);
    sheet.size += xml.length;
    sheet.packedSize += packed.length;
    this.offset += packed.length;
    if (sheet.size > MOST_SHEET_BYTES) throw tooMuch('4 GiB of XML');
    return [...pieces, packed];
  }

  end(): Buffer[] {
    const start = this.sheet ? '' : SHEET_START + DATA_START;
    const pieces = this.add(Buffer.from(start + SHEET_END), true);
    const { crc, packedSize, size } = this.sheet as Entry;
    const sizes = Buffer.concat([Buffer.from('PK\x07\x08'), longs(crc, packedSize, size)]);
    const directory = Buffer.concat(
      this.entries.flatMap((entry) => [
        Buffer.from('PK\x01\x02'),
        shorts(ZIP_VERSION),
        descriptionOf(entry),
        // It has no comment, disk or attributes.
        shorts(0, 0, 0),
        longs(0, entry.offset),
        Buffer.from(entry.name),
      ]),
    );
    const count = this.entries.length;
    const place = longs(directory.length, this.offset + sizes.length);
    return [
      ...pieces,
      sizes,
      directory,
      Buffer.from('PK\x05\x06'),
      shorts(0, 0, count, count),
      place,
      shorts(0),
    ];
  }

  private addWhole(name: string, xml: string): Buffer[] {
    const bytes = Buffer.from(DECLARATION + xml);
    const packed = deflateRawSync(bytes);
    const sizes = { crc: crc32(bytes), packedSize: packed.length, size: bytes.length };
    const header = this.begin({ name, offset: this.offset, flags: 0, ...sizes });
    this.offset += packed.length;
    return [header, packed];
  }

  private begin(entry: Entry): Buffer {
    const header = Buffer.concat([Buffer.from('PK\x03\x04'), descriptionOf(entry), Buffer.from(entry.name)]);
    this.entries.push(entry);
    this.offset += header.length;
    return header;
  }
}

export function checkRowCount(count: number): void {
  if (count > MOST_ROWS) throw tooMuch(`${MOST_ROWS} rows`);
}

function tooMuch(limit: string): DataxError {
  const advice = 'Select fewer rows, divide them with "partitionBy", or write CSV or Parquet';
  return new DataxError('SCHEMA', `a sheet of an Excel workbook holds at most ${limit}. ${advice}`);
}

/** What an entry's header and its line in the directory have in common. */
function descriptionOf({ name, flags, crc, packedSize, size }: Entry): Buffer {
  const head = shorts(ZIP_VERSION, flags, DEFLATED, 0, DOS_DATE);
  return Buffer.concat([head, longs(crc, packedSize, size), shorts(name.length, 0)]);
}

const shorts = (...values: number[]): Buffer => littleEndian(2, values);
const longs = (...values: number[]): Buffer => littleEndian(4, values);

function littleEndian(size: number, values: number[]): Buffer {
  const bytes = Buffer.alloc(size * values.length);
  for (const [index, value] of values.entries()) bytes.writeUIntLE(value, index * size, size);
  return bytes;
}

function smallParts(sheetName: string): [name: string, xml: string][] {
  const name = sheetName.replace(/[&<>"]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  const types = [
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>',
    '<Default Extension="xml" ContentType="application/xml"/>',
    `<Override PartName="/xl/workbook.xml" ContentType="${TYPES}.sheet.main+xml"/>`,
    `<Override PartName="/xl/styles.xml" ContentType="${TYPES}.styles+xml"/>`,
    `<Override PartName="/${SHEET_PART}" ContentType="${TYPES}.worksheet+xml"/>`,
  ];
  const sheets = `<sheets><sheet name="${name}" sheetId="1" r:id="rId1"/></sheets>`;
  return [
    ['[Content_Types].xml', `<Types xmlns="${SCHEMAS}/package/2006/content-types">${types.join('')}</Types>`],
    ['_rels/.rels', relationsTo({ officeDocument: 'xl/workbook.xml' })],
    ['xl/workbook.xml', `<workbook xmlns="${MAIN}" xmlns:r="${RELATIONS}">${sheets}</workbook>`],
    ['xl/_rels/workbook.xml.rels', relationsTo({ worksheet: 'worksheets/sheet1.xml', styles: 'styles.xml' })],
    ['xl/styles.xml', `<styleSheet xmlns="${MAIN}">${STYLES}</styleSheet>`],
  ];
}

function relationsTo(targets: Record<string, string>): string {
  const relations = Object.entries(targets).map(
    ([type, target], index) =>
      `<Relationship Id="rId${index + 1}" Type="${RELATIONS}/${type}" Target="${target}"/>`,
  );
  return `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${relations.join('')}</Relationships>`;
}
