import type { Refusal, Row } from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import { ER, type ServerError } from '../errors.js';
import type { Load } from './load.js';
import type { TargetTable } from './target-table.js';
import { metOtherRow } from './upsert.js';

// What the server says about a row, and what that means for it.

/** Keys, checks, partitions and triggers: refused in any `sql_mode`, unless the statement says IGNORE. */
const CONSTRAINT_ERRORS = new Set([
  1062, 1586, 1216, 1451, 1452, 3819, 4025, 1369, 1526, 1748, 1644, 1416, 3140, 3157, 3643,
]);
/** About a value, though their SQLSTATE does not say so. */
const VALUE_ERRORS = new Set([ER.ROW_TOO_LARGE, 1265, 1299, 1300, 1366, 1367, 3751, 3752, 3903, 3906, 3907]);
/** About the statement, not its data: deprecated syntax, and unsafe for statement-based logging. */
const HARMLESS_WARNINGS = new Set([1287, 1592, 1681]);
const DATA_TRUNCATED = 1265;

export interface Complaint {
  code: number;
  message: string;
}

export function isAboutRow({ errno, sqlState }: ServerError): boolean {
  if (errno === ER.NO_DEFAULT) return false;
  return CONSTRAINT_ERRORS.has(errno) || VALUE_ERRORS.has(errno) || /^2[23]/.test(sqlState);
}

export function refusalOfError({ errno, serverMessage }: ServerError, load: Load): Refusal {
  return toRefusal({ code: errno, message: serverMessage }, load);
}

export function toRefusal({ code, message }: Complaint, { table, key }: Load): Refusal {
  if (metOtherRow(code, message)) return key.otherRow();
  const row = / at row (\d+)$/.exec(message);
  return {
    reason: `${message.slice(0, row?.index)} (error ${code})`,
    column: blamedColumn(message, table),
    suspect: row ? Number(row[1]) - 1 : undefined,
  };
}

/** Whether INSERT IGNORE leaves out the row that it warns of. Otherwise it stores the row altered. */
export function skipsRow({ code, message }: Complaint): boolean {
  return CONSTRAINT_ERRORS.has(code) || metOtherRow(code, message);
}

/** The value comes first in these messages and may hold anything, so names are read from the end. */
function blamedColumn(message: string, { columns, uniqueKeys }: TargetTable): string | undefined {
  const key = / for key '(?:[^']*\.)?([^']*)'$/.exec(message)?.[1];
  if (key !== undefined) return uniqueKeys.get(key)?.join(', ');
  const foreignKey = /FOREIGN KEY \((.*?)\)/.exec(message)?.[1];
  if (foreignKey !== undefined) return foreignKey.replaceAll('`', '');
  const named = /.*(?:[Cc]olumn|^CONSTRAINT) ((?:'[^']*'|`[^`]*`|\.(?=`))+)/s
    .exec(message)?.[1]
    .replace(/['`]/g, '');
  return columns.find(({ name }) => named === name || named?.endsWith(`.${name}`))?.name;
}

/** The server notes that it has fitted a value that it computes itself to its column, as it does for any client. */
function roundsGenerated({ Level, Code, Message }: Row, table: TargetTable): boolean {
  if (Level !== 'Note' || Number(Code) !== DATA_TRUNCATED) return false;
  const blamed = blamedColumn(Message ?? '', table);
  return table.columns.some(({ name, generated }) => generated && name === blamed);
}

/** The warnings of the last statement that concern its data. `complete` is false if the server kept only some. */
export async function readComplaints(
  connection: Connection,
  count: number,
  table?: TargetTable,
): Promise<{ complaints: Complaint[]; complete: boolean }> {
  if (count === 0) return { complaints: [], complete: true };
  const warnings = await connection.query('SHOW WARNINGS');
  const complaints = warnings
    .filter((row) => !HARMLESS_WARNINGS.has(Number(row.Code)) && !(table && roundsGenerated(row, table)))
    .map(({ Code, Message }) => ({ code: Number(Code), message: Message ?? '' }));
  // The count in a reply stops at 65535.
  return { complaints, complete: warnings.length >= count && count < 0xffff };
}
