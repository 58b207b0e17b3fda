import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { DataxError, messageOf } from '../errors.js';
import { stateFolder } from '../storage/state-folder.js';
import type { PluginSpec } from './catalog.js';

/** A plugin's default export. Another's plugin may be TypeScript, and need not have datax-ts installed. */
export async function loadFactory({ entry, isBuiltIn }: PluginSpec): Promise<unknown> {
  if (isBuiltIn) return ((await import(pathToFileURL(entry).href)) as { default?: unknown }).default;
  const [{ createJiti }, api] = await Promise.all([import('jiti'), import('./index.js')]);
  const jiti = createJiti(entry, {
    // The very module that the engine has, so that both know the same classes.
    virtualModules: { 'datax-ts/plugin': api },
    // Not the default, a temporary folder that other users may write to.
    fsCache: join(stateFolder(), 'compiled'),
  });
  try {
    return await jiti.import(entry, { default: true });
  } catch (error) {
    throw new DataxError('PLUGIN', `cannot load ${entry}: ${messageOf(error).split('\nRequire stack')[0]}`);
  }
}
