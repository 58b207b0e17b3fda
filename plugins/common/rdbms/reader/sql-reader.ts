import type { Batch, PluginContext, Reader, Schema, TaskContext } from 'datax-ts/plugin';
import { serverOfUrl } from '../jdbc-url.js';
import { withLease, type Lease } from '../pool.js';
import { unlessRefused, type Session } from '../session.js';
import type { Syntax } from '../syntax.js';
import type { ReadDialect } from './dialect.js';
import { describeMarks, nextMarks } from './incremental/marks.js';
import { filterTies } from './incremental/ties.js';
import { orderedSql, withPositions } from './key-order.js';
import { checkOptions, type ReaderOptions } from './options.js';
import { Planner } from './planner.js';
import { Snapshot } from './snapshot.js';
import { Sources } from './sources.js';
import { saveSplit, type QuerySplit, type SavedSplit } from './splits.js';

export function createSqlReader<S extends Session>(
  context: PluginContext<ReaderOptions>,
  dialect: ReadDialect<S>,
): Reader<QuerySplit> {
  const { options, log } = context;
  checkOptions(options, dialect.syntax, log);
  const sources = new Sources(context, dialect);
  const snapshot = new Snapshot(dialect.snapshot);
  const planner = new Planner(context, dialect, sources, snapshot);

  /** With a mark to go back to, the engine tries again. */
  function leaseFor(split: QuerySplit, signal: AbortSignal, hasMark: boolean): Promise<Lease<S>> {
    const pool = sources.pool(split.server);
    if (split.snapshot !== undefined) return snapshot.lease(pool, split.snapshot, signal);
    return hasMark ? pool.leaseOnce(signal) : pool.lease(signal);
  }

  async function assertIntact(session: S, split: QuerySplit): Promise<void> {
    if (split.snapshot !== undefined) await dialect.snapshot.assertIntact?.(session, split.sql);
  }

  const incremental: Partial<Reader<QuerySplit>> = {
    remember: (_, { splits, state }) => nextMarks(state, splits),
    describeState: describeMarks,
    stateOptions: ['where', 'incremental'],
    repeatsRowsBy: options.incremental?.lookback ? 'incremental.lookback' : undefined,
  };
  return {
    ...(options.incremental && incremental),
    staysInProcessBy: options.consistentSnapshot ? 'consistentSnapshot' : undefined,
    staysOnThread: options.consistentSnapshot && !dialect.snapshot.join,
    check: (needs) => planner.check(needs),
    place: () => ({
      servers: options.connection.flatMap(({ jdbcUrl }) => jdbcUrl.map(dialect.placeOf ?? serverOfUrl)),
      names: [
        ...planner.tables.entries.flat(),
        ...options.connection.flatMap(({ querySql }) => tablesIn(querySql, dialect.syntax)),
      ],
    }),
    splits: (_, needs) => planner.splits(needs),
    saveSplit,
    resumeSplit: (saved, { position }) => planner.resume(saved as SavedSplit, position !== undefined),
    async *read(split, task) {
      const { order, ties, width = 0 } = split;
      const lease = await leaseFor(split, task.signal, task.checkpoint !== undefined);
      try {
        await assertIntact(lease.session, split);
        const sql = order ? orderedSql(split.sql, order, task.checkpoint?.from, dialect) : split.sql;
        const schema = split.schema === undefined ? undefined : (JSON.parse(split.schema) as Schema);
        const read = (inner: TaskContext): AsyncIterable<Batch> =>
          dialect.read(lease.session, sql, inner, schema);
        log.debug(`Task ${task.id} runs: ${sql}`);
        if (ties) yield* filterTies(read, ties, width, task);
        else yield* order ? withPositions(read, order, task) : read(task);
      } catch (error) {
        // It may be left inside a failed transaction, which must not meet the task's next attempt.
        await lease.session.close();
        throw error;
      } finally {
        await lease.release();
      }
    },
    count: (split, signal) =>
      withLease(leaseFor(split, signal, false), async (session) => {
        await assertIntact(session, split);
        const sql = `SELECT COUNT(*) AS total FROM (${dialect.syntax.bare(split.sql)}) datax_rows`;
        const rows = await session.query(sql).catch(unlessRefused);
        return rows && Number(rows[0].total);
      }),
    release: () => snapshot.close(),
    destroy: () => snapshot.close().then(() => sources.close()),
  };
}

/** The names after FROM and JOIN. */
function tablesIn(queries: string[], syntax: Syntax): string[] {
  const words = queries.flatMap((sql) => syntax.tokensOf(sql).map(({ text }) => text));
  const nameAt = (index: number): string =>
    words.slice(index, index + (words[index + 1] === '.' ? 3 : 1)).join('');
  return words.flatMap((word, index) => (/^(from|join)$/i.test(word) ? [nameAt(index + 1)] : []));
}
