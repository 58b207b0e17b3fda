import { BatchBuilder, DataxError, type Rejection, type Schema } from 'datax-ts/plugin';
import { asDamage, isChosenByName, looseName, nullTextsOf, parseColumnSpecs } from 'datax-ts/files';
import type { BlockRows, Container, ContainerReader, ReadContext, SeekableFile } from 'datax-ts/files';
import type { LatestStrings } from './shared-strings.js';
import type { SheetRows } from './sheet-rows.js';
import { Survey, type RowChoice } from './survey.js';
import { COMPUTED, DATE, EMPTY_TEXT, FLAWED, STATED_NULL } from './values.js';
import { Workbook, type ReadLimits, type Sheet } from './workbook.js';

const MAX_WORKBOOK_BYTES = 2 ** 32;
const MOST_KEPT_TABLES = 4096;
const MOST_SHOWN = 300;
const MIDNIGHT = Buffer.from(' 00:00:00');

export interface ReadKeys {
  sheet?: string | number;
  skipEmptyRows?: boolean;
  maxWorkbookBytes?: number;
  /** Only excelreader has it. */
  skipRows?: number;
}

/** The rows of a sheet that a job reads. */
interface Table {
  part: string;
  schema: Schema;
  first: number;
  last: number;
  rowCount: number;
}

const damaged = (error: unknown, file: string): DataxError => asDamage(error, file, 'an Excel workbook');

export class WorkbookReader implements ContainerReader {
  readonly skipsLines = true;
  readonly hasNames: boolean;
  private readonly choice: RowChoice;
  private readonly limits: ReadLimits;
  private readonly nullTexts: Buffer[];
  /** Only `"column": "auto"` says that there is a header. */
  private readonly guessesHeader: boolean;
  /** By workbook, since each is opened several times. */
  private readonly tables = new Map<string, Table | undefined>();

  constructor(
    private readonly context: ReadContext<ReadKeys>,
    private readonly strings: LatestStrings,
  ) {
    const { options } = context;
    const { skipHeader, skipLines, skipFooter = 0, skipRows = 0, skipEmptyRows = false } = options;
    const isByName = parseColumnSpecs(options.column, () => {})?.some(isChosenByName) ?? false;
    this.guessesHeader = options.isAuto === true && skipHeader === undefined;
    this.hasNames = skipHeader === true || this.guessesHeader || isByName;
    this.choice = {
      hasHeader: this.hasNames,
      skipLines,
      skipFooter,
      skipStoredRows: skipRows,
      skipEmptyRows,
    };
    const { maxWorkbookBytes = MAX_WORKBOOK_BYTES, maxRecordBytes } = options;
    this.limits = { maxWorkbookBytes, maxRecordBytes };
    this.nullTexts = nullTextsOf(options).map((text) => Buffer.from(text));
  }

  async open(file: SeekableFile): Promise<Container> {
    try {
      const workbook = await Workbook.open(file, this.limits);
      const table = await this.tableOf(workbook);
      return {
        schema: table?.schema ?? [],
        blocks: table?.rowCount ? [{ offset: 0, rows: table.rowCount }] : [],
        firstLine: table?.first,
        read: (_start, _end, wanted) => this.read(workbook, table, wanted),
      };
    } catch (error) {
      throw damaged(error, file.name);
    }
  }

  private async tableOf(workbook: Workbook): Promise<Table | undefined> {
    const { tables } = this;
    if (tables.has(workbook.key)) return tables.get(workbook.key);
    const sheet = await this.chooseSheet(workbook);
    const table = sheet && (await this.survey(workbook, sheet));
    if (tables.size === MOST_KEPT_TABLES) tables.clear();
    tables.set(workbook.key, table);
    return table;
  }

  /** Undefined if no sheet has data. */
  private async chooseSheet(workbook: Workbook): Promise<Required<Sheet> | undefined> {
    const { sheets } = workbook;
    const wanted = this.context.options.sheet;
    const refuse = (problem: string): never => {
      const names = JSON.stringify(sheets.map(({ name }) => name)).slice(0, MOST_SHOWN);
      const advice = `Set "sheet" to one of ${names}, or to its number from 1`;
      throw new DataxError('SCHEMA', `${workbook.name} ${problem}. ${advice}`);
    };
    const hasCells = (sheet: Sheet): sheet is Required<Sheet> => sheet.part !== undefined;
    if (wanted !== undefined) {
      const sheet = findSheet(sheets, wanted) ?? refuse(`has no sheet ${JSON.stringify(wanted)}`);
      return hasCells(sheet) ? sheet : refuse(`has no cells in the sheet "${sheet.name}"`);
    }
    const worksheets = sheets.filter(hasCells);
    if (worksheets.length === 1) return worksheets[0];
    let found: Required<Sheet> | undefined;
    for (const sheet of worksheets) {
      if (!(await this.hasData(workbook, sheet.part))) continue;
      if (found) refuse('has several sheets with data, and a job reads one');
      found = sheet;
    }
    return found;
  }

  private async hasData(workbook: Workbook, part: string): Promise<boolean> {
    for await (const rows of workbook.scan(part, this.strings, this.nullTexts))
      while (rows.next()) if (!rows.isEmpty) return true;
    return false;
  }

