// The rows of an upkeep round: what the target has beforehand, and what the source has at each delivery.

import { diceFor } from '../test/support/dice.js';
import { makeRows, NARROWED, PARENT } from './rows.js';
import { isRefused } from './stores/table.js';

const FIRST_SHARE = 0.7;
const LOST_SHARE = 0.05;
/** Other rows refer to those with such an id, so the source never loses one. */
const PARENT_EVERY = 10;

/** What each kind of marker holds in a marked row, once its time is set aside. */
export const MARKS = { moment_gone: '2024-02-29 00:00:00', big_gone: '1' };

const isParent = ({ id }) => id % PARENT_EVERY === 0;

/** Most rows refer to a later one. */
function withParents(rows) {
  const last = Number(rows.at(-1).id);
  const parentOf = ({ id }) => (Math.floor(id / PARENT_EVERY) + 1) * PARENT_EVERY;
  return rows.map((row) => ({ ...row, [PARENT]: parentOf(row) <= last ? String(parentOf(row)) : null }));
}

function withValues(row, names, valueOf) {
  return { ...row, ...Object.fromEntries(names.map((name) => [name, valueOf(name)])) };
}

export function sourceVersions(plan) {
  const { kind, replaces, refersToItself, gained, widened } = plan.upkeep;
  const dice = diceFor(plan.seed, plan.number, 'rows');
  const rows = makeRows(dice, plan);
  const link = refersToItself ? withParents : (part) => part;
  if (plan.deliveries.length === 1) return [link(rows)];
  const size = Math.ceil(rows.length * FIRST_SHARE);
  const first = link(rows.slice(0, size)).map((row) =>
    withValues(row, widened, (name) => row[name] && NARROWED[name](row[name])),
  );
  const loses = replaces || kind === 'deletes';
  const kept = first.filter((row) => !loses || isParent(row) || isRefused(row) || !dice.chance(LOST_SHARE));
  return [first.map((row) => withValues(row, gained, () => null)), [...kept, ...link(rows.slice(size))]];
}

/** Some are as in the source, some have other values, and those with a negative id are not in it. */
export function oldRows(plan, firstVersion) {
  const { kind, hasWhere, refersToItself, marker } = plan.upkeep;
  if (kind !== 'replace' && kind !== 'deletes') return [];
  const dice = diceFor(plan.seed, plan.number, 'old rows');
  const others = makeRows(dice, { ...plan, rowCount: firstVersion.length });
  const known = firstVersion
    .map((row, index) => dice.pick(row, others[index]))
    .filter((row) => !plan.target.appends && (isParent(row) || dice.chance(0.6)))
    .map((row) => (marker && dice.chance(0.1) ? { ...row, [marker]: MARKS[marker] } : row));
  const strangers = others
    .slice(0, Math.ceil(others.length * LOST_SHARE) * (hasWhere ? 2 : 1))
    .map((row) => ({ ...row, id: `-${row.id}`, step: hasWhere && row.id % 2 === 0 ? '-1' : row.step }));
  return [...known, ...strangers]
    .filter((row) => !plan.target.refusesRows || hasWhere || !isRefused(row))
    .map((row) => ({
      ...row,
      ...(refersToItself && { [PARENT]: null }),
      ...(marker && { [marker]: row[marker] ?? null }),
    }));
}
