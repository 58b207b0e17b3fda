import type { Column, Schema } from '../../plugin/index.js';
import type { Syntax } from '../syntax.js';

/** What only the table knows about a column, and a query's description does not tell. */
export type ColumnFacts = Pick<
  Column,
  'name' | 'nullable' | 'generated' | 'keyIndex' | 'declared' | 'dialect'
>;

export type KeyType = Pick<Column, 'type' | 'temporal'>;

export interface SourceTable {
  /** Its name, quoted. */
  sql: string;
  columns: ColumnFacts[];
  /** The names of the columns that hold data, but that the database leaves out of `*`. */
  invisible?: string[];
  /** Its rows can share a primary key after all, as through a child table. */
  repeatsKeys?: boolean;
}

/** The part of a dialect that it takes to write a table's query. */
export interface TableDialect<S> {
  syntax: Syntax;
  describeTable(session: S, table: string): Promise<SourceTable>;
  /** The columns of a query, if they can be known without running it. `ours` is false for a `querySql`. */
  describeQuery(session: S, sql: string, ours: boolean): Promise<Schema | undefined>;
  /** Whether a key of this type sorts as it compares, and `keyLiteral` gives its values back exactly. */
  isResumableKey(column: Column): boolean;
  /** `value` is a cell's text, or its bytes in hex. */
  keyLiteral(column: KeyType, value: string): string;
  quoteText(text: string): string;
}
