import { defineReader, findEncoding } from 'datax-ts/plugin';
import { checkOptions, type Options } from './options.js';
import { Planner, type QuerySplit } from './planner.js';
import { planQuery } from './query-plan.js';
import { QueryReader } from './read-query.js';
import { Sources } from './sources.js';

export default defineReader<Options, QuerySplit>((context) => {
  const { options, log } = context;
  checkOptions(options, log);
  const decodeText = options.mandatoryEncoding ? findEncoding(options.mandatoryEncoding).decode : undefined;
  const sources = new Sources(context);
  const planner = new Planner(context, sources);
  return {
    check: () => planner.check(),
    splits: (channels) => planner.splits(channels),
    async *read(split, task) {
      const server = sources.server(split.server);
      const lease = await server.lease(task.signal);
      try {
        const plan = await planQuery(server, lease.connection, split.sql, !decodeText);
        log.debug(`Task ${task.id} runs: ${plan.sql}`);
        yield* new QueryReader(lease.connection, plan, { task, log, decodeText }).batches();
      } finally {
        await lease.release();
      }
    },
    destroy: () => sources.close(),
  };
});
