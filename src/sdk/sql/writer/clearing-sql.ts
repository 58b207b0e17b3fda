import { abbreviate, type Syntax } from '../syntax.js';
import { statementsOf } from './hook-sql.js';

// Each is tested against a statement's words in lower case, with one space between them.
const CLEARING = [
  // What a procedure does cannot be seen from here.
  /^(truncate|delete|rename table|call|drop (table|schema|database)|create or replace table)\b/,
  /^alter .*\b((drop|truncate|exchange|detach) partition|rename (?!column|index|key|constraint)|set schema)\b/s,
  /^(with|merge|begin|if|set statement)\b.* (delete|truncate(?! \()) /s,
  // These run the SQL in a string.
  /^(do|prepare|execute)\b.*\b(delete|truncate|drop|rename)\b/s,
];

/** Names the first `preSql` or `postSql` that may remove rows, or swap a table for another. */
export function clearingHook(
  hooks: Record<'preSql' | 'postSql', string[]>,
  syntax: Syntax,
): string | undefined {
  const clears = (words: string[]): boolean => CLEARING.some((pattern) => pattern.test(words.join(' ')));
  for (const hook of ['preSql', 'postSql'] as const) {
    const sql = hooks[hook].find((text) => statementsOf(text, syntax).some(clears));
    if (sql !== undefined) return `${hook} "${abbreviate(sql)}"`;
  }
  return undefined;
}
