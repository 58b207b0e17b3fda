import { DataxError } from 'datax-ts/plugin';
import type { Column, PluginContext, Schema, Split } from 'datax-ts/plugin';
import { aboutTables, unlessRefused, type Session } from '../session.js';
import { abbreviate, withoutSemicolon } from '../syntax.js';
import { expandTables } from '../table-list.js';
import type { ReadDialect } from './dialect.js';
import { splitByKey } from './key-splits.js';
import type { ReaderOptions } from './options.js';
import type { ServerKey, Sources } from './sources.js';
import { TableQuery } from './table-query.js';

export interface QuerySplit extends Split {
  server: ServerKey;
  sql: string;
  /** As JSON, for a dialect that infers types. */
  schema?: string;
}

type Part = Pick<QuerySplit, 'sql' | 'label' | 'estimatedRows'>;

/** Checks what the job reads, and divides it into queries. */
export class Planner<S extends Session> {
  private readonly options: ReaderOptions;
  /** By connection. */
  private readonly tables: string[][];

  constructor(
    private readonly context: PluginContext<ReaderOptions>,
    private readonly dialect: ReadDialect<S>,
    private readonly sources: Sources<S>,
  ) {
    this.options = context.options;
    this.tables = this.options.connection.map(({ table }) => expandTables(table));
  }

  async check(): Promise<Schema[]> {
    const { splitPk, column } = this.options;
    const schemas = new Map<string, Schema>();
    const add = (schema: Schema): unknown => schema.length > 0 && schemas.set(JSON.stringify(schema), schema);
    // The keys of several tables need not be unique together.
    const keyed = this.tables.flat().length === 1;
    let first: TableQuery | undefined;
    await this.onEachConnection(async (session, index) => {
      for (const sql of this.queries(index)) add((await this.describeQuery(session, sql)) ?? []);
      for (const table of this.tables[index]) {
        const query = await TableQuery.describe(this.dialect, session, table, this.options);
        if (splitPk !== undefined) query.keyColumn(splitPk);
        if (column[0].trim() === '*') this.assertSameColumns((first ??= query), query);
        add(keyed ? query.schema : query.schema.map((keyless) => ({ ...keyless, keyIndex: undefined })));
      }
    });
    return [...schemas.values()];
  }

  async splits(channels: number): Promise<QuerySplit[]> {
    const { infersTypes } = this.dialect;
    const perTable = Math.ceil(channels / this.tables.flat().length);
    const splits: QuerySplit[] = [];
    await this.onEachConnection(async (session, index, server) => {
      const add = (part: Part, schema: Schema | undefined): number =>
        splits.push({
          ...part,
          server,
          resource: session.address,
          schema: infersTypes ? JSON.stringify(schema) : undefined,
        });
      for (const sql of this.queries(index)) {
        const schema = infersTypes ? await this.describeQuery(session, sql) : undefined;
        add({ sql, label: abbreviate(sql), estimatedRows: await this.estimateRows(session, sql) }, schema);
      }
      const count =
        perTable > 1 && this.tables[index].length === 1 ? perTable * this.options.splitFactor : perTable;
      for (const table of this.tables[index]) {
        const query = await TableQuery.describe(this.dialect, session, table, this.options);
        for (const part of await this.divide(session, query, count)) add(part, query.schema);
      }
    });
    return splits;
  }

  private async divide(session: S, query: TableQuery, count: number): Promise<Part[]> {
    const { table } = query;
    const rows = await this.estimateRows(session, query.select());
    const whole = [{ sql: query.select(), label: table, estimatedRows: rows }];
    const key = count > 1 ? this.splitKey(query) : undefined;
    if (key === undefined) return whole;

    const split = await splitByKey(this.dialect, session, query, key, count);
    if (!split)
      this.context.log.warn(
        `${table} is read by one channel, since a column of ${this.dialect.syntax.unquoteName(key)}'s type cannot be divided into ranges.`,
      );
    if (!split || split.ranges.length < 2) return whole;
    const part = (condition: string, estimatedRows?: number): Part => ({
      sql: query.select(condition),
      label: `${table} where ${condition}`,
      estimatedRows,
    });
    const share = rows && Math.ceil(rows / split.ranges.length);
    return [
      ...split.ranges.map((range) => part(range, share)),
      ...(split.nulls ? [part(split.nulls, 0)] : []),
    ];
  }

  private splitKey({ table, primaryKey }: TableQuery): string | undefined {
    const { splitPk, autoPk } = this.options;
    if (splitPk !== undefined) return splitPk;
    if (autoPk && primaryKey !== undefined) return this.dialect.syntax.quoteName(primaryKey);
    const remedy =
      primaryKey === undefined
        ? 'It has no primary key for autoPk. Set "splitPk" to an indexed column'
        : `Set "autoPk": true or "splitPk": "${primaryKey}" to divide it`;
    this.context.log.info(`Extra channels will be idle, since one task reads all of ${table}. ${remedy}.`);
    return undefined;
  }

  /** Columns are matched by position, so under `*` a shard in another order would swap values. */
  private assertSameColumns(first: TableQuery, other: TableQuery): void {
    const list = (describe: (column: Column) => string): string[] =>
      [first, other].map(({ schema }) => schema.map(describe).join(', '));
    const differ = ([a, b]: string[]): boolean => a.toLowerCase() !== b.toLowerCase();
    const names = list(({ name }) => name);
    const typed = this.dialect.infersTypes
      ? names
      : list(({ name, type, temporal }) => `${name} ${temporal ?? type}`);
    const [expected, found] = [names, typed].find(differ) ?? [];
    if (expected === undefined) return;
    const difference = `${other.table} has the columns (${found}), but ${first.table} has (${expected})`;
    throw new DataxError('SCHEMA', `${difference}. List the columns by name instead of "*"`);
  }

  private describeQuery(session: S, sql: string): Promise<Schema | undefined> {
    const { syntax } = this.dialect;
    return this.dialect.describeQuery(session, sql, false).catch((error: unknown) => {
      throw aboutTables(
        error,
        syntax.tokensOf(sql).map(({ text }) => syntax.unquoteName(text)),
      );
    });
  }

  private estimateRows(session: S, sql: string): Promise<number | undefined> {
    return this.dialect.estimateRows(session, sql).catch(unlessRefused);
  }

  private queries(connection: number): string[] {
    return this.options.connection[connection].querySql.map(withoutSemicolon);
  }

  private async onEachConnection(
    work: (session: S, index: number, server: ServerKey) => Promise<void>,
  ): Promise<void> {
    for (const index of this.options.connection.keys()) {
      const key = await this.sources.choose(index);
      await this.sources.pool(key).use(this.context.signal, (session) => work(session, index, key));
    }
  }
}
