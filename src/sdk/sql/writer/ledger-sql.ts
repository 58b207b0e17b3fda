/** How a database spells the progress table. */
export interface LedgerSql {
  /** Types of ASCII text. The key's compares byte by byte. */
  keyType: string;
  valueType: string;
  tableOptions?: string;
  quoteText(text: string): string;
  /** Starts a transaction, unless the session does. */
  begin?: string;
  /** A SELECT of these rows that keeps others from changing them. */
  lock(columns: string, table: string, condition: string): string;
  /** Follows an INSERT, so that it replaces these columns of a row with the same id. */
  orUpdate(columns: string[]): string;
  /** Has the server end this session if it stays silent in a transaction. */
  idleTimeout?(seconds: number): string;
  /** Ends the job's other sessions that have been silent where that timeout does not reach. */
  endFrozen?(job: string, seconds: number): string;
}

export function onConflictUpdate(columns: string[]): string {
  return `ON CONFLICT (id) DO UPDATE SET ${columns.map((name) => `${name} = excluded.${name}`).join(', ')}`;
}
