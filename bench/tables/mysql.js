import { fileURLToPath } from 'node:url';
import { measure } from '../measure.js';
import { CLIENT_PIPE, clientPipe, dataxCopy, intoMysql } from '../mysql/copies.js';
import { mysqlServer } from '../mysql/servers.js';
import { MARKED_ROWS, ORDERS } from '../mysql/shapes.js';
import { createTable, fillTable, fingerprint } from '../mysql/table.js';
import { copyWithMydumper, MYDUMPER } from '../peers/mydumper.js';
import { copyWithSling, SLING } from '../peers/sling.js';
import { MAX_PEAK } from './common.js';

// Runs this short are noisy, and cheap to repeat.
const SMALL_JOB_RUNS = 25;
const FIVE_ORDERS = { ...ORDERS, name: 'five_orders', count: () => 5 };
const NODE_PATH = fileURLToPath(new URL('../../node_modules', import.meta.url));

const NO_BULK = { write: { urlOptions: { useBulkStmts: false } } };
const NO_PREPARED = { write: { urlOptions: { useServerPrepStmts: false } } };
const NO_INFILE = { localInfile: false };
const INSERT = { maxRatio: 1.25, maxPeak: MAX_PEAK };

export const mariadb = copies('mariadb', 'MariaDB → MariaDB', {
  methods: [
    { name: 'bulk', work: 'bulk statements, the default', maxRatio: 0.65, maxPeak: MAX_PEAK },
    { name: 'load-data', work: '`LOAD DATA`, by `useBulkStmts=false`', options: NO_BULK },
    {
      name: 'insert',
      work: 'text `INSERT`s, with neither',
      options: { ...NO_BULK, ...NO_INFILE },
      ...INSERT,
    },
  ],
  peers: [
    { name: 'mydumper', ...MYDUMPER, baseline: intoMysql('mariadb', copyWithMydumper) },
    { name: 'sling', ...SLING, baseline: intoMysql('mariadb', copyWithSling) },
  ],
});

export const mysql = copies('mysql', 'MySQL 8.4 → MySQL', {
  methods: [
    { name: 'load-data', work: '`LOAD DATA`', maxRatio: 0.85, maxPeak: MAX_PEAK },
    { name: 'prepared', work: 'prepared `INSERT`s, as `local_infile` is off', options: NO_INFILE, ...INSERT },
    { name: 'insert', work: 'text `INSERT`s, as to a far server', options: { ...NO_PREPARED, ...NO_INFILE } },
  ],
});

/** The first method is the one that a plain job takes. */
function copies(flavor, title, { methods, peers = [] }) {
  const againstPipe = { ...CLIENT_PIPE, baseline: clientPipe(flavor) };
  const [usual, ...others] = methods.map(({ options, ...line }) => ({
    ...line,
    ...againstPipe,
    ours: dataxCopy(flavor, options),
  }));
  const { work, ours: plain } = usual;
  const lines = [
    usual,
    { ...usual, metric: 'cpu', maxRatio: 1, maxPeak: undefined },
    ...others,
    ...peers.map((peer) => ({ ...peer, work, ours: plain })),
    {
      name: 'checkpoints',
      work: 'checkpoints, which are the default',
      against: '`"resume": false`',
      ours: plain,
      baseline: dataxCopy(flavor, { resume: false }),
      maxRatio: 1.05,
    },
    ...badRows(flavor).map((line) => ({ ...line, against: 'our plain run', baseline: plain, maxRatio: 1.3 })),
    {
      name: 'small-job',
      work: 'a 5-row job',
      against: '`node -e "require(\'mysql2\')"`',
      ours: dataxCopy(flavor, { shape: FIVE_ORDERS, read: {} }),
      baseline: () => measure([['node', '-e', "require('mysql2')"]], { NODE_PATH }),
      runs: SMALL_JOB_RUNS,
      maxRatio: 1.8,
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
