import { DataxError, type CheckpointSettings, type Schema } from 'datax-ts/plugin';
import type { Pool } from '../pool.js';
import { AT_LEAST_ONCE } from '../progress-table.js';
import { aboutTables, isMissingTable, StatementError, type Session } from '../session.js';
import type { TableName } from '../syntax.js';
import { createTableSql, newColumns } from './create-table.js';
import type { Loader, WriteDialect } from './dialect.js';
import type { WriterContext } from './options.js';
import { coversUniqueKey, matchColumns, numbersRows, selectColumns, unfilledColumn } from './target-table.js';
import type { TargetColumn, TargetTable } from './target-table.js';

export interface Pools<S extends Session> {
  rows: Pool<S>;
  preSql: Pool<S>;
  postSql: Pool<S>;
}

/** What a check found out about a table. */
interface Checked {
  /** The names of the columns to be written. */
  names: string[];
  numbersRows: boolean;
}

/** One table that the job writes to. */
export class Target<S extends Session, Table extends TargetTable = TargetTable> {
  /** Unknown until the table exists. */
  checked?: Checked;
  /** Writing a row twice leaves one. It is known after a check. */
  upserts = false;
  checkpoint?: CheckpointSettings;
  private described?: Table;

  constructor(
    readonly table: string,
    readonly pools: Pools<S>,
    readonly dialect: WriteDialect<S, Table>,
    readonly context: WriterContext,
  ) {}

  /** Its rows come from a feed, which may not know their columns until a file arrives. */
  private get isFed(): boolean {
    return this.checkpoint !== undefined && !this.checkpoint.run;
  }

  get name(): TableName {
    return this.described?.name ?? this.dialect.syntax.parseTableName(this.table);
  }

  /** Another table on the same server. */
  sibling(table: string): Target<S, Table> {
    const { pools, dialect, context, checkpoint } = this;
    return Object.assign(new Target(table, pools, dialect, context), { checkpoint });
  }

  /** Call this when SQL of the job may have changed the table. */
  forget(): void {
    this.described = undefined;
  }

  /** With `createTable`, a missing table passes if the schemas can make it. */
  check(schemas: Schema[]): Promise<void> {
    return this.inspect(async (session) => {
      const table = await this.find(session);
      if (table) await this.checkTable(session, table, schemas);
      else {
        if (schemas.length > 0) await this.design(session, schemas);
        await this.dialect.assertCreatable?.(session, this.name);
      }
    });
  }

  /** The names of the columns that rows of this schema go into. */
  writtenNames(schema: Schema | undefined): Promise<string[]> {
    const { options, log } = this.context;
    return this.inspect(async (session) => {
      const table = await this.describe(session);
      const columns = selectColumns(table, options.column, this.dialect.syntax);
      const written = schema
        ? matchColumns(schema, columns, table.name.name, log)
        : columns.filter(({ generated }) => !generated);
      return written.map(({ name }) => name);
    });
  }

  /** Creates the table unless it exists. */
  create(schemas: Schema[]): Promise<void> {
    const { dialect, context } = this;
    return this.inspect(async (session) => {
      if (await this.find(session)) return;
      const sql = await this.design(session, schemas);
      context.log.info(`Creating the table: ${sql}`);
      await dialect.execute(session, sql).catch(async (error: unknown) => {
        // Despite IF NOT EXISTS, PostgreSQL fails the second of two that try at once.
        if (!(error instanceof StatementError && (await this.find(session)))) throw error;
      });
      await this.checkTable(session, await this.describe(session), schemas);
    });
  }

  /** For a reader or transformer that cannot tell its columns beforehand. */
  async createOnDemand(schema: Schema): Promise<void> {
    if (this.context.options.createTable && !this.described) await this.create([schema]);
  }

  async loader(session: S, schema: Schema): Promise<{ table: Table; loader: Loader<S> }> {
    const { options, log } = this.context;
    const table = await this.describe(session);
    const columns = selectColumns(table, options.column, this.dialect.syntax);
    this.checkOrder(schema, columns);
    const targets = matchColumns(schema, columns, table.name.name, log);
    return { table, loader: this.dialect.loader(session, table, schema, targets) };
  }

