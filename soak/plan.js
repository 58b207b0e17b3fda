import { diceFor } from '../test/support/dice.js';
import { edgeShapes } from '../test/support/capacities.js';
import { drawShape, inOnePage, PLAIN_ALPHABETS } from '../test/support/shapes.js';
import { aimFault, drawKind, fitTarget, needsSourceTable, planDrift, planUpkeep } from './plan-upkeep.js';
import { KEY_COLUMN, PARENT, shapedColumns, VALUE_COLUMNS } from './rows.js';
import { FORMATS } from './stores/formats.js';
import { systemOf, SYSTEMS } from './systems/index.js';

// A second process takes over from one that is at work, or races one that has just begun.
const MOMENTS = { takeover: 'midway', twin: 'launch' };
const SIDED_FAULTS = { drop: 6, stall: 3, outage: 3, 'lost commit': 5, restart: 1, crash: 2, 'full disk': 6 };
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
// This leaves room for a round's other columns.
const WIDEST = 1990;
const [LEAST_ROWS, MOST_ROWS] = [48, 20_000];
// The first of two deliveries still has enough rows for a swap of tables.
const LARGE_ROWS = 15_000;

/** All that is random in a round, but for its values. It depends on nothing but the seed and the number. */
export function planRound(seed, number) {
  const dice = diceFor(seed, number);
  const upkeepKind = drawKind(dice);
  const mode = dice.weighted({
    plain: 3,
    resume: 5,
    incremental: upkeepKind !== 'replace' && (upkeepKind ? 6 : 2),
    spool: !upkeepKind && 3,
  });
  const channel = mode !== 'plain' && dice.chance(0.5) ? 'file' : 'memory';
  const { source, target } = planEnds(dice, { mode, channel, upkeepKind });
  const limits = limitsOf({ source, target });
  const { isConstant = false } = systemOf(source);
  const hasLongBatches = target.needsLongBatches;
  const channels = dice.int(1, 3);
  const upkeep = upkeepKind && planUpkeep(dice, upkeepKind, { mode, target });
  const mayBeShaped = upkeep?.mayBeShaped ?? !isConstant;
  const shape = mayBeShaped && dice.chance(0.6) ? planShape(dice, limits) : undefined;
  // Long values would crowd a shape's columns out of a page, and keep its rows from being short.
  const share = shape && (shape.width > 20 || dice.chance(0.5)) ? 0 : upkeep?.isLarge ? 0.3 : 0.85;
  const values = VALUE_COLUMNS.filter((name) => !limits.unfit.includes(name) && dice.chance(share));
  if (upkeepKind === 'evolve') Object.assign(upkeep, planDrift(dice, values, source));
  const parents = upkeep?.refersToItself ? [PARENT] : [];
  // A writer keeps few files open.
  const keyCount = source.isPartitioned || target.isPartitioned ? dice.pick(1, 4, 14) : 0;
  const keys = keyCount > 0 ? [KEY_COLUMN] : [];
  const pluginOf = (end) => end.plugin ?? systemOf(end).plugin ?? end.kind;
  const plan = {
    seed,
    number,
    reader: `${pluginOf(source)}reader`,
    writer: `${pluginOf(target)}writer`,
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
    isPlain: limits.isPlain,
    unfitTimes: limits.unfitTimes,
    source,
    target,
    segmentBytes: dice.pick(1 << 16, 1 << 20),
    capacityBytes: dice.pick(1 << 16, 1 << 24),
    taskAttempts: mode === 'plain' ? dice.pick(1, 3) : 1,
  };
  if (upkeep) return withUpkeep(dice, plan);
  // Such a job keeps checkpoints by default, and gets --resume only once a rerun has stopped.
  plan.isUnasked = mode === 'resume' && channel === 'memory' && systemOf(target).isSql && !target.isCleared;
  // A spool and an increment get their rows in two deliveries, each with its own faults.
  const deliveries = mode === 'spool' || mode === 'incremental' ? dice.int(1, 2) : 1;
  plan.deliveries = Array.from({ length: deliveries }, () =>
    Array.from({ length: dice.int(1, 3 - deliveries + 1) }, () => planFault(dice, plan)),
  );
  return plan;
}

function takes(role, { mode, channel, upkeepKind }) {
  if (!role?.modes.includes(mode) || role.channels?.includes(channel) === false) return false;
  return !upkeepKind || (role.upkeeps?.includes(upkeepKind) && role.upkeepModes?.includes(mode) !== false);
}

