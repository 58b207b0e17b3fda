import type { Syntax, TableName, Token } from './syntax.js';

const ENDS_TABLE_LIST =
  /^(select|where|group|having|order|limit|window|union|except|intersect|for|values|set)$/i;
const NAME = /^[\p{L}\p{N}_$`"[]/u;

/** The table whose name starts at this token, and the index of the token after it. */
export function tableAt(tokens: Token[], at: number, syntax: Syntax): [table: TableName, next: number] {
  let next = at + 1;
  while (tokens.at(next)?.text === '.') next += 2;
  const parts = tokens.slice(Math.max(at, next - 3), next);
  return [syntax.parseTableName(parts.map(({ text }) => text).join('')), next];
}

/** The names in the FROM clauses of a query, at any depth. Some may name no table. */
export function tablesNamedIn(sql: string, syntax: Syntax): TableName[] {
  const tokens = syntax.tokensOf(sql);
  const tables: TableName[] = [];
  // For each open bracket, whether a list of tables is under way in it.
  const inList = [false];
  let isDue = false;
  for (const [at, { text }] of tokens.entries()) {
    const depth = inList.length - 1;
    if (text === '(') inList.push(isDue);
    else if (text === ')' && depth > 0) inList.pop();
    else if (/^(from|join|straight_join|table)$/i.test(text)) inList[depth] = isDue = true;
    else if (ENDS_TABLE_LIST.test(text)) inList[depth] = isDue = false;
    else {
      if (isDue && NAME.test(text)) tables.push(tableAt(tokens, at, syntax)[0]);
      isDue = text === ',' && inList[depth];
    }
  }
  return tables;
}

/** Stands before the full name of a view whose query the account may not see, which makes its id. */
export const HIDDEN_VIEW = 'hidden view:';

/** What a name stands for: a table, under an id that no other has, or a view's query. */
export type Found = { id: string } | { query: string } | undefined;

/** The ids of the tables behind these names, through any number of views. */
export async function tablesBehind(
  names: TableName[],
  syntax: Syntax,
  find: (table: TableName) => Promise<Found>,
): Promise<string[]> {
  const ids: string[] = [];
  // A map's loop also visits what is added to it meanwhile.
  const waiting = new Map(names.map((table) => [table.sql, table]));
  for (const table of waiting.values()) {
    const found = await find(table);
    if (found && 'id' in found) ids.push(found.id);
    else for (const inner of tablesNamedIn(found?.query ?? '', syntax)) waiting.set(inner.sql, inner);
  }
  return ids;
}
