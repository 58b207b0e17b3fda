import { DataxError, type Logger, type TaskContext } from 'datax-ts/plugin';
import type { Lend } from '../../pool.js';
import type { Session } from '../../session.js';
import type { ReadDialect } from '../dialect.js';
import type { TableQuery } from '../table-query.js';
import type { CursorColumn } from './cursor-column.js';
import { lookBack, secondsOfMark, type Mark } from './marks.js';
import { hashOf, MOST_TIES, takerOf, type TieFilter } from './ties.js';

const DAY_MS = 86_400_000;

/** What is new in one table. */
export interface Increment {
  /** Matches rows that are all new. */
  range?: string;
  /** Rows at the old or the new mark, of which only some are. */
  edges: { condition: string; label: string; ties: TieFilter }[];
  next?: Mark;
}

interface IncrementSettings<S extends Session> {
  dialect: ReadDialect<S>;
  lend: Lend<S>;
  log: Logger;
  signal: AbortSignal;
  lookback: number;
  upserts: boolean;
}

/**
 * Fixes the next mark and the rows at it before any row is read. A row that takes that value later is not
 * remembered, and so belongs to the next run.
 */
export class IncrementPlanner<S extends Session> {
  constructor(
    private readonly settings: IncrementSettings<S>,
    private readonly query: TableQuery,
    private readonly cursor: CursorColumn,
  ) {}

  async plan(mark: Mark | undefined): Promise<Increment> {
    const { cursor, query } = this;
    const { lookback, upserts, log } = this.settings;
    const schema = await this.findSchema(mark);
    await this.reportNulls();
    const top = await this.findTop(mark);
    if (!top && mark) await this.reportSetBack(mark);
    const value = top?.value ?? mark?.value;
    if (value === undefined) return { edges: [] };
    const isUtc = cursor.column.temporal === 'instant';
    const reached = { table: query.table, schema, column: cursor.column.name, value, isUtc };
    const moves = top !== undefined && !top.isAtMark;
    const shown = `${reached.column} ${mark ? `from ${mark.value} ` : ''}up to ${value}${isUtc ? ' UTC' : ''}`;
    log.info(`Reading what is new in ${query.table}: ${shown}.`);
    if (moves && secondsOfMark(value) * 1000 > Date.now() + DAY_MS)
      log.warn(
        `The mark of ${query.table} moves to ${value}, which is in the future. Later runs will miss every row before it. Exclude such rows with "where", and run with --reset-mark.`,
      );

    const by = await this.identityColumns(moves ? undefined : mark);
    const atTop = await this.tiesAt(value, by);
    const next = top ? { ...reached, ties: atTop && { by, hashes: atTop.join('') } } : mark;
    const upToTop = cursor.compare('<=', value);
    if (mark && (lookback > 0 || !this.knowsTies(mark))) {
      const low = lookback > 0 ? lookBack(mark, lookback, cursor.isNumber) : mark.value;
      return {
        range: `${cursor.fromStart} AND ${cursor.compare('>=', low)} AND ${upToTop}`,
        edges: [],
        next,
      };
    }

    const edges: Increment['edges'] = [];
    const addEdge = (at: string, ties: TieFilter): unknown =>
      edges.push({ condition: cursor.compare('=', at), label: `${query.table} at ${at}`, ties });
    // A row that arrives at the top meanwhile would be delivered without being remembered.
    const [onlyKey, ...moreKeys] = query.uniqueKey;
    const topIsSafe = upserts || (onlyKey?.name === reached.column && moreKeys.length === 0);
    if (mark?.ties && (moves || topIsSafe) && (await this.hasNewTies(mark.value, mark.ties)))
      addEdge(mark.value, { ...mark.ties, isWanted: false });
    if (!topIsSafe) {
      const isKnown = takerOf((moves ? undefined : mark?.ties?.hashes) ?? '');
      const hashes = atTop?.filter((one) => !isKnown(one)).join('');
      if (hashes) addEdge(value, { by, hashes, isWanted: true });
    }
    const low = mark ? cursor.compare('>', mark.value) : cursor.fromStart;
    const range = moves ? `${low} AND ${topIsSafe ? upToTop : cursor.compare('<', value)}` : undefined;
    return { range, edges, next: range !== undefined || edges.length > 0 ? next : undefined };
  }

  private async findSchema(mark: Mark | undefined): Promise<string | null> {
    const { dialect, lend } = this.settings;
    const { table, name, source } = this.query;
    const schema = await lend(
      async (session) => (await dialect.schemaOf?.(session, name && source.sql)) ?? null,
    );
    if (mark?.schema === undefined || mark.schema === schema) return schema;
    throw new DataxError(
      'STATE',
      `the job's mark is of ${table} in ${mark.schema}, and this run finds it in ${schema}. Give this job its own job.name, or run with --reset-mark`,
    );
  }

