import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { bundleWorkflowCode, type Logger } from '@temporalio/worker';
import { hashOf } from '../../hash.js';
import { homePath } from '../../home.js';
import { seal, unseal } from '../../storage/sealed.js';
import { stateFolder } from '../../storage/state-folder.js';

/** The workflow as Temporal's sandbox takes it. Bundling takes seconds, so the result is kept for the next start. */
export async function workflowBundle(logger: Logger): Promise<{ code: string }> {
  const workflowsPath = homePath('dist/workflow.js');
  const { version } = createRequire(import.meta.url)('@temporalio/worker/package.json') as {
    version: string;
  };
  const name = `${version}-${hashOf(readFileSync(workflowsPath, 'utf8'))}`;
  const pathOf = (): string => join(stateFolder(), 'workflow', name);
  try {
    const [kept] = unseal<{ code: string }>(readFileSync(pathOf(), 'utf8'), name);
    if (kept) return { code: kept.code };
  } catch {
    // None is kept, or it cannot be read.
  }
  const { code } = await bundleWorkflowCode({ workflowsPath, logger });
  try {
    mkdirSync(dirname(pathOf()), { recursive: true, mode: 0o700 });
    writeFileSync(pathOf(), seal({ code }), { mode: 0o600 });
  } catch {
    // A worker needs no state folder.
  }
  return { code };
}
