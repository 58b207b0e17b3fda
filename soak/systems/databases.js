import { CLICKHOUSE, startClickHouse } from '../../test/support/servers/clickhouse.js';
import { isAvailable } from '../../test/support/servers/installations.js';
import { startServer } from '../../test/support/servers/start.js';
import { openLoadedTable, startCluster } from '../stores/doris.js';
import { openChangingTable, openKeptTable } from '../stores/kept-table.js';
import { ORACLE, SQL_SERVER } from '../stores/stand-ins.js';
import { openTable } from '../stores/table.js';
import { ALL_MODES, drawClearing, installed, stoppedBy, WHOLE } from './common.js';

// Each commit reaches the operating system, so it outlives the server's process without the cost of a sync.
const MYSQL_ARGS = [
  '--innodb-flush-log-at-trx-commit=2',
  '--innodb-buffer-pool-size=64M',
  '--skip-log-bin',
  '--performance-schema=OFF',
  '--max-connections=500',
  '--max-connect-errors=1000000',
  '--local-infile=ON',
];
const UPKEEPS = ['replace', 'evolve', 'deletes', 'self-referring', 'created'];
const READ_MODES = [...WHOLE, 'incremental'];

const serverOf = (name, args) => ({
  [name]: async () => (await isAvailable(name)) && startServer(name, { args }),
});

const drawConnection = (dice) => ({
  hasSocketTimeout: dice.chance(0.7),
  ...(dice.chance(0.12) && { plugin: 'rdbms' }),
});

function drawSource(dice, { mode }) {
  // The rows of a query without an order cannot be resumed by their count.
  const isQuery = mode !== 'incremental' && dice.chance(0.15);
  const splitPk = !isQuery && dice.chance(0.7) ? 'id' : undefined;
  return { ...drawConnection(dice), isQuery, splitPk, hasKey: dice.chance(0.8) };
}

function drawTarget(dice, { mode, system, isConstant }) {
  const method = system.methods && dice.weighted(system.methods);
  const hasKey = !isConstant && dice.chance(0.5);
  const upserts = { update: method !== 'LOAD DATA' && 2, replace: system.hasReplace && 1 };
  return {
    ...drawConnection(dice),
    method,
    // Prepared statements take no BIT column. They, and INSERTs that travel together, need long batches.
    unfit: method === 'prepared' ? ['flag'] : [],
    needsLongBatches: method === 'prepared' || (method !== undefined && dice.chance(0.4)),
    hasKey,
    isCleared: drawClearing(dice, mode, hasKey ? 1 : 0.5),
    writeMode: hasKey ? dice.weighted({ insert: 2, 'insert ignore': 1, ...upserts }) : 'insert',
    refusesRows: !isConstant && dice.chance(0.25),
  };
}

function open(place, plan) {
  if (!plan.upkeep) return openTable(place, plan);
  return place.side === 'source' ? openChangingTable(place, plan) : openKeptTable(place, plan);
}

/** A database with keys and transactions, which takes every kind of round. */
const relational = (weight) => ({
  isSql: true,
  hasConstraints: true,
  source: { weight, modes: READ_MODES, upkeeps: UPKEEPS, draw: drawSource },
  target: { weight, modes: ALL_MODES, upkeeps: UPKEEPS, draw: drawTarget },
  open,
  commit: /\bcommit\b/i,
});

// Each `mostColumns` leaves room for a round's other columns.
const mysql = (flavor, weight, methods) => ({
  ...relational(weight),
  ...stoppedBy('SIGTERM'),
  plugin: 'mysql',
  servers: serverOf(flavor, MYSQL_ARGS),
  methods,
  hasReplace: true,
  mostColumns: 1000,
});

const clickhouse = {
  isSql: true,
  source: {
    weight: 6,
    modes: READ_MODES,
    draw: (dice, { other }) => ({
      ...drawConnection(dice),
      splitPk: dice.chance(0.7) ? 'id' : undefined,
      // It has only instants, which a file spells with their zone.
      unfit: other.isSql ? [] : ['moment'],
    }),
  },
  target: {
    weight: 8,
    modes: ALL_MODES,
    upkeeps: ['replace'],
    upkeepModes: ['plain'],
    draw: (dice, { mode }) => ({ ...drawConnection(dice), isCleared: drawClearing(dice, mode, 0.5) }),
  },
  servers: { clickhouse: installed(CLICKHOUSE, startClickHouse) },
  ...stoppedBy('SIGKILL'),
  open,
  commit: /RENAME TABLE \S+open|MOVE PARTITION ID '\d|EXCHANGE TABLES/,
  hasLocalLedger: true,
  unfitTimes: /^(1000|9999)/,
  mostColumns: 200,
};

/** MariaDB stands in for the front end's MySQL port, and holds the rows of the mock's loads. */
const doris = {
  isSql: true,
  source: {
    weight: 3,
    modes: WHOLE,
    draw: (dice, context) => ({ ...drawSource(dice, context), plugin: undefined }),
  },
  target: {
    weight: 3,
    modes: ALL_MODES,
    draw: (dice, { mode }) => ({ isCleared: drawClearing(dice, mode, 0.5) }),
  },
  servers: serverOf('mariadb', MYSQL_ARGS),
  startStandIn: (server, { side, end }) => (side === 'target' ? startCluster(end.kind, server) : undefined),
  proxiedPort: (server) => server.backEndPort ?? server.port,
  open: (place, plan) => (place.side === 'target' ? openLoadedTable(place, plan) : openTable(place, plan)),
  // The last row of a load.
  commit: /\}\n(\r\n0\r\n\r\n)?$/,
  hasLocalLedger: true,
  mostColumns: 200,
  mostCellBytes: 65_535,
};

/** Its interpreter of SQL is slow, and runs in the soak's own process. */
const standIn = (store) => ({
  isSql: true,
  source: {
    weight: 4,
    modes: READ_MODES,
    draw(dice, context) {
      const end = drawSource(dice, context);
      // An incremental job cannot tell rows with LOBs apart without a key.
      return { ...end, hasProxy: true, hasKey: end.hasKey || context.mode === 'incremental' };
    },
  },
  ...store,
  // These drivers leave a dead peer to TCP's keep-alive, which a proxy that stalls still answers.
  waitsForEver: true,
  mostColumns: 200,
  mostRows: 2000,
});

export const DATABASES = {
  mariadb: mysql('mariadb', 8, { bulk: 3, 'LOAD DATA': 2, INSERT: 2 }),
  mysql: mysql('mysql', 4, { prepared: 3, 'LOAD DATA': 2, INSERT: 2 }),
  postgresql: {
    ...relational(11),
    ...stoppedBy('SIGINT'),
    servers: serverOf('postgresql', ['--fsync=off', '--max_connections=300']),
    mostColumns: 1590,
  },
  sqlite: { ...relational(8), isOnDisk: true, isEmbedded: true, hasReplace: true },
  clickhouse,
  doris,
  starrocks: doris,
  oracle: standIn(ORACLE),
  sqlserver: standIn(SQL_SERVER),
};