  private async findTop(mark: Mark | undefined): Promise<{ value: string; isAtMark: boolean } | undefined> {
    const { cursor, query } = this;
    // Only the server knows which texts are equal.
    const isAtMark = mark ? `CASE WHEN ${cursor.compare('=', mark.value)} THEN 1 ELSE 0 END` : '0';
    const condition = mark ? cursor.compare('>=', mark.value) : cursor.fromStart;
    const select = query.select(condition, `${cursor.value} AS datax_v, ${isAtMark} AS datax_same`);
    const [row] = await this.settings.lend((session) =>
      session.query(`${select} ORDER BY ${cursor.order} DESC LIMIT 1`),
    );
    if (!row) return undefined;
    const value = row.datax_v ?? '';
    const isExact = cursor.isNumber
      ? /^-?[\d.]+(e[+-]?\d+)?$/.test(value)
      : cursor.column.type !== 'date' || !Number.isNaN(secondsOfMark(value));
    if (isExact) return { value, isAtMark: row.datax_same === '1' };
    const problem = `the largest ${cursor.column.name} of ${query.table} is ${value}, which cannot be a mark`;
    throw new DataxError('SCHEMA', `${problem}. Exclude such rows with "where"`);
  }

  /**
   * An upserting writer gets a row again if any of it has changed. For another, a row is its key, since a change
   * would otherwise repeat it. While a mark stands, its rows stay known by the same columns.
   */
  private async identityColumns(standing: Mark | undefined): Promise<string[]> {
    const { query } = this;
    const { upserts, dialect, lend } = this.settings;
    if (standing?.ties && this.knowsTies(standing)) return standing.ties.by;
    if (!upserts && query.uniqueKey.length > 0) return query.uniqueKey.map(({ name }) => name);
    const all =
      query.source.columns.length > 0
        ? query.source.columns
        : await lend((session) => dialect.describeQuery(session, query.select(undefined, '*'), true));
    return all?.map(({ name }) => name) ?? [];
  }

  /** If not, an upserting writer simply gets all rows at the mark again. */
  private knowsTies({ table, column, value, ties }: Mark): boolean {
    const names = this.query.source.columns.map(({ name }) => name);
    const dropped = ties?.by.find((name) => names.length > 0 && !names.includes(name));
    if (ties && dropped === undefined) return true;
    if (this.settings.upserts) return false;
    const cause = ties ? `the column "${dropped}" is gone` : 'they were too many';
    throw new DataxError(
      'STATE',
      `it is not known which rows of ${table} with ${column} = ${value} were delivered, since ${cause}. Use a writeMode that upserts, or run with --reset-mark and a later incremental.start`,
    );
  }

  private async tiesAt(value: string, by: string[]): Promise<string[] | undefined> {
    const hashes = await this.hashesAt(value, by);
    if (hashes.length <= MOST_TIES) return hashes;
    const { query, cursor } = this;
    const problem = `ore than the limit of ${MOST_TIES} rows of ${query.table} share the largest ${cursor.column.name}, ${value}`;
    if (!this.settings.upserts)
      throw new DataxError('CONFIG', `m${problem}. Follow a finer column, or use a writeMode that upserts`);
    this.settings.log.info(`M${problem}. The next run reads them all again.`);
    return undefined;
  }

  private async hasNewTies(value: string, { by, hashes }: NonNullable<Mark['ties']>): Promise<boolean> {
    return !(await this.hashesAt(value, by)).every(takerOf(hashes));
  }

  /** It stops just past the limit. */
  private hashesAt(value: string, by: string[]): Promise<string[]> {
    const { dialect, lend, signal } = this.settings;
    const identity = dialect.identitySql(by.map(dialect.syntax.quoteName));
    const sql = `${this.query.select(this.cursor.compare('=', value), identity)} LIMIT ${MOST_TIES + 1}`;
    const task: TaskContext = { id: 0, signal, dirty() {}, trace() {} };
    return lend(async (session) => {
      const hashes: string[] = [];
      for await (const batch of dialect.read(session, sql, task, [{ name: 'identity', type: 'string' }]))
        for (let row = 0; row < batch.rowCount; row++) hashes.push(hashOf(batch, row, 0));
      return hashes;
    });
  }

  private async reportNulls(): Promise<void> {
    const { nulls, column } = this.cursor;
    const total = nulls === undefined ? '0' : await this.count(nulls);
    if (total !== '0')
      this.settings.log.warn(
        `${total} row(s) of ${this.query.table} have NULL in ${column.name}, and are not read until they get a value.`,
      );
  }

  private async reportSetBack({ table, column, value }: Mark): Promise<void> {
    const top = await this.findTop(undefined);
    if (top)
      this.settings.log.warn(
        `The largest ${column} of ${table} is ${top.value}, below its mark of ${value}. If the table was emptied or restored, run with --reset-mark.`,
      );
  }

  private async count(condition: string): Promise<string | null> {
    const sql = this.query.select(condition, 'COUNT(*) AS total');
    return (await this.settings.lend((session) => session.query(sql)))[0].total;
  }
}
