import { alternate, summarize } from '../compare.js';
import { copyWithDatax } from '../mysql/datax-copy.js';
import { createOrders, fillOrders, fingerprint, MARKED_ROWS } from '../mysql/orders.js';
import { mysqlServers } from '../mysql/servers.js';

async function againstCleanRun(servers, runs, kind, options) {
  const dirtyRows = Number((await fingerprint(servers.source, { where: MARKED_ROWS })).count);
  const pairs = await alternate(runs, {
    ours: () => copyWithDatax(servers, { ...options, dirtyRows }),
    baseline: () => copyWithDatax(servers),
  });
  const work = `1 row in 100,000 ${kind}`;
  return [summarize(pairs, { work, against: 'our clean run', metric: 'wall', maxRatio: 1.3 })];
}

export const tooLong = {
  name: 'too-long',
  fixture: mysqlServers,
  async measure(servers, { runs }) {
    return againstCleanRun(servers, runs, 'too long for its column', {
      prepareTarget: () => createOrders(servers.target, { types: { status: 'varchar(12)' } }),
      expected: await fingerprint(servers.source, { where: `not (${MARKED_ROWS})` }),
    });
  },
};

export const duplicateKey = {
  name: 'duplicate-key',
  fixture: mysqlServers,
  async measure(servers, { rows, runs }) {
    return againstCleanRun(servers, runs, 'a duplicate key', {
      async prepareTarget() {
        await createOrders(servers.target);
        await fillOrders(servers.target, rows, { where: MARKED_ROWS });
      },
    });
  },
};
