import { diceFor } from '../test/support/dice.js';
import { edgeShapes } from '../test/support/capacities.js';
import { drawShape, inOnePage, PLAIN_ALPHABETS } from '../test/support/shapes.js';
import {
  aimFault,
  drawKind,
  fitTarget,
  needsSourceTable,
  PARENT,
  planDrift,
  planUpkeep,
} from './plan-upkeep.js';
import { KEY_COLUMN, shapedColumns, VALUE_COLUMNS } from './rows.js';

const DATABASES = { mariadb: 4, mysql: 2, postgresql: 6, sqlite: 4 };
// These have no unique keys or transactions, and so take no part in upkeep rounds.
const WAREHOUSES = { clickhouse: 4 };
const STORAGES = { local: 6, s3: 2, hdfs: 2, ftp: 3 };
const FILE_SERVERS = { vsftpd: 3, proftpd: 2, 'proftpd-tls': 1, openssh: 3, 'proftpd-sftp': 1 };
const PLUGINS = { mariadb: 'mysql', local: 'txtfile' };
// A second process takes over from one that is at work, or races one that has just begun.
const MOMENTS = { takeover: 'midway', twin: 'launch' };
const METHODS = {
  mariadb: { bulk: 3, 'LOAD DATA': 2, INSERT: 2 },
  mysql: { prepared: 3, 'LOAD DATA': 2, INSERT: 2 },
};
const SERVERLESS = ['local', 'sqlite', 'stream'];
const LIMITS = { mostCells: 100_000, mostBytes: 2 << 20 };
const EDGES = edgeShapes(
  [
    'src/sdk/files',
    'plugins/formats',
    'src/kernel',
    ...['mysql', 'postgresql', 'sqlite'].map((name) => `plugins/${name}/writer`),
    'src/record',
  ],
  LIMITS,
);
// These leave room for a round's other columns. SQLite takes the widest.
const MOST_COLUMNS = { mariadb: 1000, mysql: 1000, postgresql: 1590, clickhouse: 200 };
const WIDEST = 1990;
const [LEAST_ROWS, MOST_ROWS] = [48, 20_000];
// The first of two deliveries still has enough rows for a swap of tables.
const LARGE_ROWS = 15_000;