function planEnds(dice, round) {
  const kindOn = (side) =>
    dice.weighted(
      Object.fromEntries(
        Object.entries(SYSTEMS).map(([kind, { [side]: role }]) => [kind, takes(role, round) && role.weight]),
      ),
    );
  const kinds = { source: kindOn('source'), target: kindOn('target') };
  function planEnd(side, otherSide, known) {
    const [system, other] = [side, otherSide].map((one) => SYSTEMS[kinds[one]]);
    const [server] = Object.keys(system.servers ?? {});
    const drawn = system[side].draw?.(dice, { ...round, ...known, side, system, other });
    return { kind: kinds[side], server, hasProxy: server !== undefined, ...drawn };
  }
  const target = planEnd('target', 'source', { isConstant: SYSTEMS[kinds.source].isConstant });
  return { source: planEnd('source', 'target', { hasLongBatches: target.needsLongBatches }), target };
}

/** What both ends can hold. */
function limitsOf(ends) {
  const holders = Object.entries(ends).flatMap(([side, end]) => [
    systemOf(end),
    systemOf(end)[side],
    end,
    FORMATS[end.format],
  ]);
  const all = (name) => holders.flatMap((holder) => holder?.[name] ?? []);
  return {
    unfit: all('unfit'),
    unfitTimes: all('unfitTimes'),
    isPlain: all('isPlain').length > 0,
    mostColumns: Math.min(...all('mostColumns')),
    mostRows: Math.min(MOST_ROWS, ...all('mostRows')),
    mostCellBytes: Math.min(...all('mostCellBytes')),
  };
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
function planShape(dice, { isPlain, mostColumns, mostRows, mostCellBytes }) {
  const alphabets = isPlain ? PLAIN_ALPHABETS : undefined;
  const shape = dice.chance(0.3) ? dice.pick(...EDGES) : drawShape(dice.next, { ...LIMITS, alphabets });
  const rowCount = Math.max(LEAST_ROWS, Math.min(shape.rowCount, mostRows));
  const width = Math.min(shape.width, WIDEST, mostColumns);
  const constants = Math.min(shape.constants ?? 0, width - 1);
  const within = (bytes, columns) =>
    Math.min(bytes, mostCellBytes, Math.ceil(LIMITS.mostBytes / rowCount / columns));
  const sizes = {
    cellBytes: within(shape.cellBytes, width),
    constantBytes: within(shape.constantBytes ?? 0, constants),
    ...(shape.sizes && { sizes: shape.sizes.map((bytes) => Math.min(bytes, mostCellBytes)) }),
  };
  const paced = { ...shape, ...sizes, width, rowCount, constants, isTyped: false };
  return Number.isFinite(mostColumns) ? inOnePage(paced, mostColumns) : paced;
}

function planFault(dice, { mode, source, target, upkeep }) {
  const ends = { source, target };
  const sidesThat = (test) => Object.keys(ends).filter((side) => test(systemOf(ends[side]), side));
  const proxied = sidesThat((_, side) => ends[side].hasProxy);
  const onDisk = sidesThat(({ isOnDisk }, side) => isOnDisk && (side === 'target' || mode === 'spool'));
  const sides = {
    drop: proxied,
    stall: sidesThat(({ waitsForEver }, side) => proxied.includes(side) && !waitsForEver),
    outage: proxied,
    'lost commit': target.hasProxy && systemOf(target).commit ? ['target'] : [],
    restart: sidesThat(({ restart }) => restart),
    crash: sidesThat(({ canCrash }) => canCrash),
    'full disk': [...onDisk, ...(mode !== 'plain' || target.refusesRows ? ['state'] : [])],
  };
  const kind = dice.weighted({
    kill: 8,
    terminate: 2,
    pause: 2,
    takeover: (mode !== 'plain' || upkeep?.replaces) && 6,
    twin: (mode === 'spool' || mode === 'incremental' || upkeep?.replaces) && 5,
    ...Object.fromEntries(
      Object.entries(SIDED_FAULTS).map(([name, weight]) => [name, sides[name].length > 0 && weight]),
    ),
  });
  return {
    kind,
    side: sides[kind] && dice.pick(...sides[kind]),
    when: MOMENTS[kind] ?? dice.weighted({ start: 1, midway: 8, end: 1 }),
    share: dice.int(5, 60) / 100,
    delayMs: dice.int(0, 120),
    lastsMs: dice.pick(300, 1500, 6000),
    bytes: dice.int(0, 20_000),
    isHarsh: dice.chance(0.4),
  };
}

export const faultsOf = (plan) => plan.deliveries.flat();
