import { setTimeout as sleep } from 'node:timers/promises';
import { alternate, summarize } from '../compare.js';
import { copyWithDatax } from '../mysql/datax-copy.js';
import { createOrders } from '../mysql/orders.js';
import { mysqlServers } from '../mysql/servers.js';

const STALL_SECONDS = 10;
// "Flat" allows for the garbage collector's timing.
const FLAT = { against: 'our normal run', metric: 'memory', maxRatio: 1.2, maxValue: 250 };

async function againstNormalRun(servers, runs, line, options) {
  const pairs = await alternate(runs, {
    ours: () => copyWithDatax(servers, { ...options, memory: true }),
    baseline: () => copyWithDatax(servers, { memory: true }),
  });
  return [summarize(pairs, { ...FLAT, ...line })];
}

export const memoryTenfold = {
  name: 'memory-tenfold',
  fixture: mysqlServers,
  measure(servers, { runs }) {
    const { count, checksum } = servers.expected;
    const line = {
      work: 'ten times the rows',
      note: 'Ten times the rows is the same table read ten times in one job, into a target without a key.',
    };
    return againstNormalRun(servers, runs, line, {
      read: { table: Array(10).fill('orders'), splitPk: 'id' },
      prepareTarget: () => createOrders(servers.target, { keyed: false }),
      expected: { count: count * 10n, checksum: checksum * 10n },
    });
  },
};

export const memoryStalled = {
  name: 'memory-stalled',
  fixture: mysqlServers,
  measure(servers, { runs }) {
    const line = {
      work: `writer stalled for ${STALL_SECONDS} s`,
      note: 'Memory is peak resident size. The writer is stalled by a table lock, taken once rows arrive.',
    };
    return againstNormalRun(servers, runs, line, { meanwhile: (job) => stallWriter(servers, job) });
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
