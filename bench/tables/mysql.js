import { fileURLToPath } from 'node:url';
import { measure } from '../measure.js';
import { CLIENT_PIPE, clientPipe, dataxCopy, intoMysql } from '../mysql/copies.js';
import { mysqlServer } from '../mysql/servers.js';
import { MARKED_ROWS, ORDERS } from '../mysql/shapes.js';
import { createTable, fillTable, fingerprint } from '../mysql/table.js';
import { copyWithMydumper, MYDUMPER } from '../peers/mydumper.js';
import { MAX_PEAK } from './common.js';

// Runs this short are noisy, and cheap to repeat.
const SMALL_JOB_RUNS = 25;
const FIVE_ORDERS = { ...ORDERS, name: 'five_orders', count: () => 5 };
const NODE_PATH = fileURLToPath(new URL('../../node_modules', import.meta.url));

export const mariadb = copies('mariadb', 'MariaDB → MariaDB', (ours) => [
  {
    name: 'mydumper',
    work: '`LOAD DATA`',
    ...MYDUMPER,
    ours,
    baseline: intoMysql('mariadb', copyWithMydumper),
  },
]);
export const mysql = copies('mysql', 'MySQL 8.4 → MySQL');

function copies(flavor, title, peers = () => []) {
  const plain = dataxCopy(flavor);
  const againstPipe = { ...CLIENT_PIPE, baseline: clientPipe(flavor) };
  const loadData = { name: 'load-data', work: '`LOAD DATA`', ours: plain, ...againstPipe };
  const lines = [
    { ...loadData, maxRatio: 0.8, maxPeak: MAX_PEAK },
    { ...loadData, metric: 'cpu', maxRatio: 1 },
    {
      name: 'insert',
      work: '`local_infile` off, for datax only',
      ours: dataxCopy(flavor, { localInfile: false }),
      ...againstPipe,
      maxRatio: 1.25,
      maxPeak: MAX_PEAK,
    },
    ...peers(plain),
    {
      name: 'resume',
      work: '`--resume`',
      against: 'our plain run',
      ours: dataxCopy(flavor, { resume: true }),
      baseline: plain,
      maxRatio: 1.15,
    },
    ...badRows(flavor).map((line) => ({ ...line, against: 'our plain run', baseline: plain, maxRatio: 1.3 })),
    {
      name: 'small-job',
      work: 'a 5-row job',
      against: '`node -e "require(\'mysql2\')"`',
      ours: dataxCopy(flavor, { shape: FIVE_ORDERS, read: {} }),
      baseline: () => measure([['node', '-e', "require('mysql2')"]], { NODE_PATH }),
      runs: SMALL_JOB_RUNS,
      maxRatio: 2,
      note: `The 5-row job has no \`splitPk\` and is run ${SMALL_JOB_RUNS} times. Neither side has \`NODE_EXTRA_CA_CERTS\`.`,
    },
  ];
  return { name: flavor, title, lines };
}

async function markedRows(stage, flavor) {
  const source = await stage.use(mysqlServer, flavor, 'source');
  const shape = { ...ORDERS, name: 'marked' };
  await createTable(source, shape);
  await fillTable(source, shape, stage.rows, MARKED_ROWS);
  return fingerprint(source, shape);
}

function badRows(flavor) {
  const dirtyRows = async ({ stage }) => Number((await stage.use(markedRows, flavor)).count);
  const tooLong = dataxCopy(flavor, {
    dirtyRows,
    prepare: ({ target }) => createTable(target, ORDERS, { types: { status: 'varchar(12)' } }),
    async expected({ stage, expected: all }) {
      const { count, checksum } = await stage.use(markedRows, flavor);
      return { count: all.count - count, checksum: all.checksum - checksum };
    },
  });
  const duplicateKey = dataxCopy(flavor, {
    dirtyRows,
    async prepare({ stage, target }) {
      await createTable(target, ORDERS);
      await fillTable(target, ORDERS, stage.rows, MARKED_ROWS);
    },
  });
  return [
    { name: 'too-long', work: '1 row in 100,000 too long for its column', ours: tooLong },
    { name: 'duplicate-key', work: '1 row in 100,000 a duplicate key', ours: duplicateKey },
  ];
}
