import { measureDatax } from '../datax.js';
import { copyWithPgcopydb, PGCOPYDB } from '../peers/pgcopydb.js';
import { copyWithPgloader, PGLOADER } from '../peers/pgloader.js';
import { copyWithSling, SLING } from '../peers/sling.js';
import { pipeFromMysql, pipeFromPostgresql } from '../postgresql/client-pipes.js';
import { copyJob, dataxToPostgresql, endsOf, intoPostgresql } from '../postgresql/copies.js';
import { copyTables, SMALL_TABLES } from '../postgresql/small-tables.js';
import { MAX_PEAK } from './common.js';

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
      maxRatio: 0.85,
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
      maxRatio: 0.85,
      maxPeak: MAX_PEAK,
    },
    {
      name: 'pgcopydb',
      work: 'PostgreSQL → PostgreSQL',
      ...PGCOPYDB,
      ours: copyFrom.PostgreSQL,
      baseline: intoPostgresql('PostgreSQL', copyWithPgcopydb),
      maxRatio: 0.9,
    },
    verification('MySQL'),
    verification('PostgreSQL'),
    {
      name: 'many-tables',
      work: SMALL_TABLES,
      against: '10 such tables',
      ours: copyTables(),
      baseline: copyTables({ pattern: 'small_00?', count: 10 }),
      maxValue: 10,
    },
  ],
};
