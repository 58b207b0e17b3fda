import { fileURLToPath } from 'node:url';
import { alternate, summarize } from '../compare.js';
import { measure } from '../measure.js';
import { copyWithDatax } from '../mysql/datax-copy.js';
import { createOrders, fillOrders, fingerprint } from '../mysql/orders.js';
import { mysqlServers } from '../mysql/servers.js';

// Runs this short are noisy, and cheap to repeat.
const RUNS_FACTOR = 5;
const NODE_PATH = fileURLToPath(new URL('../../node_modules', import.meta.url));

export const smallJob = {
  name: 'small-job',
  fixture: mysqlServers,
  async measure(servers, { runs }) {
    const table = 'five_orders';
    await createOrders(servers.source, { table });
    await fillOrders(servers.source, 5, { table });
    const expected = await fingerprint(servers.source, { table });

    const pairs = await alternate(runs * RUNS_FACTOR, {
      ours: () => copyWithDatax(servers, { read: { table }, expected }),
      baseline: () => measure([['node', '-e', "require('mysql2')"]], { NODE_PATH }),
    });
    return [
      summarize(pairs, {
        work: 'a 5-row job',
        against: '`node -e "require(\'mysql2\')"`',
        metric: 'wall',
        maxRatio: 2,
        note: `The 5-row job has no \`splitPk\` and is run ${pairs.length} times. Neither side has \`NODE_EXTRA_CA_CERTS\`.`,
      }),
    ];
  },
};