/** All that is random in a round, but for its values. It depends on nothing but the seed and the number. */
export function planRound(seed, number) {
  const dice = diceFor(seed, number);
  const upkeepKind = drawKind(diceFor(seed, number, 'upkeep'));
  const isSpool = !upkeepKind && dice.chance(0.25);
  const source = planEnd(dice, isSpool ? STORAGES : sourcesFor(upkeepKind));
  const target = planEnd(
    dice,
    upkeepKind ? DATABASES : { ...DATABASES, ...WAREHOUSES, ...STORAGES, stream: 1 },
  );
  // streamwriter replaces its file in each run.
  const incremental =
    source.isSql && target.kind !== 'stream' && upkeepKind !== 'replace' && (upkeepKind ? 7 : 3);
  const mode = isSpool ? 'spool' : dice.weighted({ plain: 3, resume: 5, incremental });
  const channel = mode !== 'plain' && dice.chance(0.5) ? 'file' : 'memory';
  if (!upkeepKind) planMongodb(diceFor(seed, number, 'mongodb'), mode, source, target);
  if (!upkeepKind) planElasticsearch(diceFor(seed, number, 'elasticsearch'), mode, source, target);
  if (!upkeepKind) planJson(diceFor(seed, number, 'json'), mode, source);
  if (!upkeepKind) planKafka(diceFor(seed, number, 'kafka'), { mode, channel }, source, target);
  const [isConstant, isPlain] = [source, target].map(({ kind }) => kind === 'stream');
  const method = (target.method = METHODS[target.kind] && dice.weighted(METHODS[target.kind]));
  // Prepared statements take no BIT column. They, and INSERTs that travel together, need long batches.
  const hasLongBatches = method === 'prepared' || (method !== undefined && dice.chance(0.4));
  const unfit = [
    ...(isConstant ? ['body', 'moment', 'day'] : []),
    ...(isPlain ? ['body'] : []),
    // ClickHouse has only instants, which a file spells with their zone.
    ...(source.kind === 'clickhouse' && !target.isSql ? ['moment'] : []),
    ...(method === 'prepared' ? ['flag'] : []),
  ];
  const channels = dice.int(1, 3);
  const upkeep = upkeepKind && planUpkeep(dice, upkeepKind, { mode, target });
  const mayBeShaped = upkeep?.mayBeShaped ?? !isConstant;
  const shape = mayBeShaped && dice.chance(0.6) ? planShape(dice, [source, target], isPlain) : undefined;
  // Long values would crowd a shape's columns out of a page, and keep its rows from being short.
  const share = shape && (shape.width > 20 || dice.chance(0.5)) ? 0 : upkeep?.isLarge ? 0.3 : 0.85;
  const values = VALUE_COLUMNS.filter((name) => !unfit.includes(name) && dice.chance(share));
  if (upkeepKind === 'evolve') Object.assign(upkeep, planDrift(dice, values, source));
  const parents = upkeep?.refersToItself ? [PARENT] : [];
  const keyCount =
    upkeep || isConstant ? 0 : planPartitions(diceFor(seed, number, 'partitions'), source, target);
  // A shape's texts may be too long for a cell.
  if (!shape && !upkeep) planExcel(diceFor(seed, number, 'excel'), source, target);
  const keys = keyCount > 0 ? [KEY_COLUMN] : [];
  const plan = {
    seed,
    number,
    reader: `${isSpool ? 'spooldir' : (source.plugin ?? PLUGINS[source.kind] ?? source.kind)}reader`,
    writer: `${PLUGINS[target.kind] ?? target.kind}writer`,
    mode,
    channel,
    channels,
    hasThreads: channels > 1 && dice.chance(0.15),
    shape,
    upkeep,
    keyCount,
    columns: ['id', 'step', ...values, ...parents, ...keys, ...(shape ? shapedColumns(shape) : [])],
    rowCount: shape?.rowCount ?? 6 * dice.int(50, 120) * (hasLongBatches ? 12 : 1),
    hasLongBatches,
    isConstant,
    isPlain,
    hasNearDates: [source, target].some(({ kind }) => kind === 'clickhouse'),
    source: Object.assign(source, planSource(dice, source, mode, hasLongBatches)),
    target: Object.assign(target, planTarget(dice, target, mode, isConstant)),
    segmentBytes: dice.pick(1 << 16, 1 << 20),
    capacityBytes: dice.pick(1 << 16, 1 << 24),
    taskAttempts: mode === 'plain' ? dice.pick(1, 3) : 1,
  };
  if (upkeep) return withUpkeep(dice, plan);
  // Such a job keeps checkpoints by default, and gets --resume only once a rerun has stopped.
  plan.isUnasked = mode === 'resume' && channel === 'memory' && target.isSql && !plan.target.isCleared;
  // A spool and an increment get their rows in two deliveries, each with its own faults.
  const deliveries = mode === 'spool' || mode === 'incremental' ? dice.int(1, 2) : 1;
  plan.deliveries = Array.from({ length: deliveries }, () =>
    Array.from({ length: dice.int(1, 3 - deliveries + 1) }, () => planFault(dice, plan)),
  );
  return plan;
}

/** Puts a collection in the place of some ends. A lone server knows a row again only by its key. */
function planMongodb(dice, mode, source, target) {
  const mayBeSource = mode === 'plain' || mode === 'resume';
  for (const end of [source, target]) {
    if (!dice.chance(0.12) || (end === source && !mayBeSource)) continue;
    const hasKey = end === target && source.kind !== 'stream' && dice.chance(0.6);
    const server = hasKey && dice.chance(0.5) ? 'mongodb-lone' : 'mongodb';
    for (const key of Object.keys(end)) delete end[key];
    Object.assign(end, {
      kind: 'mongodb',
      server,
      hasProxy: true,
      hasKey,
      replaces: hasKey && dice.chance(0.3),
    });
  }
}

/** Puts an index in the place of some targets. Only a job without checkpoints can swap one. */
function planElasticsearch(dice, mode, source, target) {
  if (!dice.chance(0.08)) return;
  for (const key of Object.keys(target)) delete target[key];
  Object.assign(target, {
    kind: 'elasticsearch',
    server: 'opensearch',
    hasProxy: true,
    hasKey: source.kind !== 'stream' && dice.chance(0.4),
    swaps: mode === 'plain' && dice.chance(0.6),
  });
}

/** Makes documents of some JSON Lines, and puts an API in the place of some other files. */
function planJson(dice, mode, source) {
  if (source.format === 'jsonl' && dice.chance(0.5)) {
    source.isDocument = true;
    if (source.kind === 'local') source.plugin = 'jsonfile';
  } else if (source.format && mode !== 'spool' && dice.chance(0.2)) {
    for (const key of Object.keys(source)) delete source[key];
    const paging = dice.pick('number', 'offset', 'cursor', 'link');
    Object.assign(source, { kind: 'http', server: 'http', hasProxy: true, paging, isGzip: dice.chance(0.3) });
  }
}

