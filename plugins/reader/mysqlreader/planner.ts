import { DataxError } from 'datax-ts/plugin';
import type { PluginContext, Schema, Split } from 'datax-ts/plugin';
import type { Connection } from '../../common/mysql/connection.js';
import { aboutTables, isServerError } from '../../common/mysql/errors.js';
import { abbreviate, tokensOf, unquoteName, withoutSemicolon } from '../../common/mysql/sql-text.js';
import { expandTables } from '../../common/rdbms/table-list.js';
import { toColumn } from './fields.js';
import { splitByKey } from './key-splits.js';
import type { Options } from './options.js';
import { describeQuery } from './query-plan.js';
import type { ServerKey, Sources } from './sources.js';
import { TableQuery } from './table-query.js';

export interface QuerySplit extends Split {
  server: ServerKey;
  sql: string;
}

type Part = Pick<QuerySplit, 'sql' | 'label' | 'estimatedRows'>;

/** Checks what the job reads, and divides it into queries. */
export class Planner {
  private readonly options: Options;
  /** By connection. */
  private readonly tables: string[][];

  constructor(
    private readonly context: PluginContext<Options>,
    private readonly sources: Sources,
  ) {
    this.options = context.options;
    this.tables = this.options.connection.map(({ table }) => expandTables(table));
  }

  async check(): Promise<Schema[]> {
    const { splitPk, column } = this.options;
    const schemas = new Map<string, Schema>();
    const add = (schema: Schema): unknown => schema.length > 0 && schemas.set(JSON.stringify(schema), schema);
    let first: TableQuery | undefined;
    await this.onEachConnection(async (connection, index) => {
      for (const sql of this.queries(index)) {
        const fields = await describeQuery(connection, sql).catch((error: unknown) => {
          throw aboutTables(
            error,
            tokensOf(sql).map(({ text }) => unquoteName(text)),
          );
        });
        add(fields?.map(toColumn) ?? []);
      }
      for (const table of this.tables[index]) {
        const query = await TableQuery.describe(connection, table, this.options);
        if (splitPk !== undefined) query.keyColumn(splitPk);
        if (column[0].trim() === '*') assertSameColumns((first ??= query), query);
        add(query.fields.map(toColumn));
      }
    });
    return [...schemas.values()];
  }

  async splits(channels: number): Promise<QuerySplit[]> {
    const perTable = Math.ceil(channels / this.tables.flat().length);
    const splits: QuerySplit[] = [];
    await this.onEachConnection(async (connection, index, server) => {
      const add = (part: Part): number =>
        splits.push({ ...part, server, resource: connection.endpoint.address });
      for (const sql of this.queries(index))
        add({ sql, label: abbreviate(sql), estimatedRows: await estimateRows(connection, sql) });
      const count =
        perTable > 1 && this.tables[index].length === 1 ? perTable * this.options.splitFactor : perTable;
      for (const table of this.tables[index])
        (await this.divide(server, connection, table, count)).forEach(add);
    });
    return splits;
  }

  private async divide(
    server: ServerKey,
    connection: Connection,
    table: string,
    count: number,
  ): Promise<Part[]> {
    const query = await TableQuery.describe(connection, table, this.options);
    const rows = await estimateRows(connection, query.select());
    const whole = [{ sql: query.select(), label: table, estimatedRows: rows }];
    const key = count > 1 ? await this.splitKey(connection, query) : undefined;
    if (key === undefined) return whole;

    const split = await splitByKey(
      this.sources.server(server),
      connection,
      query,
      query.keyColumn(key),
      count,
    );
    if (!split)
      this.context.log.warn(
        `${table} is read by one channel, since a column of ${key}'s type cannot be divided into ranges.`,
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

  private async splitKey(connection: Connection, query: TableQuery): Promise<string | undefined> {
    const { splitPk, autoPk } = this.options;
    if (splitPk !== undefined) return splitPk;
    const primaryKey = await query.primaryKey(connection);
    if (autoPk && primaryKey !== undefined) return primaryKey;
    const remedy =
      primaryKey === undefined
        ? 'It has no primary key for autoPk. Set "splitPk" to an indexed column'
        : `Set "autoPk": true or "splitPk": "${primaryKey}" to divide it`;
    this.context.log.info(
      `Extra channels will be idle, since one task reads all of ${query.table}. ${remedy}.`,
    );
    return undefined;
  }

  private queries(connection: number): string[] {
    return this.options.connection[connection].querySql.map(withoutSemicolon);
  }

  private async onEachConnection(
    work: (connection: Connection, index: number, server: ServerKey) => Promise<void>,
  ): Promise<void> {
    for (const index of this.options.connection.keys()) {
      const key = await this.sources.choose(index);
      await this.sources.server(key).use(this.context.signal, (connection) => work(connection, index, key));
    }
  }
}

/** Columns are matched by position, so under `*` a shard in another order would swap values. */
function assertSameColumns(first: TableQuery, other: TableQuery): void {
  const [expected, found] = [first, other].map(({ fields }) => fields.map(({ name }) => name).join(', '));
  if (expected.toLowerCase() === found.toLowerCase()) return;
  const difference = `${other.table} has the columns (${found}), but ${first.table} has (${expected})`;
  throw new DataxError('SCHEMA', `${difference}. List the columns by name instead of "*"`);
}

/** The optimizer's guess, which costs no scan. */
async function estimateRows(connection: Connection, sql: string): Promise<number | undefined> {
  try {
    const steps = await connection.query(`EXPLAIN ${sql}`);
    return steps.every((step) => 'rows' in step)
      ? Math.max(0, ...steps.map(({ rows }) => Number(rows)))
      : undefined;
  } catch (error) {
    if (isServerError(error)) return undefined;
    throw error;
  }
}
