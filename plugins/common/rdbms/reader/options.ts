import { DataxError, type Logger } from 'datax-ts/plugin';
import type { Login } from '../network/server-url.js';

export interface ConnectionEntry {
  jdbcUrl: string[];
  table: string[];
  querySql: string[];
}

export interface ReaderOptions extends Login {
  connection: ConnectionEntry[];
  column: string[];
  where?: string;
  splitPk?: string;
  autoPk: boolean;
  splitFactor: number;
  session: string[];
  mandatoryEncoding?: string;
  preSql: string[];
}

/** The rules between options, which the schema cannot state. */
export function checkOptions({ connection, column, where, splitPk }: ReaderOptions, log: Logger): void {
  const refuse = (problem: string): never => {
    throw new DataxError('CONFIG', problem);
  };
  const usesQueries = connection[0].querySql.length > 0;
  connection.forEach(({ table, querySql }, index) => {
    if (table.length > 0 === querySql.length > 0)
      refuse(`connection[${index}] needs either table or querySql, and not both`);
    if (querySql.length > 0 !== usesQueries) refuse('all connections must use table, or all querySql');
  });
  if (usesQueries) {
    const ignored = Object.entries({ column: column[0], where, splitPk }).filter(
      ([, value]) => value !== undefined,
    );
    for (const [key] of ignored) log.warn(`${key} is ignored, because querySql is set.`);
    return;
  }
  if (column.length === 0) refuse('column is missing or empty. List the columns to read, or use ["*"]');
  if (column.length > 1 && column.some((entry) => entry.trim() === '*'))
    refuse('in column, "*" must stand alone');
}