function planExcel(dice, ...ends) {
  for (const end of ends)
    if (end.format && !end.isDocument && dice.chance(0.25))
      Object.assign(end, { format: 'xlsx', isGzip: false });
}

/** Puts a topic in the place of some ends. As a source it gets deliveries as an increment does, and as a target it is never cleared. */
function planKafka(dice, { mode, channel }, source, target) {
  const shares = [mode === 'incremental' && channel === 'memory' ? 0.7 : 0, mode === 'plain' ? 0 : 0.1];
  for (const [side, end] of [source, target].entries()) {
    if (!dice.chance(shares[side])) continue;
    for (const key of Object.keys(end)) delete end[key];
    Object.assign(end, {
      kind: 'kafka',
      server: 'kafka',
      hasProxy: true,
      isSource: end === source,
      partitions: dice.pick(1, 3, 7),
      codec: dice.pick('none', 'gzip', 'snappy', 'lz4', 'zstd'),
      isKeyed: dice.chance(0.5),
    });
  }
}

/** Marks the folders that are partitioned, and gives the number of keys to draw. A writer keeps few files open. */
function planPartitions(dice, ...ends) {
  for (const end of ends) end.isPartitioned = end.format !== undefined && dice.chance(0.3);
  return ends.some((end) => end.isPartitioned) ? dice.pick(1, 4, 14) : 0;
}

function sourcesFor(upkeepKind) {
  if (!upkeepKind) return { ...DATABASES, ...WAREHOUSES, ...STORAGES, stream: 2 };
  return needsSourceTable(upkeepKind) ? DATABASES : { ...DATABASES, local: 4, s3: 1, ftp: 1 };
}

function withUpkeep(dice, plan) {
  const { upkeep, source, target } = plan;
  Object.assign(target, fitTarget(dice, upkeep, plan));
  if (needsSourceTable(upkeep.kind)) source.isQuery = false;
  if (upkeep.kind === 'created') source.hasKey = true;
  // The first delivery of an evolving source only gives the target its old rows.
  const faultCounts =
    upkeep.kind === 'evolve' ? [dice.int(0, 1), 2] : dice.pick([2], [3], [1, 1], [1, 2], [2, 1]);
  const deliveries = faultCounts.map((length, index) =>
    Array.from({ length }, () => aimFault(dice, planFault(dice, plan), plan, index)),
  );
  return { ...plan, deliveries, ...(upkeep.isLarge && { rowCount: LARGE_ROWS, hasLongBatches: true }) };
}

/** Texts that follow a round's other columns, with enough rows for a fault to fall among them. */
function planShape(dice, ends, isPlain) {
  const alphabets = isPlain ? PLAIN_ALPHABETS : undefined;
  const shape = dice.chance(0.3) ? dice.pick(...EDGES) : drawShape(dice.next, { ...LIMITS, alphabets });
  const rowCount = Math.max(LEAST_ROWS, Math.min(shape.rowCount, MOST_ROWS));
  const width = Math.min(shape.width, WIDEST);
  const constants = Math.min(shape.constants ?? 0, width - 1);
  const within = (bytes, columns) => Math.min(bytes, Math.ceil(LIMITS.mostBytes / rowCount / columns));
  const sizes = {
    cellBytes: within(shape.cellBytes, width),
    constantBytes: within(shape.constantBytes ?? 0, constants),
  };
  const paced = { ...shape, ...sizes, width, rowCount, constants, isTyped: false };
  const widths = ends.flatMap(({ kind }) => MOST_COLUMNS[kind] ?? []);
  return widths.length > 0 ? inOnePage(paced, Math.min(...widths)) : paced;
}

function planEnd(dice, weights) {
  const kind = dice.weighted(weights);
  const own = SERVERLESS.includes(kind) ? undefined : kind;
  const server = kind === 'ftp' ? dice.weighted(FILE_SERVERS) : own;
  // The NameNodes redirect to the DataNode, so a proxy stands before HttpFS, or sees only the calls of RPC.
  const end = { kind, server, hasProxy: server !== undefined && (kind !== 'hdfs' || dice.chance(0.7)) };
  if (kind === 'hdfs') end.isRpc = !end.hasProxy || dice.chance(0.5);
  if (kind in DATABASES || kind in WAREHOUSES)
    return { ...end, isSql: true, hasSocketTimeout: dice.chance(0.7) };
  if (kind === 'stream') return end;
  const format = dice.pick('csv', 'csv', 'jsonl', 'parquet');
  return { ...end, format, isGzip: format !== 'parquet' && dice.chance(0.3) };
}

