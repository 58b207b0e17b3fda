import { DataxError, type Logger } from 'datax-ts/plugin';
import type { Login } from '../jdbc-url.js';

export interface ConnectionEntry {
  jdbcUrl: string[];
  table: string[];
  querySql: string[];
}

/** The column that names each row's table. */
interface MetaColumn {
  meta: 'table';
  name: string;
}

export interface IncrementalOptions {
  column: string;
  start?: string;
  lookback?: number;
}

export interface ReaderOptions extends Login {
  connection: ConnectionEntry[];
  column: (string | MetaColumn)[];
  where?: string;
  splitPk?: string;
  autoPk: boolean;
  splitFactor: number;
  session: string[];
  mandatoryEncoding?: string;
  preSql: string[];
  incremental?: IncrementalOptions;
  consistentSnapshot: boolean;
}

/** The rules between options, which the schema cannot state. */
export function checkOptions(options: ReaderOptions, log: Logger): void {
  const { connection, column, where, splitPk } = options;
  const refuse = (problem: string): never => {
    throw new DataxError('CONFIG', problem);
  };
  const usesQueries = connection[0].querySql.length > 0;
  connection.forEach(({ table, querySql }, index) => {
    if (table.length > 0 === querySql.length > 0)
      refuse(`connection[${index}] needs either table or querySql, and not both`);
    if (querySql.length > 0 !== usesQueries) refuse('all connections must use table, or all querySql');
  });
  if (options.consistentSnapshot && new Set(connection.map(({ jdbcUrl }) => jdbcUrl.join())).size > 1)
    refuse(
      'consistentSnapshot needs one jdbcUrl for all connections, since two servers share no point in time',
    );
  if (usesQueries) {
    if (options.incremental) refuse('incremental needs table, not querySql. A view can stand for the query');
    if (column.some((entry) => typeof entry !== 'string'))
      refuse('the column {"meta": "table"} needs table, not querySql');
    const ignored = Object.entries({ column: column[0], where, splitPk }).filter(
      ([, value]) => value !== undefined,
    );
    for (const [key] of ignored) log.warn(`${key} is ignored, because querySql is set.`);
    return;
  }
  if (column.length === 0) refuse('column is missing or empty. List the columns to read, or use ["*"]');
  if (column.filter((entry) => typeof entry === 'string').length > 1 && column.some(isStar))
    refuse('in column, "*" must stand alone, or beside {"meta": "table"}');
}

export function isStar(entry: string | MetaColumn): boolean {
  return typeof entry === 'string' && entry.trim() === '*';
}
