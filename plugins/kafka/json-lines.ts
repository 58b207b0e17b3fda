import type { Format, PluginContext } from 'datax-ts/plugin';

/** Messages are read and written as the lines of this format are, so JSON has one set of rules everywhere. */
export function loadJsonLines({ formats }: PluginContext<unknown>): Promise<Format> {
  const [manifest] = formats.manifests.filter(({ name }) => name === 'jsonl');
  return formats.load(manifest);
}
