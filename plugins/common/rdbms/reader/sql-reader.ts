import type { PluginContext, Reader, Schema } from 'datax-ts/plugin';
import type { Session } from '../session.js';
import type { ReadDialect } from './dialect.js';
import { checkOptions, type ReaderOptions } from './options.js';
import { Planner, type QuerySplit } from './planner.js';
import { Sources } from './sources.js';

export function createSqlReader<S extends Session>(
  context: PluginContext<ReaderOptions>,
  dialect: ReadDialect<S>,
): Reader<QuerySplit> {
  checkOptions(context.options, context.log);
  const sources = new Sources(context, dialect);
  const planner = new Planner(context, dialect, sources);
  return {
    check: () => planner.check(),
    splits: (channels) => planner.splits(channels),
    async *read({ server, sql, schema }, task) {
      const lease = await sources.pool(server).lease(task.signal);
      try {
        context.log.debug(`Task ${task.id} runs: ${sql}`);
        yield* dialect.read(
          lease.session,
          sql,
          task,
          schema === undefined ? undefined : (JSON.parse(schema) as Schema),
        );
      } catch (error) {
        // It may be left inside a failed transaction, which must not meet the task's next attempt.
        await lease.session.close();
        throw error;
      } finally {
        await lease.release();
      }
    },
    destroy: () => sources.close(),
  };
}
