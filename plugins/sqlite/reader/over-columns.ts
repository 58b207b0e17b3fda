import { syntax } from '../syntax.js';

/** Selects up to one expression for each column of a query. The query's own expressions run once, in its own order. */
export function overColumns(
  sql: string,
  width: number,
  select: (column: string, index: number) => string | undefined,
  { extra, skipped = 0 }: { extra?: string; skipped?: number } = {},
): string {
  const names = Array.from({ length: width }, (_, index) => `c${index}`);
  const list = [...names.map(select), extra].filter((item) => item !== undefined);
  // An OFFSET keeps SQLite from merging the two queries.
  const rows = `SELECT * FROM (${syntax.bare(sql)}) LIMIT -1 OFFSET ${skipped}`;
  return `WITH datax_rows (${names.join(', ')}) AS (${rows}) SELECT ${list.join(', ')} FROM datax_rows`;
}
