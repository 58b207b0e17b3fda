// What a round does to keep a table up to date, besides loading it.

import { NARROWED } from './rows.js';
import { systemOf } from './systems/index.js';

const KINDS = { none: 16, replace: 4, evolve: 2, deletes: 2, 'self-referring': 1, created: 1 };
const STAGING_STEPS = [
  'TABLE \\S*datax_stage',
  ...Array(3).fill('SAVEPOINT datax_publish|RENAME T|EXCHANGE T'),
  'DROP TABLE IF EXISTS',
];
/** The statements at which a fault may strike, since their moments are too short to be hit by chance. */
const STEPS = {
  replace: STAGING_STEPS,
  evolve: ['ALTER TABLE'],
  deletes: ['(DELETE FROM|UPDATE) \\S*\\bt\\b'],
  'self-referring': STAGING_STEPS,
  created: ['CREATE TABLE \\S*\\bt\\b', 'INDEX \\S*by_step', 'INDEX \\S*by_step'],
};

export function drawKind(dice) {
  const kind = dice.weighted(KINDS);
  return kind === 'none' ? undefined : kind;
}

export const needsSourceTable = (kind) => kind === 'evolve' || kind === 'created';

export function planUpkeep(dice, kind, { mode, target }) {
  const replaces = kind === 'replace' || (kind === 'evolve' && mode !== 'incremental' && dice.chance(0.3));
  const { isEmbedded, hasConstraints } = systemOf(target);
  const isLarge = kind === 'replace' && !isEmbedded && dice.chance(0.45);
  // Each of these keeps tables from being swapped.
  const obstacles = { view: 1, ...(hasConstraints && { where: 3, child: 2, 'self-referring': 1 }) };
  const obstacle = kind === 'replace' && dice.weighted({ none: isLarge ? 12 : 3, ...obstacles });
  return {
    kind,
    replaces,
    isLarge,
    mayBeShaped: !isLarge && (kind === 'replace' || kind === 'deletes') && dice.chance(0.4),
    hasWhere: obstacle === 'where' || (obstacle === 'child' && dice.chance(0.3)),
    hasView: obstacle === 'view',
    hasChild: obstacle === 'child',
    refersToItself: kind === 'self-referring' || obstacle === 'self-referring',
    hasProcess: isLarge && dice.chance(0.9),
    isWal: isEmbedded && dice.chance(0.5),
    /** How long the polling client's transactions last. The longest outlasts the wait before a swap. */
    snapshotMs: dice.pick(10, 10, 100, 100, 2500),
    marker: kind === 'deletes' ? dice.pick(undefined, undefined, 'moment_gone', 'big_gone') : undefined,
    gained: [],
    widened: [],
  };
}

/** Which of the `values` the source gains after its first delivery, and which it widens. */
export function planDrift(dice, values, source) {
  const widened = values.filter(
    (name) => !systemOf(source).isEmbedded && name in NARROWED && dice.chance(0.4),
  );
  const rest = values.filter((name) => !widened.includes(name));
  const gains = widened.length === 0 || dice.chance(0.6);
  const first = dice.pick(...rest);
  const gained = rest.filter((name) => gains && (name === first || dice.chance(0.2)));
  return { gained, widened, isStar: dice.chance(0.5) };
}

/** The changes to a plain round's target, under which each rerun ends with the same rows. */
export function fitTarget(dice, upkeep, { mode, target }) {
  const { kind, replaces, hasChild, refersToItself, gained } = upkeep;
  const upsert =
    target.method === 'LOAD DATA' || (systemOf(target).hasReplace && dice.chance(0.2)) ? 'replace' : 'update';
  const refusesRows = target.refusesRows && !refersToItself && kind !== 'created';
  const fitted = {
    isCleared: false,
    refusesRows,
    hasKey: true,
    hasForeignKeys: hasChild || refersToItself,
    upsert,
  };
  if (replaces) return { ...fitted, hasKey: target.hasKey || hasChild || refersToItself };
  if (mode === 'incremental' && dice.chance(0.4))
    return {
      ...fitted,
      hasKey: kind !== 'evolve' || gained.length > 0 || target.hasKey,
      writeMode: 'insert',
      appends: true,
    };
  if (mode !== 'incremental' && needsSourceTable(kind) && dice.chance(0.4))
    return { ...fitted, isCleared: true, writeMode: 'insert' };
  return { ...fitted, writeMode: upsert };
}

/** Moves some faults from among the rows to the upkeep's own steps. Only a proxy sees statements. */
export function aimFault(dice, fault, { upkeep, target }, delivery) {
  const isAimable = fault.when !== 'launch' && fault.side !== 'source';
  if (!isAimable || (upkeep.kind === 'evolve' && delivery === 0) || dice.chance(0.4)) return fault;
  if (!target.hasProxy) return { ...fault, when: upkeep.kind === 'evolve' ? 'start' : 'end' };
  return {
    ...fault,
    when: 'statement',
    statement: dice.pick(...STEPS[upkeep.kind]),
    bytes: dice.int(0, 300),
  };
}

export function describeUpkeep({ upkeep, target }) {
  const { kind, gained, widened, marker } = upkeep;
  const traits = {
    replace: upkeep.replaces && kind !== 'replace',
    large: upkeep.isLarge,
    where: upkeep.hasWhere,
    view: upkeep.hasView,
    child: upkeep.hasChild,
    'self-referring': upkeep.refersToItself && kind === 'replace',
    [`gains ${gained}`]: gained.length > 0,
    [`widens ${widened}`]: widened.length > 0,
    marks: marker,
    appends: target.appends,
  };
  return ['upkeep', kind, ...Object.keys(traits).filter((name) => traits[name])].join(' ');
}
