import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Round } from './round.js';
import { setStage } from './stage.js';
import { UpkeepRound } from './upkeep-round.js';

const PUBLISHED = /(?<=Published \d+ row\(s\) )(by a swap|in one transaction)/g;

/** Only this is kept of a process, since its listeners hold on to all the rows of its round. */
const outcomeOf = ({ errorCode, endedBy, output }) => ({
  end: endedBy ?? errorCode ?? 'success',
  published: output.match(PUBLISHED) ?? [],
});

/** Plays a plan. Gives what became of its `faults` and processes, and for a failure the `error` and `folder`. */
export async function playRound(plan, servers) {
  const folder = mkdtempSync(join(tmpdir(), `datax-soak-${plan.seed}-${plan.number}-`));
  chmodSync(folder, 0o755);
  const result = { plan, faults: [], attempts: [], folder };
  const closers = [];
  const noteError = (error) => void (result.error ??= error);
  try {
    const stage = await setStage(plan, servers, folder, (close) => closers.unshift(close));
    const round = plan.upkeep ? new UpkeepRound(stage, result) : new Round(stage, result);
    round.save('plan.json', plan);
    await round.play();
  } catch (error) {
    noteError(error);
  }
  for (const close of closers) await Promise.resolve().then(close).catch(noteError);
  if (!result.error) rmSync(folder, { recursive: true, force: true });
  return { ...result, attempts: result.attempts.map(outcomeOf) };
}
