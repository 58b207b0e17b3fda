import type { FoundTable, Session } from './session.js';
import type { Syntax, TableName } from './syntax.js';

const ENDS_TABLE_LIST =
  /^(select|where|group|having|order|limit|window|union|except|intersect|for|values|set)$/i;
const NAME = /^[\p{L}\p{N}_$`"[]/u;

/** The names in the FROM clauses of a query, at any depth. Some may name no table. */
function tablesNamedIn(sql: string, syntax: Syntax): TableName[] {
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
      if (isDue && NAME.test(text)) tables.push(syntax.tableAt(tokens, at)[0]);
      isDue = text === ',' && inList[depth];
    }
  }
  return tables;
}

/** Stands before the full name of a view whose query the account may not see, which makes its id. */
export const HIDDEN_VIEW = 'hidden view:';

/** Ids of the tables that a query reads, through views too. */
export function tablesReadBy(session: Session, sql: string, syntax: Syntax): Promise<string[]> {
  return session.tablesReadBy?.(sql) ?? tablesBehind(session, tablesNamedIn(sql, syntax), syntax);
}

/** Ids of the tables that hold the rows of this one. */
export function tablesUnder(
  session: Session,
  table: TableName,
  syntax: Syntax,
  cascades?: boolean,
): Promise<string[]> {
  return session.tablesUnder?.(table, cascades) ?? tablesBehind(session, [table], syntax);
}

async function tablesBehind(session: Session, names: TableName[], syntax: Syntax): Promise<string[]> {
  const ids: string[] = [];
  // A map's loop also visits what is added to it meanwhile.
  const waiting = new Map(names.map((table) => [table.sql, table]));
  for (const table of waiting.values()) {
    const found: FoundTable | undefined = session.findTable
      ? await session.findTable(table)
      : { id: table.sql };
    if (!found) continue;
    if ('query' in found)
      for (const inner of tablesNamedIn(found.query, syntax)) waiting.set(inner.sql, inner);
    else ids.push('id' in found ? found.id : HIDDEN_VIEW + found.hiddenView);
  }
  return ids;
}
