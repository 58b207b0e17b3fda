// DataX ignores `where` and `column` beside `querySql`. Many jobs carry ones that change nothing, and may keep them.

import { DataxError, type Schema } from '../../plugin/index.js';
import { withoutSemicolon, type Syntax } from '../syntax.js';

const ALWAYS_TRUE = /^ (\( )*(true|1|(\d+) = \3)( \))* $/;

/** Whether the query gives the same rows with this condition as without it, as far as its text shows. */
export function impliesCondition(sql: string, where: string, syntax: Syntax): boolean {
  const condition = wordsOf(withoutSemicolon(where), syntax);
  if (ALWAYS_TRUE.test(condition)) return true;
  const [before, after = '?'] = wordsOf(syntax.bare(sql), syntax).split(condition);
  return (
    / (where|and)$/.test(before) &&
    /^((and|group|order|limit) |$)/.test(after) &&
    !/ (or|union) /.test(`${before} ${after}`)
  );
}

/** Fails if `column` asks for other columns than the query gives, or for another order. */
export function assertSameSelection(sql: string, schema: Schema, column: string[], syntax: Syntax): void {
  if (column.length === 0 || schema.length === 0 || column.some((entry) => entry.trim() === '*')) return;
  // DataX joins the entries with commas, so one entry may hold several names.
  const entries = column.flatMap((entry) => (entry.includes('(') ? [entry] : entry.split(',')));
  const agrees = (entry: string, index: number): boolean => {
    if (syntax.findColumn([schema[index]], entry)) return true;
    if (syntax.findColumn(schema, entry)) return false;
    // A name that the query does not have only labels its column.
    const isName = /^\s*([\p{L}_][\p{L}\p{N}_$.]*|`[^`]+`|"[^"]+")\s*$/u.test(entry);
    return isName || wordsOf(sql, syntax).includes(wordsOf(entry, syntax));
  };
  if (entries.length === schema.length && entries.every(agrees)) return;
  const selected = schema.map(({ name }) => name).join(', ');
  throw new DataxError(
    'CONFIG',
    `column lists (${entries.join(', ')}), but it has no effect beside querySql, which selects (${selected}). Select the columns in the query, and remove column`,
  );
}

/** The tokens between spaces, in lower case unless they are quoted text. */
function wordsOf(sql: string, syntax: Syntax): string {
  const words = syntax.tokensOf(sql).map(({ text }) => (text.includes("'") ? text : text.toLowerCase()));
  return ` ${words.join(' ')} `;
}