function planSource(dice, { kind, isSql }, mode, hasLongBatches) {
  if (isSql) {
    // The rows of a query without an order cannot be resumed by their count.
    const isQuery = mode !== 'incremental' && dice.chance(0.15) && !(kind in WAREHOUSES);
    const splitPk = !isQuery && dice.chance(0.7) ? 'id' : undefined;
    return { isQuery, splitPk, hasKey: dice.chance(0.8) && !(kind in WAREHOUSES) };
  }
  const fileCount = dice.int(1, 4);
  if (mode !== 'spool') return { fileCount };
  const retiring = dice.pick({}, {}, { archiveDir: 'loaded' }, { deletePolicy: 'immediate' }, null);
  const spool = {
    ...(retiring ?? { trackingPolicy: 'tracker_dir' }),
    retireOn: dice.pick('written', 'buffered'),
    commitCount: hasLongBatches ? 1000 : dice.pick(60, 150, 1000),
  };
  return { fileCount, spool };
}

function planTarget(dice, { kind, isSql, method }, mode, isConstant) {
  const adds = mode === 'spool' || mode === 'incremental' || kind === 'kafka';
  if (!isSql) return { isCleared: !adds && (mode === 'plain' || kind === 'stream' || dice.chance(0.6)) };
  if (kind in WAREHOUSES) return { isCleared: !adds && (mode === 'plain' || dice.chance(0.5)) };
  const hasKey = !isConstant && dice.chance(0.5);
  const update = method !== 'LOAD DATA' && 2;
  const replace = kind !== 'postgresql' && 1;
  return {
    hasKey,
    isCleared: !adds && (mode === 'plain' || hasKey || dice.chance(0.5)),
    writeMode: hasKey ? dice.weighted({ insert: 2, update, 'insert ignore': 1, replace }) : 'insert',
    refusesRows: !isConstant && dice.chance(0.25),
  };
}

function planFault(dice, { mode, source, target, upkeep }) {
  const ends = { source, target };
  const sidesThat = (test) => Object.keys(ends).filter((side) => test(ends[side], side));
  const proxied = sidesThat((end) => end.hasProxy);
  const restartable = sidesThat((end) => end.server && (isDatabase(end) || end.kind === 'hdfs'));
  const onDisk = sidesThat(
    (end, side) => ['local', 'sqlite', 'ftp'].includes(end.kind) && (side === 'target' || mode === 'spool'),
  );
  const disks = [...onDisk, ...(mode !== 'plain' || target.refusesRows ? ['state'] : [])];
  const hasOpenCommits = target.hasProxy && !/tls|ssh|sftp$/.test(target.server);
  const kind = dice.weighted({
    kill: 8,
    terminate: 2,
    pause: 2,
    takeover: (mode !== 'plain' || upkeep?.replaces) && 6,
    twin: (mode === 'spool' || mode === 'incremental' || upkeep?.replaces) && 5,
    drop: proxied.length > 0 && 6,
    stall: proxied.length > 0 && 3,
    outage: proxied.length > 0 && 3,
    'lost commit': hasOpenCommits && 5,
    restart: restartable.length > 0 && 1,
    crash: restartable.some((side) => isDatabase(ends[side])) && 2,
    'full disk': disks.length > 0 && 6,
  });
  const sides = {
    drop: proxied,
    stall: proxied,
    outage: proxied,
    'lost commit': ['target'],
    restart: restartable,
    crash: restartable.filter((side) => isDatabase(ends[side])),
    'full disk': disks,
  }[kind];
  return {
    kind,
    side: sides && dice.pick(...sides),
    when: MOMENTS[kind] ?? dice.weighted({ start: 1, midway: 8, end: 1 }),
    share: dice.int(5, 60) / 100,
    delayMs: dice.int(0, 120),
    lastsMs: dice.pick(300, 1500, 6000),
    bytes: dice.int(0, 20_000),
    isHarsh: dice.chance(0.4),
  };
}

export const isDatabase = (end) => end.isSql || ['mongodb', 'kafka'].includes(end.kind);

export const faultsOf = (plan) => plan.deliveries.flat();

export const serversOf = ({ source, target }) => [source.server, target.server].filter(Boolean);

/** The servers that the round takes down, and so cannot share. */
export const serversStoppedBy = (plan) =>
  faultsOf(plan)
    .filter(({ kind }) => kind === 'restart' || kind === 'crash')
    .map(({ side }) => plan[side].server);
