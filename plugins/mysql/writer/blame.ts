// Tells from the warnings of an INSERT IGNORE which of its rows they are about.

import type { Batch } from 'datax-ts/plugin';
import type { Refusal } from 'datax-ts/sql';
import { ER } from '../errors.js';
import type { Load } from './load.js';
import type { WrittenColumn } from './target-table.js';
import { quotedOtherKey } from './upsert.js';
import { skipsRow, toRefusal, type Complaint } from './verdicts.js';

// The server quotes a key of these types as we sent it, but for the changes that `comparable` makes.
const QUOTED_TYPES = /^((tiny|small|medium|big)?int|(var)?char|decimal|date|datetime|timestamp)$/;
const QUOTED_LENGTH = 40;

/** The rows with a value that the server has altered, as far as the warnings name them. */
export function blameValues(complaints: Complaint[], rows: Batch, load: Load): Map<number, Refusal> {
  const blamed = new Map<number, Refusal>();
  // MySQL does not count a row that a check has turned down.
  if (complaints.some((one) => skipsRow(one) && quotedKey(one) === undefined)) return blamed;
  const withNulls = new Set<string | undefined>();
  for (const complaint of complaints.filter((one) => !skipsRow(one))) {
    const refusal = toRefusal(complaint, load);
    const { suspect, column } = refusal;
    if (suspect !== undefined && !blamed.has(suspect)) blamed.set(suspect, refusal);
    const written = load.columns.find(({ target }) => target.name === column);
    if (complaint.code !== ER.BAD_NULL || !written || withNulls.has(column)) continue;
    withNulls.add(column);
    for (let row = 0; row < rows.rowCount; row++)
      if (rows.cell(row, written.index) === null && !blamed.has(row)) blamed.set(row, refusal);
  }
  return blamed;
}

/**
 * The row of each warning, if all quote a key and that leaves no doubt. Warnings come in the order of the rows. Once
 * an INSERT has skipped a key it skips every later row with it, so going backwards the first match is the right one.
 */
export function blameKeys(
  complaints: Complaint[],
  rows: Batch,
  load: Load,
): Map<number, Refusal> | undefined {
  const keys = new Map<string | undefined, (string | undefined)[] | undefined>();
  const blamed = new Map<number, Refusal>();
  let row = rows.rowCount;
  for (const complaint of complaints.toReversed()) {
    const quoted = quotedKey(complaint);
    const refusal = toRefusal(complaint, load);
    if (!keys.has(refusal.column)) keys.set(refusal.column, keyTexts(rows, refusal.column, load));
    row =
      quoted === undefined || row === 0
        ? -1
        : (keys.get(refusal.column)?.lastIndexOf(comparable(quoted), row - 1) ?? -1);
    if (row < 0) return undefined;
    blamed.set(row, refusal);
  }
  return blamed;
}

/**
 * The first row with the key that a duplicate-entry message quotes. Halving would find it too, but every
 * statement that InnoDB undoes leaves gap locks, which hold up the other tasks and slow down the next undo.
 */
export function duplicateRow(
  { reason, column }: Refusal,
  { columns }: Load,
  rows: Batch,
): number | undefined {
  const quoted = quotedKey({ message: reason });
  if (quoted === undefined || column === undefined) return undefined;
  const key = columnsNamed(column, columns);
  for (let row = 0; row < rows.rowCount; row++) {
    if (key.map(({ index }) => rows.cell(row, index)).join('-') === quoted) return row;
  }
  return undefined;
}

function quotedKey({ message }: Pick<Complaint, 'message'>): string | undefined {
  return /^Duplicate entry '(.*)' for key '/s.exec(message)?.[1] ?? quotedOtherKey(message);
}

function columnsNamed(names: string, columns: WrittenColumn[]): WrittenColumn[] {
  return names.split(', ').flatMap((part) => columns.filter(({ target }) => target.name === part));
}

/** Each row's key as a warning would quote it. There are none if two rows that may fare differently would look alike. */
function keyTexts(
  rows: Batch,
  names = '',
  { columns, mode, rounds }: Load,
): (string | undefined)[] | undefined {
  const key = columnsNamed(names, columns);
  const isQuoted = ({ target }: WrittenColumn): boolean =>
    QUOTED_TYPES.test(target.nativeType) && !target.isKeyPrefix && !(rounds && target.type === 'date');
  if (key.length !== names.split(', ').length || !key.every(isQuoted)) return undefined;
  const spellings = new Map<string, string>();
  const texts: (string | undefined)[] = [];
  for (let row = 0; row < rows.rowCount; row++) {
    const cells = key.map(({ index }) => rows.cell(row, index));
    const text = cells.includes(null) ? undefined : comparable(cells.join('-'));
    texts.push(text);
    if (text === undefined) continue;
    const spelling = cells.join('\0');
    const earlier = spellings.get(text);
    if (earlier !== undefined && (earlier !== spelling || mode.verb !== 'insert')) return undefined;
    spellings.set(text, spelling);
  }
  return texts;
}

/** The server pads fractions, drops a CHAR's spaces, masks rare characters and cuts long keys. */
function comparable(key: string): string {
  return key
    .replace(/(?:\.0*|(\.\d*?[1-9])0+| +)(?=-|$)/g, '$1')
    .replace(/[\u{10000}-\u{10FFFF}]/gu, '?')
    .slice(0, QUOTED_LENGTH);
}
