import type { Content } from '../../config/job-config.js';
import type { InferenceNeeds } from '../../sdk/plugin/inference.js';
import type { Plugins } from '../task/plugins.js';
import { askForHelp } from '../threads/helpers.js';
import { channelsOf, type JobEnvironment } from './environment.js';

/** What a reader gets for its `inferTypes`, apart from the leave to guess. */
export function inferenceNeeds(
  { reader, writer }: Content,
  plugins: Plugins,
  { config, threads }: JobEnvironment,
): InferenceNeeds {
  return {
    channels: channelsOf(config),
    wantedTypes: async () => (plugins.transformers ? undefined : plugins.writer.wantedTypes?.()),
    helpers(count) {
      if (!threads || plugins.reader.staysOnThread) return [];
      return threads
        .prepare(count, [reader, writer])
        .map(
          (worker) => (work) => askForHelp(worker, { type: 'assist', reader, column: config.column, work }),
        );
    },
  };
}
