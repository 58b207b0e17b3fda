import assert from 'node:assert/strict';
import { job } from '../../test/support/jobs.js';
import { measureDatax, SETTING } from '../datax.js';
import { portsOf } from '../far.js';
import { sourceTable } from '../mysql/servers.js';
import { ORDERS } from '../mysql/shapes.js';
import { postgresqlServer } from './servers.js';

const NAMES = Array.from({ length: 200 }, (_, index) => `small_${String(index).padStart(3, '0')}`);
const ROWS = 100;

export const SMALL_TABLES = `${NAMES.length} tables of ${ROWS} rows, MySQL → PostgreSQL with \`createTable\``;

async function smallTables(stage) {
  const { source } = await stage.use(sourceTable, 'mariadb', ORDERS);
  for (const name of NAMES)
    await source.run(
      `create table ${name} like orders`,
      `insert into ${name} select * from orders limit ${ROWS}`,
    );
  return source;
}

/** The trial of copying the first `count` tables, which `pattern` matches. */
export function copyTables({ pattern = 'small_*', count = NAMES.length, roundTripMs } = {}) {
  return async (stage) => {
    const [source, target] = [await stage.use(smallTables), await stage.use(postgresqlServer, 'target')];
    const [from, to] = await portsOf({ stage, source, target }, roundTripMs);
    await target.run(`drop table if exists ${NAMES}`);
    const reader = source.reader({ table: pattern, port: from });
    const writer = target.writer({ table: '@table', createTable: true, port: to });
    const result = await measureDatax(job({ reader, writer, setting: SETTING }));
    const counts = NAMES.slice(0, count).map((name) => `(select count(*) from ${name})`);
    const [[rows]] = await target.query(`select ${counts.join(' + ')}`);
    assert.equal(Number(rows), count * ROWS);
    return result;
  };
}
