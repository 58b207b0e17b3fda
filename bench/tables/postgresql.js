import assert from 'node:assert/strict';
import { job } from '../../test/support/jobs.js';
import { measureDatax, SETTING } from '../datax.js';
import { sourceTable } from '../mysql/servers.js';
import { ORDERS } from '../mysql/shapes.js';
import { copyWithPgloader, PGLOADER } from '../peers/pgloader.js';
import { copyWithSling, SLING } from '../peers/sling.js';
import { pipeFromMysql, pipeFromPostgresql } from '../postgresql/client-pipes.js';
import { copyJob, dataxToPostgresql, endsOf, intoPostgresql } from '../postgresql/copies.js';
import { postgresqlServer } from '../postgresql/servers.js';
import { MAX_PEAK } from './common.js';

const SMALL_TABLES = Array.from({ length: 200 }, (_, index) => `small_${String(index).padStart(3, '0')}`);
const SMALL_TABLE_ROWS = 100;

const copyFrom = { MySQL: dataxToPostgresql('MySQL'), PostgreSQL: dataxToPostgresql('PostgreSQL') };

/** A round starts with a copy, and every trial in it leaves the same rows in the target. */
function verification(from) {
  return {
    name: 'verify',
    work: `\`datax verify\` by checksum, ${from} → PostgreSQL`,
    against: 'our copy',
    ours: async (stage) => measureDatax(copyJob(await endsOf(stage, from)), { command: ['verify'] }),
    baseline: copyFrom[from],
    maxRatio: 1,
  };
}

async function smallTables(stage) {
  const { source } = await stage.use(sourceTable, 'mariadb', ORDERS);
  for (const name of SMALL_TABLES) {
    await source.run(
      `create table ${name} like orders`,
      `insert into ${name} select * from orders limit ${SMALL_TABLE_ROWS}`,
    );
  }
  return source;
}

function copyTables(pattern, count) {
  return async (stage) => {
    const [source, target] = [await stage.use(smallTables), await stage.use(postgresqlServer, 'target')];
    await target.run(`drop table if exists ${SMALL_TABLES}`);
    const writer = target.writer({ table: '@table', createTable: true });
    const result = await measureDatax(
      job({ reader: source.reader({ table: pattern }), writer, setting: SETTING }),
    );
    const counts = SMALL_TABLES.slice(0, count).map((name) => `(select count(*) from ${name})`);
    const [[rows]] = await target.query(`select ${counts.join(' + ')}`);
    assert.equal(Number(rows), count * SMALL_TABLE_ROWS);
    return result;
  };
}

export const postgresql = {
  name: 'postgresql',
  title: 'Into PostgreSQL, with MariaDB as the MySQL source',
  lines: [
    {
      name: 'mysql-to-postgresql',
      work: 'MySQL → PostgreSQL',
      against: 'client pipe into `psql` COPY',
      ours: copyFrom.MySQL,
      baseline: intoPostgresql('MySQL', pipeFromMysql),
      maxRatio: 0.95,
      maxPeak: MAX_PEAK,
    },
    {
      name: 'pgloader',
      work: 'MySQL → PostgreSQL',
      ...PGLOADER,
      ours: copyFrom.MySQL,
      baseline: intoPostgresql('MySQL', copyWithPgloader),
      runs: 1,
    },
    {
      name: 'sling',
      work: 'MySQL → PostgreSQL',
      ...SLING,
      ours: copyFrom.MySQL,
      baseline: intoPostgresql('MySQL', copyWithSling),
    },
    {
      name: 'postgresql-to-postgresql',
      work: 'PostgreSQL → PostgreSQL',
      against: '`psql` COPY piped into `psql` COPY',
      ours: copyFrom.PostgreSQL,
      baseline: intoPostgresql('PostgreSQL', pipeFromPostgresql),
      maxRatio: 1.3,
    },
    verification('MySQL'),
    verification('PostgreSQL'),
    {
      name: 'many-tables',
      work: `${SMALL_TABLES.length} tables of ${SMALL_TABLE_ROWS} rows, MySQL → PostgreSQL with \`createTable\``,
      against: '10 such tables',
      ours: copyTables('small_*', SMALL_TABLES.length),
      baseline: copyTables('small_00?', 10),
      maxValue: 10,
    },
  ],
};
