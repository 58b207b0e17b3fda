import { BadValue, chooseCast, DataxError, screened, shortTexts } from 'datax-ts/plugin';
import type { Column, Rule, Schema } from 'datax-ts/plugin';
import { checkHeaderWidth, listedNames, textRules, zeroDateToNull } from 'datax-ts/files';
import type { FormatWriter, WriteContext } from 'datax-ts/files';
import { joinParts } from './join.js';
import { MOST_CHARACTERS, MOST_COLUMNS } from './limits.js';
import { SheetEncoder, type SheetSettings } from './sheet-encoder.js';

const SHEET_NAME = /^(?!')[^\p{Cc}\p{Cs}\uFFFE\uFFFF[\]:*?/\\]+(?<!')$/u;
const LONGEST_SHEET_NAME = 31;

export interface WriteKeys {
  sheet?: string;
}

const fitsInCell = screened<Rule>((bytes, start, end) => {
  if (end - start <= MOST_CHARACTERS || bytes.toString('utf8', start, end).length <= MOST_CHARACTERS)
    return undefined;
  throw new BadValue(`a cell of Excel holds at most ${MOST_CHARACTERS} characters`);
}, shortTexts(MOST_CHARACTERS));

export function workbookWriter(context: WriteContext<WriteKeys>): FormatWriter {
  const { options, columnSettings, log } = context;
  checkOptions(options);
  const { sheet: sheetName = 'Sheet1', round = false } = options;
  const header = options.header === true || listedNames(options);
  const formatsDates = (options.dateFormat ?? options.format) !== undefined;
  const reported = new Set<string>();
  const onText = ({ name }: Column): void => {
    if (reported.has(name)) return;
    reported.add(name);
    const problem = `Excel's numbers and dates cannot hold some values of "${name}" exactly`;
    const advice = round ? '' : ' Set "round" to true if they may be rounded.';
    log.warn(`${problem}, so those are written as text, which its sums leave out.${advice}`);
  };
  const settings: SheetSettings = { sheetName, header, rounds: round, formatsDates, onText };
  return {
    wantedTypes: { keeps: 'all', holds: ['anyFloat', 'anyInstant', 'anyJson'] },
    readBack: {
      skipHeader: header !== undefined,
      maxWorkbookBytes: Number.MAX_SAFE_INTEGER,
    },
    check: (schema) => checkColumns(schema, header),
    rulesFor(column) {
      if (column.type === 'date' && !formatsDates) {
        // A sheet has no zones. In an hour that the clocks repeat, the second pass keeps its offset, and so is text.
        const clock = { name: column.name, type: 'string', format: 'yyyy-MM-dd HH:mm:ss' } as const;
        const toClock = column.temporal === 'instant' ? chooseCast(column, clock, columnSettings) : [];
        return [...zeroDateToNull(column), ...toClock];
      }
      const isText = column.type === 'bytes' || column.type === 'date';
      return [...(isText ? textRules(column, context) : []), fitsInCell];
    },
    encoder: () => new SheetEncoder(settings),
    join: (parts, sink) => joinParts(parts, sink, settings),
  };
}

function checkOptions({
  fileName,
  suffix,
  compress = 'none',
  sheet,
}: WriteContext<WriteKeys>['options']): void {
  const refuse = (problem: string): never => {
    throw new DataxError('CONFIG', problem);
  };
  const name = fileName + suffix;
  if (/\.xls[mb]?$/i.test(name))
    refuse(`the name ${name} must end in .xlsx, or Excel would not open the file`);
  if (compress !== 'none') refuse(`a workbook is compressed already, so it takes no compress ${compress}`);
  if (sheet !== undefined && (sheet.length > LONGEST_SHEET_NAME || !SHEET_NAME.test(sheet)))
    refuse(
      `"sheet" must have 1 to ${LONGEST_SHEET_NAME} characters, none of [ ] : * ? / \\, and no ' at either end`,
    );
}

function checkColumns(schema: Schema, header: SheetSettings['header']): void {
  if (schema.length > MOST_COLUMNS)
    throw new DataxError(
      'SCHEMA',
      `the rows have ${schema.length} columns, but a sheet holds ${MOST_COLUMNS}`,
    );
  if (header !== true) checkHeaderWidth(header, schema);
  const names = header === true ? schema.map(({ name }) => name) : (header ?? []);
  if (names.some(({ length }) => length > MOST_CHARACTERS))
    throw new DataxError('SCHEMA', `a name in the header is longer than ${MOST_CHARACTERS} characters`);
}
