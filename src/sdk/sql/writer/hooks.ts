import { DataxError } from '../../plugin/index.js';
import { groupBy } from '../../../group-by.js';
import type { TargetChange } from '../../plugin/target-change.js';
import { tablesReadBy, tablesUnder } from '../named-tables.js';
import type { Pool } from '../pool.js';
import { StatementError, type Session } from '../session.js';
import { abbreviate, type TableName } from '../syntax.js';
import { execute } from './dialect.js';
import { droppedTables, reshapedTables, statementsOf, withTable } from './hook-sql.js';
import { clearedNamesakes, removalsOf } from './removals.js';
import type { Target } from './target.js';

type Hook = 'preSql' | 'postSql';

// After these, another session may have to wait for the hook's own.
const LOCKING_VERBS = /^(begin|start|lock)$/;

/** A table's `preSql` and `postSql`. They run on a session of their own, which is not set up for writing rows. */
export class Hooks<S extends Session> {
  constructor(private readonly target: Target<S>) {}

  /** Runs each table's `preSql`, which `onlyRemoves`. Those of one server share a session, since a login takes longer. */
  static async clearAll<S extends Session>(targets: Target<S>[]): Promise<void> {
    for (const own of groupBy(targets, (target) => [target.pools, new Hooks(target)]).values())
      await own[0].run(
        'preSql',
        undefined,
        own.flatMap((hooks) => hooks.statements('preSql')),
      );
  }

  /** Whether `preSql` does no more than remove rows, and so leaves nothing in its session. */
  get onlyRemoves(): boolean {
    return this.statements('preSql')
      .flatMap((sql) => statementsOf(sql, this.target.dialect.syntax))
      .every(([verb]) => verb === 'truncate' || verb === 'delete');
  }

  /** Whether `preSql` itself creates or alters one of these tables. */
  reshapes(tables: string[]): boolean {
    return this.namesIn(reshapedTables, tables);
  }

  drops(tables: string[]): boolean {
    return this.namesIn(droppedTables, tables);
  }

  /** Whether `preSql` is seen to remove rows of this very table, as it does in a job that replaces them. */
  async clearsTable(): Promise<boolean> {
    const { dialect, context, pools, name } = this.target;
    const idsOf = (table: TableName, pool: Pool<S>): Promise<string[]> =>
      pool.use(context.signal, (session) =>
        tablesUnder(session, table, dialect.syntax).finally(() => session.rollback()),
      );
    for (const table of clearedNamesakes(this.statements('preSql'), name, dialect.syntax)) {
      if (table.schema === name.schema) return true;
      // Only the server knows which schema is meant where one name has none.
      if (table.schema !== undefined && name.schema !== undefined) continue;
      const own = (await idsOf(name, pools.rows)).join();
      if (own !== '' && own === (await idsOf(table, pools.preSql)).join()) return true;
    }
    return false;
  }

  /** The table that gets the rows, and those from which `preSql` removes some. */
  async changes(): Promise<TargetChange[]> {
    const { dialect, context, pools, name } = this.target;
    const server = await pools.rows.use(context.signal, ({ serverId }) => Promise.resolve(serverId));
    const changeOf = (table: TableName, pool: Pool<S>, cascades?: boolean): TargetChange => {
      let ids: Promise<string[]> | undefined;
      const find = async (session: S): Promise<string[]> =>
        tablesUnder(session, table, dialect.syntax, cascades).finally(() => session.rollback());
      return {
        server,
        name: table.name,
        ids: () => (ids ??= pool.use(context.signal, find)),
        tablesReadBy: (sql) =>
          pool.use(context.signal, (session) =>
            tablesReadBy(session, sql, dialect.syntax).finally(() => session.rollback()),
          ),
      };
    };
    return [
      changeOf(name, pools.rows),
      ...removalsOf(this.statements('preSql'), name, dialect.syntax).map(
        ({ table, sql, rows, cascades }) => ({
          ...changeOf(table, pools.preSql, cascades),
          removedBy: `preSql "${abbreviate(sql)}"`,
          rows,
        }),
      ),
    ];
  }

  /** Finds a typing error before anything has run. Other faults may be mended by the statements before. */
  async checkSyntax(): Promise<void> {
    const { dialect, context, pools } = this.target;
    for (const hook of ['preSql', 'postSql'] as const) {
      const statements = this.statements(hook);
      if (statements.length === 0) continue;
      await pools.preSql.use(context.signal, async (session) => {
        session.assertRunnable?.(statements);
        // A new mode changes how the rest is read.
        if (statements.some((sql) => /sql_mode|standard_conforming/i.test(sql))) return;
        for (const sql of statements.filter((text) => statementsOf(text, dialect.syntax).length === 1)) {
          await dialect.parse?.(session, sql).catch((error: unknown) => {
            if (!(error instanceof StatementError) || error.details.isSyntax)
              throw named(error, `${hook} is not valid`);
          });
        }
      });
    }
    if (context.options.preSql.length === 0) await pools.preSql.close();
  }

  /** `checkAgain` runs as soon as the tables have their shape, before a later statement can empty them. */
  async run(hook: Hook, checkAgain?: () => Promise<void>, statements = this.statements(hook)): Promise<void> {
    const { dialect, context, pools } = this.target;
    if (statements.length === 0) return;
    const shaped = statements.findLastIndex((sql) => reshapedTables(sql, dialect.syntax).length > 0);
    const locks = statements.some((sql) =>
      statementsOf(sql, dialect.syntax).some(([verb]) => LOCKING_VERBS.test(verb)),
    );
    const failed = (error: unknown): never => {
      throw named(error, `${hook} failed`);
    };
    const lease = await pools[hook].lease(context.signal).catch(failed);
    try {
      for (const [index, sql] of statements.entries()) {
        context.log.info(`Running ${hook}: ${abbreviate(sql)}`);
        await execute(dialect, lease.session, sql).catch(failed);
        if (index === shaped && !locks) await checkAgain?.();
      }
      await lease.session.commit().catch(failed);
    } finally {
      this.target.forget();
      await lease.release();
      await pools[hook].close();
    }
  }

  private namesIn(find: typeof reshapedTables, tables: string[]): boolean {
    const found = this.statements('preSql').flatMap((sql) => find(sql, this.target.dialect.syntax));
    return tables.some((table) => found.includes(table.toLowerCase()));
  }

  private statements(hook: Hook): string[] {
    const { context, table, name, dialect } = this.target;
    return context.options[hook].map((template) => withTable(template, table, name.sql, dialect.syntax));
  }
}

function named(error: unknown, prefix: string): unknown {
  return error instanceof DataxError ? new DataxError(error.code, `${prefix}: ${error.message}`) : error;
}
