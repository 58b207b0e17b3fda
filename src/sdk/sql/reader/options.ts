import { DataxError, type Logger } from '../../plugin/index.js';
import type { Login } from '../jdbc-url.js';
import type { Syntax } from '../syntax.js';
import { impliesCondition } from './beside-query.js';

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

/** The options of a reader whose `plugin.json` extends `sqlreader`. */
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
  consistentSnapshot?: boolean;
}

/** The rules between options, which the schema cannot state. All that are broken are reported together. */
export function checkOptions(options: ReaderOptions, syntax: Syntax, log: Logger): void {
  const { connection, column, where, splitPk } = options;
  const problems: string[] = [];
  const queries = connection.flatMap(({ querySql }) => querySql);
  connection.forEach(({ table, querySql }, index) => {
    if (table.length > 0 === querySql.length > 0)
      problems.push(`connection[${index}] needs either table or querySql, and not both`);
  });
  if (queries.length > 0 && connection.some(({ table, querySql }) => table.length > 0 && !querySql.length))
    problems.push('all connections must use table, or all querySql');
  if (options.consistentSnapshot && new Set(connection.map(({ jdbcUrl }) => jdbcUrl.join())).size > 1)
    problems.push(
      'consistentSnapshot needs one jdbcUrl for all connections, since two servers share no point in time',
    );
  if (queries.length > 0) {
    if (options.incremental)
      problems.push('incremental needs table, not querySql. A view can stand for the query');
    if (column.some((entry) => typeof entry !== 'string'))
      problems.push('the column {"meta": "table"} needs table, not querySql');
    if (where !== undefined && !queries.every((sql) => impliesCondition(sql, where, syntax)))
      problems.push(
        'where has no effect beside querySql, so rows that it excludes would be read. Put the condition into the query, and remove where',
      );
    if (splitPk !== undefined) log.warn('splitPk is ignored, because querySql is set.');
  } else if (column.length === 0)
    problems.push('column is missing or empty. List the columns to read, or use ["*"]');
  else if (column.filter(isStar).length > 1) problems.push('column has "*" twice');
  if (problems.length > 0) throw new DataxError('CONFIG', problems.join('\n'));
}

export function isStar(entry: string | MetaColumn): boolean {
  return typeof entry === 'string' && entry.trim() === '*';
}

/** Whether a query or an entry of `column` has `*` or `t.*` in its outermost select list. */
export function selectsStar({ connection, column }: ReaderOptions, syntax: Syntax): boolean {
  const list = `SELECT ${column.filter((entry) => typeof entry === 'string').join('\n,')}`;
  return [list, ...connection.flatMap(({ querySql }) => querySql)].some((sql) =>
    syntax
      .outermost(syntax.tokensOf(sql))
      .some(
        ({ text }, at, tokens) =>
          text === '*' && /^(select|distinct|all|[,.])$/i.test(tokens[at - 1]?.text ?? ''),
      ),
  );
}
