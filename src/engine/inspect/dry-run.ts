import { sourceCheckpoints } from '../../progress/checkpoint.js';
import { ReaderState } from '../../progress/reader-state.js';
import { hasProgress } from '../../progress/stored-run.js';
import { warnOfLossyPairs } from '../../verify/lossy-pairs.js';
import { assertMayStart, assertNoneElsewhere, findRun } from '../run/rerun.js';
import { checkSource } from '../run/source-planner.js';
import type { Steps } from '../steps/steps.js';

/** Fails where a checked job could not keep its progress, or would be stopped by what is stored. Nothing is changed. */
export async function finishDryRun(steps: Steps): Promise<void> {
  const { identity, progress, plugins, postponed } = steps;
  const { restart, resetsMark } = steps.environment.config;
  if (progress.source) {
    await steps.run('check', 'reader', () => progress.source?.status?.(() => Promise.resolve([])));
    await checkSource(steps);
    return steps.requireEmptyTargetOfSource(() =>
      steps.run('check', 'writer', () => sourceCheckpoints(progress.ledger())),
    );
  }
  const { isAsked } = progress.plan;
  const stored = await steps.run('check', 'writer', async () => {
    if (isAsked) await progress.ledger().probe?.();
    return findRun(steps);
  });
  const restarts = restart || steps.marker.isOvertaken(progress.place) || stored.record?.value.startsOver;
  if (progress.plan.isDurable && !restarts) assertNoneElsewhere(steps);
  if (!isAsked && !restarts) await assertMayStart(steps, stored);
  const state =
    plugins.reader.remember && !resetsMark ? new ReaderState(identity, progress.place) : undefined;
  state?.catchUp(stored.state?.value);
  state?.assertCurrent(stored.record?.value.serial, restart);
  if (restarts || !hasProgress(stored)) await steps.requireEmptyTarget(state);
  if (postponed) steps.log.warn(`This can be checked only after preSql has run: ${postponed.message}`);
  else await warnOfLossyPairs(steps);
  const advice = (await steps.run('check', 'writer', () => plugins.writer.advise?.())) ?? [];
  for (const text of advice) steps.log.info(text);
  steps.environment.trace.advice.push(...advice);
}
