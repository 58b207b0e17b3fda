import { DataxError, type Schema } from 'datax-ts/plugin';
import { asDamage, isChosenByName, looseName, nullTextsOf, parseColumnSpecs } from 'datax-ts/files';
import type { BlockRows, ColumnSpec, Container, ContainerReader } from 'datax-ts/files';
import type { ReadContext, SeekableFile } from 'datax-ts/files';
import { Batches } from './batches.js';
import { commonType } from './column-types.js';
import { HeaderFinder } from './header.js';
import type { LatestStrings } from './shared-strings.js';
import type { SheetRows } from './sheet-rows.js';
import { Survey, type RowChoice } from './survey.js';
import { Workbook, type ReadLimits, type Sheet } from './workbook.js';

const MAX_WORKBOOK_BYTES = 2 ** 32;
const MOST_KEPT_TABLES = 4096;
const MOST_SHOWN = 300;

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
  /** The columns that are left out on the left. */
  margin: number;
  first: number;
  last: number;
  rowCount: number;
}

const damaged = (error: unknown, file: string): DataxError => asDamage(error, file, 'an Excel workbook');

export class WorkbookReader implements ContainerReader {
  readonly skipsLines = true;
  readonly hasNames: boolean;
  readonly commonType = commonType;
  private readonly specs?: ColumnSpec[];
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
    this.specs = parseColumnSpecs(options.column, () => {});
    const isByName = this.specs?.some(isChosenByName) ?? false;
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
    const { context, specs, choice } = this;
    const where = `${workbook.name}, sheet "${name}"`;
    const scan = (): AsyncIterable<SheetRows> => workbook.scan(part, this.strings, this.nullTexts);
    // Addax's jobs pass a title as the header, and then the real header with skipRows.
    const seeksHeader = choice.hasHeader && choice.skipStoredRows === 0;
    const skipLines = seeksHeader
      ? await new HeaderFinder(context, specs, where).linesAbove(scan())
      : choice.skipLines;
    const survey = new Survey({ ...choice, skipLines });
    let hasMergedCells = false;
    for await (const rows of scan()) {
      while (rows.next()) {
        survey.add(rows);
        if (survey.bytes > this.limits.maxWorkbookBytes)
          throw workbook.tooLarge(`its cells up to ${survey.lastCell} would take ${survey.bytes} bytes`);
      }
      hasMergedCells = rows.hasMergedCells;
    }
    if (hasMergedCells)
      context.log.warn(`${where} has merged cells. Only the first of each holds the value.`);
    this.checkRows(survey, where);
    const { first, last, rowCount } = survey;
    const margin = specs?.some(({ index }) => index !== undefined) ? 0 : survey.margin;
    return { part, schema: survey.columns().slice(margin), margin, first, last, rowCount };
  }

  /** For rows that may not be what they are taken for. A job that has described its sheet is only warned. */
  private checkRows({ header, last, rowCount, filledRows, endsInTotal }: Survey, where: string): void {
    const { log, options } = this.context;
    if (this.guessesHeader && header?.isText === false) {
      const problem = `row ${header.number} has numbers or dates, and so may be data`;
      const advice = 'Set "skipHeader" to false if the sheet has no header, or to true if this is one';
      throw new DataxError('SCHEMA', `${where}: ${problem}. ${advice}`);
    }
    if (endsInTotal && options.skipFooter === undefined) {
      const advice = 'Set skipFooter to the number of rows to leave out, or to 0 if it is data';
      const problem = `${where}: the last row, ${last}, looks like a total. ${advice}`;
      if (options.isAuto) throw new DataxError('SCHEMA', problem);
      log.warn(`${problem}.`);
    }
    if (rowCount > filledRows && options.skipEmptyRows === undefined) {
      const effect = `${rowCount - filledRows} empty row(s) are read as rows of NULLs`;
      log.warn(`${where}: ${effect}. Set skipEmptyRows to true to leave them out.`);
    }
  }

  private async *read(
    workbook: Workbook,
    table: Table | undefined,
    wanted: ReadonlySet<number>,
  ): AsyncIterable<BlockRows> {
    if (!table?.rowCount) return;
    const { skipEmptyRows } = this.choice;
    const batches = new Batches(table.schema, table.margin, wanted);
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
