// Finds the header among a sheet's first rows, by the rules for delimited files.

import { DataxError } from 'datax-ts/plugin';
import { isChosenByName, type ColumnSpec, type ReadContext } from 'datax-ts/files';
import { isPaddedTitle, mayBeRows, mayBeUnits, placeOfHeader } from '../common/first-records.js';
import { startsWithHeader, type SampledRecord } from '../common/first-records.js';
import type { SheetRows } from './sheet-rows.js';

const SAMPLED_ROWS = 21;
const SAMPLED_CHARACTERS = 256;

export class HeaderFinder {
  constructor(
    private readonly context: ReadContext<{ skipRows?: number }>,
    private readonly specs: ColumnSpec[] | undefined,
    /** Names the sheet in messages. */
    private readonly where: string,
  ) {}

  /** How many rows stand above the header. */
  async linesAbove(scan: AsyncIterable<SheetRows>): Promise<number> {
    const { specs, where } = this;
    const { options, log } = this.context;
    const records = await this.sample(scan);
    if (records.length === 0) return options.skipLines;
    const place = placeOfHeader(records, specs);
    const [header, ...rows] = records.slice(place);
    const setting = `"skipLines": ${header.line - 1}`;
    if (options.isAuto && mayBeRows(records.slice(0, place)))
      throw this.problem(`what stands above row ${header.line} may be data. Set ${setting} to leave it out`);
    this.refuseTitle(header, rows);
    if (place > 0)
      log.warn(
        `${where}: what stands above the header is taken for a title, and left out. Set ${setting} to say so.`,
      );
    if (options.skipRows === undefined && mayBeUnits(rows)) {
      const advice = 'To leave it out, use excelreader with "skipRows": 1';
      log.warn(
        `${where}: row ${rows[0].line} may hold units or a second header, but is read as data. ${advice}.`,
      );
    }
    return header.line - 1;
  }

  /** A title that passed for the header would push the real one among the rows. */
  private refuseTitle(header: SampledRecord, rows: SampledRecord[]): void {
    const { specs } = this;
    const { isAuto, skipHeader } = this.context.options;
    // `auto` implies a header, so a job that also sets skipHeader vouches for this row.
    if (specs?.some(isChosenByName) || (isAuto && skipHeader) || !isPaddedTitle(header, rows)) return;
    if (specs && !startsWithHeader(rows)) return;
    const remedy = isAuto ? 'set skipHeader to true' : 'list the columns by "index"';
    const advice = `If it is, set "skipLines": ${header.line}${specs ? '' : `. Otherwise ${remedy}`}`;
    throw this.problem(`row ${header.line} leaves columns unnamed, and so may be a title. ${advice}`);
  }

  private async sample(scan: AsyncIterable<SheetRows>): Promise<SampledRecord[]> {
    const found = await firstRows(scan, this.context.options.skipLines);
    const hasIndexes = this.specs?.some(({ index }) => index !== undefined) ?? false;
    const starts = found.map(({ texts }) => texts.findIndex(Boolean)).filter((start) => start >= 0);
    const margin = hasIndexes || starts.length === 0 ? 0 : Math.min(...starts);
    const width = Math.max(0, ...found.map(({ texts }) => texts.length - margin));
    return found.map(({ line, texts }) => {
      const cells = Array.from({ length: width }, (_, column) => texts[margin + column] ?? '');
      // A cell with line breaks still takes one row.
      const text = cells.join().replace(/[\r\n]/g, ' ');
      return { line, text, width, filledWidth: cells.findLastIndex(Boolean) + 1, cells, padded: [] };
    });
  }

  private problem(message: string): DataxError {
    return new DataxError('SCHEMA', `${this.where}: ${message}`);
  }
}

async function firstRows(
  scan: AsyncIterable<SheetRows>,
  skipLines: number,
): Promise<{ line: number; texts: string[] }[]> {
  const found = [];
  for await (const rows of scan)
    while (rows.next()) {
      if (rows.number <= skipLines || rows.isEmpty) continue;
      const textAt = (column: number): string => rows.textAt(column).trim().slice(0, SAMPLED_CHARACTERS);
      found.push({
        line: rows.number,
        texts: Array.from({ length: rows.width }, (_, column) => textAt(column)),
      });
      if (found.length === SAMPLED_ROWS) return found;
    }
  return found;
}
