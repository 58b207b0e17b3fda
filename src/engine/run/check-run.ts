import { ReaderState } from '../../progress/reader-state.js';
import type { JobCheckpoints } from '../../progress/set-up.js';
import { readRun } from '../../progress/stored-run.js';
import { DataxError } from '../../errors.js';
import type { FileChannel } from '../../file-channel/job/file-channel.js';
import type { Feed } from '../../sdk/plugin/feed.js';
import type { Steps } from '../steps/steps.js';

/** Fails where a run could not keep its progress, or go on from its mark. Nothing is changed. */
export async function checkRun(steps: Steps, checkpoints: JobCheckpoints): Promise<void> {
  const { identity, plan } = checkpoints;
  const { record } = await steps.run('check', 'writer', async () => {
    await checkpoints.ledger().probe?.();
    return readRun(checkpoints);
  });
  if (steps.reader.remember && !steps.environment.config.resetsMark)
    new ReaderState(identity).assertCurrent(record?.value.serial ?? 0, plan.restart);
}

/** The writer must take the rows of at least one waiting file. If it takes none, the job is at fault, not the files. */
export async function checkFeed(steps: Steps, sources: (Feed | FileChannel)[]): Promise<void> {
  let misfit: DataxError | undefined;
  const tried = new Set<string>();
  for (const source of sources) {
    for await (const schema of source.schemas()) {
      if (tried.size === tried.add(JSON.stringify(schema)).size) continue;
      try {
        return await steps.checkWriter([schema]);
      } catch (error) {
        if (!(error instanceof DataxError && error.misfit)) throw error;
        misfit ??= error;
      }
    }
  }
  if (misfit) throw misfit;
  await steps.checkWriter([]);
}
