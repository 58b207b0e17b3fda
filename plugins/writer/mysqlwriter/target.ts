import { DataxError, type PluginContext, type Schema } from 'datax-ts/plugin';
import type { Connection } from '../../common/mysql/connection.js';
import { aboutTables } from '../../common/mysql/errors.js';
import type { Server } from '../../common/mysql/server.js';
import { parseTableName, type TableName } from '../../common/mysql/sql-text.js';
import { Encoder } from './encoder.js';
import type { Load } from './load.js';
import { parseWriteMode, type Options } from './options.js';
import { RowPlan } from './row-plan.js';
import { buildStatements } from './statements.js';
import {
  coversUniqueKey,
  describeTable,
  selectColumns,
  unfilledColumn,
  type TargetColumn,
  type TargetTable,
} from './target-table.js';

const encoders = new WeakMap<Connection, Encoder>();

/** One table that the job writes to. */
export class Target {
  readonly name: TableName;
  private described?: TargetTable;

  constructor(
    readonly table: string,
    readonly server: Server,
    readonly context: PluginContext<Options>,
  ) {
    this.name = parseTableName(table);
  }

  /** Call this when SQL of the job may have changed the table. */
  forget(): void {
    this.described = undefined;
  }

  /** Returns the columns to be written, and whether writing a row twice leaves one. */
  async check(schemas: Schema[]): Promise<{ columns: TargetColumn[]; repeatable: boolean }> {
    const { options, signal } = this.context;
    const work = async (connection: Connection): ReturnType<Target['check']> => {
      const table = (this.described = await describeTable(connection, this.name));
      const columns = selectColumns(table, options.column);
      for (const schema of schemas) {
        this.warnOfOtherOrder(schema, columns);
        await this.plan(connection, schema);
      }
      // The table's own columns stand in for a reader that cannot tell its schema yet.
      const { load } = await this.plan(
        connection,
        columns.filter(({ generated }) => !generated),
      );
      await this.probe(connection, load);
      const repeatable = load.mode !== 'insert' && coversUniqueKey(table, columns);
      await connection.query('ROLLBACK');
      return { columns, repeatable };
    };
    return this.server.use(signal, (connection) =>
      work(connection).catch(async (error: unknown) => {
        // An open transaction would hold a lock that the job's preSql then waits for.
        await connection.close();
        throw aboutTables(error, [this.name.name]);
      }),
    );
  }

  async plan(connection: Connection, schema: Schema): Promise<{ plan: RowPlan; load: Load }> {
    const { options, columnSettings, log } = this.context;
    const { strict, emptyAsNull } = options;
    const { sqlMode } = connection.facts;
    const table = (this.described ??= await describeTable(connection, this.name));
    const refusesZeroDates = strict && sqlMode.includes('NO_ZERO_DATE');
    const plan = new RowPlan(schema, table, selectColumns(table, options.column), {
      strict,
      emptyAsNull,
      refusesZeroDates,
      isMariaDb: connection.facts.isMariaDb,
      columnSettings,
      log,
    });

    const mode = parseWriteMode(options.writeMode);
    const wasStrict =
      sqlMode.includes('STRICT_ALL_TABLES') ||
      (sqlMode.includes('STRICT_TRANS_TABLES') && table.transactional);
    const leniency = { values: !wasStrict || mode === 'ignore', everything: mode === 'ignore' };
    const statements = buildStatements(this.name.sql, plan.columns, mode, connection.facts);
    const encoder = encoders.get(connection) ?? new Encoder();
    encoders.set(connection, encoder);
    return { plan, load: { table, columns: plan.columns, statements, mode, strict, leniency, encoder, log } };
  }

  private async probe(connection: Connection, { statements, table, columns, strict }: Load): Promise<void> {
    const written = columns.map(({ target }) => target);
    const unfilled = strict ? unfilledColumn(table, written) : undefined;
    if (unfilled) {
      const problem = `column "${unfilled.name}" of ${this.table} is NOT NULL and has no default`;
      throw new DataxError(
        'SCHEMA',
        `${problem}. Add it to column. If a trigger fills it, grant TRIGGER so that this can be seen`,
      );
    }
    const { refusal } = await connection.send(Buffer.from(statements.probe));
    if (refusal) throw new DataxError(refusal.code, `cannot write to ${this.table}: ${refusal.message}`);
  }

  private warnOfOtherOrder(schema: Schema, columns: TargetColumn[]): void {
    const [read, written] = [schema, columns].map((list) => list.map(({ name }) => name.toLowerCase()));
    if (read.join() === written.join() || read.toSorted().join() !== written.toSorted().join()) return;
    this.context.log.warn(
      `Columns are matched by position, not by name: (${read.join(', ')}) goes into (${written.join(', ')}).`,
    );
  }
}
