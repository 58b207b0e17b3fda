import { Unavailable } from './stage.js';

const trialsOf = ({ ours, baseline }) => [baseline, ours];

/** Maps each trial of these lines to its results. One that fails or is unavailable has no entry. */
export async function runTrials(stage, lines, runs) {
  const results = new Map();
  for (const group of sharingTrials(lines)) {
    console.error([...new Set(group.map(({ name }) => name))].join(', '));
    const wanted = new Map();
    for (const line of group) {
      for (const trial of trialsOf(line)) {
        wanted.set(trial, Math.max(wanted.get(trial) ?? 0, line.runs ?? runs));
        results.set(trial, []);
      }
    }
    const trials = [...wanted.keys()];
    for (let round = 0; round < Math.max(...wanted.values()); round++) {
      // The order is reversed in every other round, so that drift favours no trial.
      for (const trial of round % 2 ? trials.toReversed() : trials) {
        if (round >= wanted.get(trial) || !results.has(trial)) continue;
        try {
          results.get(trial).push(await trial(stage));
        } catch (error) {
          results.delete(trial);
          if (!(error instanceof Unavailable)) reportFailure(group, trial, error);
        }
      }
    }
  }
  return results;
}

/** Lines that share a trial are run in the same rounds. */
function sharingTrials(lines) {
  const groups = [];
  for (const line of lines) {
    const [first, ...others] = groups.filter((group) =>
      group.flatMap(trialsOf).some((trial) => trialsOf(line).includes(trial)),
    );
    if (first) first.push(...others.flatMap((group) => group.splice(0)), line);
    else groups.push([line]);
  }
  return groups.filter(({ length }) => length > 0);
}

// A full run is long, so a failure costs only its own lines.
function reportFailure(lines, trial, error) {
  console.error(`${lines.find((line) => trialsOf(line).includes(trial)).name} failed:`, error);
  process.exitCode = 1;
}