  /** The CREATE TABLE for these schemas. It warns of what the table will not hold. */
  private async design(session: S, schemas: Schema[]): Promise<string> {
    const { dialect, context } = this;
    const columns = newColumns(schemas, this.table, context, dialect.syntax);
    const types = await dialect.newTypes(session, columns);
    for (const [index, { sql: type, lacks }] of types.entries())
      if (lacks)
        context.log.warn(
          `Column "${columns[index].name}" is created as ${type}, which cannot hold ${lacks}.`,
        );
    this.upserts =
      this.context.mode.verb !== 'insert' && columns.some(({ keyIndex }) => keyIndex !== undefined);
    return createTableSql(this.name.sql, columns, types, dialect.syntax) + (dialect.tableOptions ?? '');
  }

  private async describe(session: S): Promise<Table> {
    return (this.described ??= await this.dialect.describeTable(session, this.table));
  }

  /** The table as it is now. Only with `createTable` may it be missing. */
  private find(session: S): Promise<Table | undefined> {
    this.forget();
    return this.describe(session).catch((error: unknown) => {
      if (this.context.options.createTable && isMissingTable(error)) return undefined;
      throw error;
    });
  }

  /** It leaves no transaction open, since that would hold a lock that the job's preSql then waits for. */
  private inspect<T>(work: (session: S) => Promise<T>): Promise<T> {
    return this.pools.rows.use(this.context.signal, async (session) => {
      try {
        const result = await work(session);
        await session.rollback();
        return result;
      } catch (error) {
        await session.close();
        throw aboutTables(error, [this.name.name]);
      }
    });
  }

  private async checkTable(session: S, table: Table, schemas: Schema[]): Promise<void> {
    const { options } = this.context;
    const { syntax } = this.dialect;
    const columns = selectColumns(table, options.column, syntax);
    if (this.checkpoint?.exact && !table.transactional) {
      const problem = `${this.table} is a view or has no transactions, so its rows cannot commit together with a position`;
      throw new DataxError('CONFIG', `${problem}. ${AT_LEAST_ONCE}`);
    }
    for (const schema of schemas) await this.loader(session, schema);
    const unfilled = options.strict === false ? undefined : unfilledColumn(table, columns);
    if (unfilled) {
      const problem = `column "${unfilled.name}" of ${this.table} is NOT NULL and has no default`;
      throw new DataxError(
        'SCHEMA',
        `${problem}. Add it to column. If a trigger fills it, the account must be able to see that trigger`,
      );
    }
    // The table's own columns stand in for a reader that cannot tell its schema yet.
    const { loader } = await this.loader(
      session,
      columns.filter(({ generated }) => !generated),
    );
    await loader.probe(session).catch((error: unknown) => {
      throw error instanceof StatementError
        ? new DataxError(error.code, `cannot write to ${this.table}: ${error.message}`)
        : error;
    });

    const { verb, keys } = this.context.mode;
    const keysAreNotNull = keys.every((key) => !syntax.findColumn(columns, key)?.nullable);
    this.upserts = verb !== 'insert' && keysAreNotNull && coversUniqueKey(table, columns);
    this.checked = {
      names: columns.map(({ name }) => name.toLowerCase()),
      numbersRows: numbersRows(table, columns),
    };
  }

  private checkOrder(schema: Schema, columns: TargetColumn[]): void {
    const [read, written] = [schema, columns].map((list) => list.map(({ name }) => name.toLowerCase()));
    if (read.join() === written.join() || read.toSorted().join() !== written.toSorted().join()) return;
    const problem = `matched by position, not by name: (${read.join(', ')}) goes into (${written.join(', ')})`;
    // Nobody watches a feed, and each of its files may come with another order.
    if (!this.isFed) return this.context.log.warn(`Columns are ${problem}.`);
    const advice = 'Choose them by "name" in the reader\'s "column"';
    throw new DataxError('SCHEMA', `columns are ${problem}. ${advice}`, { misfit: true });
  }
}
