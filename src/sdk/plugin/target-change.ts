/** A table or file that a run adds to or removes from, told so that the reader can see whether it reads there. */
export interface TargetChange {
  /** The same for both sides of a job if they are on one server, however their options spell it. */
  server: string;
  /** Without its schema or folder. */
  name: string;
  /** What the server knows it by, and the tables that hold its rows. Only a reader on that server asks. */
  ids(): Promise<string[]>;
  /** The ids of the tables that a query reads, as the writer's account sees them. */
  tablesReadBy?(sql: string): Promise<string[]>;
  /** The option or statement that removes rows. Absent if rows are added. */
  removedBy?: string;
  /** The SQL condition of the removed rows. `unknown` stands for some rows, and absence for all. */
  rows?: { condition: string } | 'unknown';
}
