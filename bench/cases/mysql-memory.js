import { setTimeout as sleep } from 'node:timers/promises';
import { againstNormalRun, TENFOLD } from '../memory.js';
import { copyWithDatax } from '../mysql/datax-copy.js';
import { mysqlServers } from '../mysql/servers.js';

const STALL_SECONDS = 10;

export const memoryTenfold = {
  name: 'memory-tenfold',
  fixture: mysqlServers,
  measure: async (servers, { runs }) => [
    await againstNormalRun(runs, TENFOLD, (options) => copyWithDatax(servers, options), { copies: 10 }),
  ],
};

export const memoryStalled = {
  name: 'memory-stalled',
  fixture: mysqlServers,
  async measure(servers, { runs }) {
    const line = {
      work: `writer stalled for ${STALL_SECONDS} s`,
      note: 'The writer is stalled by a table lock, taken once rows arrive.',
    };
    const meanwhile = (job) => stallWriter(servers, job);
    return [await againstNormalRun(runs, line, (options) => copyWithDatax(servers, options), { meanwhile })];
  },
};

async function stallWriter({ target, rows }, job) {
  let ended = false;
  Promise.allSettled([job]).then(() => (ended = true));
  // A lock taken any earlier would stop the job in its checks, before the reader can run ahead.
  while (!ended && (await target.query('select 1 from orders limit 1')).length === 0) await sleep(10);

  await target.run('lock tables orders write');
  try {
    const [[written]] = await target.query('select count(*) from orders');
    if (Number(written) === rows) throw new Error('The copy ended before it could be stalled: raise --rows.');
    await Promise.race([sleep(STALL_SECONDS * 1000), job]);
  } finally {
    await target.run('unlock tables');
  }
}
