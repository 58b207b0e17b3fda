import { faultsOf } from './plan.js';
import { systemOf, SYSTEMS } from './systems/index.js';

const STARTERS = Object.assign({}, ...Object.values(SYSTEMS).map(({ servers }) => servers));
const SPARE = ' to restart';

/** The servers that the round takes down. */
export const serversStoppedBy = (plan) =>
  faultsOf(plan)
    .filter(({ kind }) => kind === 'restart' || kind === 'crash')
    .map(({ side }) => plan[side].server);

/** A round that takes a server down gets a spare one, so that it holds up only rounds of its own kind. */
export function instanceOf(plan, end) {
  const isStopped = systemOf(end).restart && serversStoppedBy(plan).includes(end.server);
  return isStopped ? end.server + SPARE : end.server;
}

export const instancesOf = (plan) =>
  [plan.source, plan.target].map((end) => instanceOf(plan, end)).filter(Boolean);

export const sparesOf = (plan) => instancesOf(plan).filter((name) => name.endsWith(SPARE));

/** Starts each of these instances once. One that cannot be installed is left out, after a line of advice. */
export async function startServers(names) {
  const start = async (name) => [name, await STARTERS[name.replace(SPARE, '')]()];
  const started = await Promise.all([...new Set(names)].map(start));
  return Object.fromEntries(started.filter(([, server]) => server));
}
