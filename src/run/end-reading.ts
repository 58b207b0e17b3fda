import type { Reader } from '../plugin/contract.js';
import type { Steps } from '../steps/steps.js';

/** The last step that reads the source. `verifies` is false once `post` may have changed the target. */
export async function endReading(steps: Steps, verifies = true): Promise<void> {
  const { setting, onlyVerifies } = steps.environment.config;
  const method = setting.verify ?? (onlyVerifies ? 'checksum' : undefined);
  if (method && verifies) await (await import('../verify/verify.js')).verify(steps, method);
  await steps.run('post', 'reader', () => (steps.plugins.reader as Reader).release?.());
}
