import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { bundleWorkflowCode, type Logger } from '@temporalio/worker';
import { homePath } from '../../home.js';
import { stateFolder } from '../../storage/state-folder.js';

const digestOf = (text: string): string => createHash('sha256').update(text).digest('hex');

/** The workflow as Temporal's sandbox takes it. Bundling takes seconds, so the result is kept for the next start. */
export async function workflowBundle(logger: Logger): Promise<{ code: string }> {
  const workflowsPath = homePath('dist/workflow.js');
  const { version } = createRequire(import.meta.url)('@temporalio/worker/package.json') as {
    version: string;
  };
  const name = `${version}-${digestOf(readFileSync(workflowsPath, 'utf8')).slice(0, 16)}.js`;
  const pathOf = (): string => join(stateFolder(), 'workflow', name);
  try {
    const [, digest, code] = /^(\w+)\n(.*)$/s.exec(readFileSync(pathOf(), 'utf8')) ?? [];
    if (digest === digestOf(code)) return { code };
  } catch {
    // None is kept, or it is damaged.
  }
  const { code } = await bundleWorkflowCode({ workflowsPath, logger });
  try {
    const [path, staged] = [pathOf(), `${pathOf()}.${process.pid}`];
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(staged, `${digestOf(code)}\n${code}`, { mode: 0o600 });
    renameSync(staged, path);
  } catch {
    // A worker needs no state folder.
  }
  return { code };
}
