import type { Reader } from '../../sdk/plugin/contract.js';
import type { Steps } from '../steps/steps.js';

/** The last step that reads the source. `verifies` is false once `post` may have changed the target. */
export async function endReading(steps: Steps, verifies = true): Promise<void> {
  const { config, trace } = steps.environment;
  const { setting, onlyVerifies } = config;
  trace.noSnapshot ??= whyNoSnapshot(steps);
  const method = setting.verify ?? (onlyVerifies ? 'checksum' : undefined);
  if (method && verifies) await (await import('../../verify/verify.js')).verify(steps, method);
  await steps.run('post', 'reader', () => (steps.plugins.reader as Reader).release?.());
}

function whyNoSnapshot({ plugins, environment }: Steps): string | undefined {
  const { snapshot } = plugins.reader as Reader;
  if (!snapshot) return undefined;
  if (environment.remote) return 'the run was distributed';
  return environment.run.current?.isResumed ? 'the run was resumed' : snapshot.whyNone();
}
