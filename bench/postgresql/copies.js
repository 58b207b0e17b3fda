// Trials that fill PostgreSQL's orders table and check it. `from` is 'MySQL' or 'PostgreSQL'.

import { job } from '../../test/support/jobs.js';
import { measureDatax, SETTING } from '../datax.js';
import { portsOf } from '../far.js';
import { assertSame } from '../fingerprint.js';
import { mysqlServer } from '../mysql/servers.js';
import { createOrders, fingerprint } from './orders.js';
import { postgresqlOrders, postgresqlServer } from './servers.js';

export async function endsOf(stage, from) {
  const [orders, target, mysql] = await Promise.all([
    stage.use(postgresqlOrders),
    stage.use(postgresqlServer, 'target'),
    stage.use(mysqlServer, 'mariadb', 'source'),
  ]);
  return { ...orders, stage, target, source: from === 'MySQL' ? mysql : orders.source };
}

/** The trial of `load({ stage, source, target, halves })`. */
export function intoPostgresql(from, load, { copies = 1, prepare } = {}) {
  return async (stage) => {
    const ends = await endsOf(stage, from);
    await createOrders(ends.target, { keyed: copies === 1 });
    await prepare?.(ends);
    const result = await load(ends);
    assertSame(await fingerprint(ends.target), ends.expected, copies);
    return { ...result, bytes: ends.bytes };
  };
}

export function copyJob({ source, target }, { copies = 1, read, write, setting, core, ports = [] } = {}) {
  return job({
    reader: source.reader({ table: Array(copies).fill('orders'), splitPk: 'id', port: ports[0], ...read }),
    writer: target.writer({ table: 'orders', port: ports[1], ...write }),
    setting: { ...SETTING, ...setting },
    core,
  });
}

export function dataxToPostgresql(from, options) {
  async function load(ends) {
    const ports = await portsOf(ends, options?.roundTripMs);
    return measureDatax(copyJob(ends, { ...options, ports }));
  }
  return intoPostgresql(from, load, options);
}
