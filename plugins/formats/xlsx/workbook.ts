// The parts of a workbook's archive, and the small ones that say what the large ones mean.

import { posix } from 'node:path';
import { SaxesParser } from 'saxes';
import { DataxError, messageOf, type Chunks } from 'datax-ts/plugin';
import { tooLarge, zipDirectory, type SeekableFile, type ZipEntry } from 'datax-ts/files';
import { Shown, shownByBuiltIn, shownByCode } from './number-formats.js';
import type { LatestStrings } from './shared-strings.js';
import { SheetRows } from './sheet-rows.js';

const UTF16_MARKS = new Map([
  ['fffe', 'utf-16le'],
  ['feff', 'utf-16be'],
]);

export interface ReadLimits {
  maxWorkbookBytes: number;
  maxRecordBytes: number;
}

export interface Sheet {
  name: string;
  /** Absent for a chart or a dialog, which has no cells. */
  part?: string;
}

type Attributes = Record<string, string | undefined>;
/** Gets the names of an element and of its parent, without prefixes. */
type OnElement = (name: string, attributes: Attributes, parent: string | undefined) => void;
type Relation = { id?: string; type: string; part: string };

const localName = (name: string): string => name.slice(name.indexOf(':') + 1);
const isTrue = (value = ''): boolean => value === '1' || value.toLowerCase() === 'true';

export class Workbook {
  readonly sheets: Sheet[] = [];
  /** It differs for any other content, since it has the checksum of each part. */
  readonly key: string;
  private readonly parts: Map<string, ZipEntry>;
  private relations: Relation[] = [];
  private is1904 = false;
  private isUncomputed = false;
  private formats?: Shown[];

  private constructor(
    readonly name: string,
    entries: ZipEntry[],
    private readonly limits: ReadLimits,
  ) {
    this.parts = new Map(entries.map((entry) => [entry.name.toLowerCase(), entry]));
    if (this.parts.size < entries.length) throw new Error('two of its parts have the same name');
    this.key = `${name} ${entries.map(({ size, crc }) => `${size}:${crc}`).join()}`;
  }

  static async open(file: SeekableFile, limits: ReadLimits): Promise<Workbook> {
    const entries = await zipDirectory(file).catch((error: unknown) => {
      if (error instanceof DataxError) throw error;
      throw new Error(`it is cut short, damaged or no .xlsx file (${messageOf(error)})`);
    });
    const workbook = new Workbook(file.name, entries, limits);
    // No part is read past its stated size, so a size that lies gains nothing.
    const size = entries.reduce((sum, entry) => sum + entry.size, 0);
    if (size > limits.maxWorkbookBytes) throw workbook.tooLarge(`it unpacks to ${size} bytes`);
    await workbook.readSheets();
    return workbook;
  }

  tooLarge(what: string): Error {
    const limit = `maxWorkbookBytes (${this.limits.maxWorkbookBytes})`;
    return new Error(`${what}, which is more than ${limit}. If the file is sound, raise that`);
  }

  /** Yields the same scanner whenever it has more rows to give. */
  async *scan(part: string, latest: LatestStrings, nullTexts: Buffer[]): AsyncIterable<SheetRows> {
    const { is1904, isUncomputed } = this;
    const { maxRecordBytes } = this.limits;
    const formats = (this.formats ??= await this.readFormats());
    const shared = this.optionalPart('sharedStrings');
    const { strings, release } = await latest.take(this.key, async (table) => {
      if (shared) await table.load(this.read(shared), maxRecordBytes);
    });
    try {
      const rows = new SheetRows({ strings, formats, is1904, isUncomputed, nullTexts, maxRecordBytes });
      yield* rows.xml.fill(this.read(part), rows);
    } finally {
      release();
    }
  }

