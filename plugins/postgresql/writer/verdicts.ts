import type { Pairing, Refusal } from 'datax-ts/sql';
import type { DriverError } from '../errors.js';
import { OTHER_ROW } from './statements.js';

// A bad value, a constraint, a view's check, a trigger's RAISE, a row or key too large to store, and one
// upsert meeting a row twice.
const ABOUT_ROW = /^(22|23|44|P0001|54000|21000)/;
// Some types call bad input a syntax or internal error. It is about the row if it came while reading a value.
const BAD_INPUT = /^(42|0A|XX000)/;
const COPY_CONTEXT = /^COPY .*?, line (\d+)(?:, column (.*?): )?/m;

/** Why the server refused a row, or nothing if the error is not about one. */
export function toRefusal(
  { code = '', message, where, column, constraint }: Omit<DriverError, 'name'>,
  { table, key }: Pairing,
): Refusal | undefined {
  if (message.includes(`"${OTHER_ROW}"`)) return key.otherRow('spelling');
  const [, line, readColumn] = COPY_CONTEXT.exec(where ?? '') ?? [];
  if (!ABOUT_ROW.test(code) && !(readColumn !== undefined && BAD_INPUT.test(code))) return undefined;
  const advice = message.endsWith(': 0x00') ? '. Text cannot hold NUL here; "stripNul": true removes it' : '';
  return {
    reason: `${message} (SQLSTATE ${code})${advice}`,
    column: column || readColumn || table.uniqueKeys.get(constraint ?? '')?.join(', '),
    suspect: line === undefined ? undefined : Number(line) - 1,
  };
}
