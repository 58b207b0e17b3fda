import { ReaderState } from '../checkpoint/reader-state.js';
import type { JobCheckpoints } from '../checkpoint/set-up.js';
import { readRun } from '../checkpoint/stored-run.js';
import type { Steps } from '../steps/steps.js';

/** Fails where a run could not keep its progress, or go on from its mark. Nothing is changed. */
export async function checkRun(steps: Steps, checkpoints: JobCheckpoints): Promise<void> {
  const { identity, plan } = checkpoints;
  const { record } = await steps.run('check', 'writer', async () => {
    await checkpoints.ledger().probe?.();
    return readRun(checkpoints.ledger(), identity.slot);
  });
  if (steps.reader.remember && !steps.environment.config.resetsMark)
    new ReaderState(identity).assertCurrent(record?.value.serial ?? 0, plan.restart);
}