  private async readSheets(): Promise<void> {
    const roots = this.parts.has('_rels/.rels') ? await this.relationsOf('') : [];
    const main = roots.find(({ type }) => type === 'officeDocument')?.part ?? 'xl/workbook.xml';
    if (main.endsWith('.bin')) throw new Error('it is a binary workbook (.xlsb). Save it as .xlsx');
    if (!this.parts.has(main))
      throw new Error('it is a zip archive with no workbook in it. Save it as .xlsx');
    this.relations = await this.relationsOf(main);
    const byId = new Map(this.relations.map((relation) => [relation.id, relation]));
    await this.parse(main, (name, attributes, parent) => {
      if (name === 'workbookPr' && parent === 'workbook') this.is1904 = isTrue(attributes.date1904);
      if (name === 'calcPr') this.isUncomputed = isTrue(attributes.fullCalcOnLoad);
      if (name !== 'sheet' || parent !== 'sheets') return;
      const id = Object.entries(attributes).find(([key]) => localName(key) === 'id')?.[1];
      const relation = byId.get(id);
      if (id && !relation) throw new Error(`its sheet "${attributes.name}" is missing`);
      this.sheets.push({
        name: attributes.name ?? '',
        part: relation?.type === 'worksheet' ? relation.part : undefined,
      });
    });
    if (this.sheets.length === 0) throw new Error('it has no sheet');
  }

  private async relationsOf(owner: string): Promise<Relation[]> {
    const folder = posix.dirname(owner);
    const relations: Relation[] = [];
    await this.parse(posix.join(folder, '_rels', `${posix.basename(owner)}.rels`), (name, attributes) => {
      if (name !== 'Relationship') return;
      const { Id: id, Type: type = '', Target: target = '' } = attributes;
      const part = posix.resolve('/', folder, target.replaceAll('\\', '/')).slice(1).toLowerCase();
      relations.push({ id, type: posix.basename(type), part });
    });
    return relations;
  }

  /** Some writers leave a part out that they name, or do not name one that they write. */
  private optionalPart(type: string): string | undefined {
    const named = this.relations.find((relation) => relation.type === type)?.part;
    return [named, `xl/${type.toLowerCase()}.xml`].find((part) => part && this.parts.has(part));
  }

  private async readFormats(): Promise<Shown[]> {
    const part = this.optionalPart('styles');
    if (!part) return [];
    const custom = new Map<number, Shown>();
    const ids: number[] = [];
    await this.parse(part, (name, { numFmtId = '0', formatCode = '' }, parent) => {
      if (name === 'numFmt' && parent === 'numFmts') custom.set(Number(numFmtId), shownByCode(formatCode));
      if (name === 'xf' && parent === 'cellXfs') ids.push(Number(numFmtId));
    });
    return ids.map((id) => custom.get(id) ?? shownByBuiltIn(id));
  }

  private async parse(part: string, onElement: OnElement): Promise<void> {
    const { maxRecordBytes } = this.limits;
    if ((this.parts.get(part)?.size ?? 0) > maxRecordBytes) throw tooLarge(part, maxRecordBytes);
    const parser = new SaxesParser({ fileName: part });
    const open: string[] = [];
    parser.on('doctype', () => parser.fail('it has a DTD, which no workbook needs'));
    parser.on('opentag', ({ name, attributes }) => {
      onElement(localName(name), attributes as Attributes, open.at(-1));
      open.push(localName(name));
    });
    parser.on('closetag', () => void open.pop());
    const decoder = new TextDecoder();
    for await (const chunk of this.read(part)) parser.write(decoder.decode(chunk, { stream: true }));
    parser.close();
  }

  /** A part as UTF-8. It may be stored as UTF-16. */
  private async *read(part: string): Chunks {
    const entry = this.parts.get(part);
    if (!entry) throw new Error(`its part ${part} is missing`);
    let decoder: InstanceType<typeof TextDecoder> | undefined;
    let isFirst = true;
    for await (const chunk of entry.read()) {
      const encoding = isFirst && UTF16_MARKS.get(chunk.toString('hex', 0, 2));
      if (encoding) decoder = new TextDecoder(encoding, { fatal: true });
      isFirst = false;
      yield decoder ? Buffer.from(decoder.decode(chunk, { stream: true })) : chunk;
    }
  }
}