  private async survey(workbook: Workbook, { name, part }: Required<Sheet>): Promise<Table> {
    const survey = new Survey(this.choice);
    let hasMergedCells = false;
    for await (const rows of workbook.scan(part, this.strings, this.nullTexts)) {
      while (rows.next()) {
        survey.add(rows);
        if (survey.bytes > this.limits.maxWorkbookBytes)
          throw workbook.tooLarge(`its cells up to ${survey.lastCell} would take ${survey.bytes} bytes`);
      }
      hasMergedCells = rows.hasMergedCells;
    }
    const where = `${workbook.name}, sheet "${name}"`;
    if (this.guessesHeader) checkGuessedHeader(survey, where);
    const { first, last, rowCount, filledRows } = survey;
    const { log, options } = this.context;
    if (hasMergedCells) log.warn(`${where} has merged cells. Only the first of each holds the value.`);
    if (rowCount > filledRows && options.skipEmptyRows === undefined) {
      const effect = `${rowCount - filledRows} empty row(s) are read as rows of NULLs`;
      log.warn(`${where}: ${effect}. Set skipEmptyRows to true to leave them out.`);
    }
    return { part, schema: survey.columns(), first, last, rowCount };
  }

  private async *read(
    workbook: Workbook,
    table: Table | undefined,
    wanted: ReadonlySet<number>,
  ): AsyncIterable<BlockRows> {
    if (!table?.rowCount) return;
    const { skipEmptyRows } = this.choice;
    const batches = new Batches(table.schema, wanted);
    let next = table.first;
    try {
      for await (const rows of workbook.scan(table.part, this.strings, this.nullTexts))
        while (rows.next()) {
          if (rows.number < next || rows.number > table.last || (skipEmptyRows && rows.isEmpty)) continue;
          for (; next < rows.number && !skipEmptyRows; next++)
            if (batches.addAbsentRow()) yield batches.take();
          next++;
          if (batches.add(rows)) yield batches.take();
        }
    } catch (error) {
      throw damaged(error, workbook.name);
    }
    if (batches.hasRows) yield batches.take();
  }
}

/** A name comes before a number, unless the job gives a number. */
function findSheet(sheets: Sheet[], wanted: string | number): Sheet | undefined {
  const text = String(wanted);
  const byName =
    sheets.find(({ name }) => name === text) ??
    sheets.find(({ name }) => looseName(name) === looseName(text));
  const byNumber = /^[1-9]\d*$/.test(text) ? sheets.at(Number(text) - 1) : undefined;
  return typeof wanted === 'number' ? (byNumber ?? byName) : (byName ?? byNumber);
}

/** A row of values that was taken for the header would be lost, and a title would push the header among the rows. */
function checkGuessedHeader({ header, width, filledRows }: Survey, where: string): void {
  if (!header) return;
  const row = `${where}: row ${header.number}`;
  if (!header.isText) {
    const advice = 'Set "skipHeader" to false if the sheet has no header, or to true if this is one';
    throw new DataxError('SCHEMA', `${row} has numbers or dates, and so may be data. ${advice}`);
  }
  const named = header.names.filter(Boolean).length;
  if (filledRows > 0 && named === 1 && (width > 2 || (width === 2 && header.names[0] !== ''))) {
    const advice =
      'Set "skipLines" to the number of rows above the header, or "skipHeader" to true if this is it';
    throw new DataxError('SCHEMA', `${row} has only one value, and so may be a title. ${advice}`);
  }
}

/** Gathers rows. Each method that adds one tells whether the batch is full. */
class Batches {
  private builder?: BatchBuilder;
  private rejected = new Map<number, Rejection>();
  /** For each column, the kinds that are NULL in it. Among numbers or dates, empty text stands for a missing value. */
  private readonly nullKinds: Uint16Array;
  private readonly isDatetime: boolean[];

  constructor(
    private readonly schema: Schema,
    private readonly wanted: ReadonlySet<number>,
  ) {
    this.nullKinds = Uint16Array.from(
      schema,
      ({ type }) => STATED_NULL | FLAWED | COMPUTED | (type === 'string' ? 0 : EMPTY_TEXT),
    );
    this.isDatetime = schema.map(({ temporal }) => temporal === 'datetime');
  }

  get hasRows(): boolean {
    return this.builder !== undefined;
  }

  add({ text, kinds, starts, ends, flaws }: SheetRows): boolean {
    const { nullKinds, schema } = this;
    const builder = (this.builder ??= new BatchBuilder(schema));
    const shift = builder.byteLength;
    builder.append(text.bytes, 0, text.length);
    for (let column = 0; column < nullKinds.length; column++) {
      const kind = kinds[column] & ~nullKinds[column];
      if (kind === 0) builder.addSpan(-1, -1);
      else if (kind === DATE && this.isDatetime[column]) {
        const start = builder.byteLength;
        builder.append(text.bytes, starts[column], ends[column]);
        builder.append(MIDNIGHT, 0, MIDNIGHT.length);
        builder.addSpan(start, builder.byteLength);
      } else builder.addSpan(shift + starts[column], shift + ends[column]);
    }
    const flaw = flaws.size > 0 && [...flaws].find(([column]) => this.wanted.has(column));
    if (flaw) this.rejected.set(builder.rowCount, { reason: flaw[1], column: schema[flaw[0]].name });
    builder.endRow();
    return builder.full;
  }

  addAbsentRow(): boolean {
    const builder = (this.builder ??= new BatchBuilder(this.schema));
    for (let column = 0; column < this.schema.length; column++) builder.addSpan(-1, -1);
    builder.endRow();
    return builder.full;
  }

  take(): BlockRows {
    const rows = { offset: 0, batch: (this.builder as BatchBuilder).finish(), rejected: this.rejected };
    this.builder = undefined;
    this.rejected = new Map();
    return rows;
  }
}
