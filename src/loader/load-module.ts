import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { DataxError, messageOf } from '../errors.js';
import { homePath } from '../home.js';
import { stateFolder } from '../storage/state-folder.js';
import type { PluginSpec } from './catalog.js';

const KITS = ['plugin', 'sql', 'files', 'http'];

function importFile(path: string): Promise<{ default?: unknown }> {
  return import(pathToFileURL(path).href) as Promise<{ default?: unknown }>;
}

/** A plugin's default export. A plugin that is not built in may be TypeScript, and need not have datax-ts installed. */
export async function loadFactory({ entry, isBuiltIn }: PluginSpec): Promise<unknown> {
  if (isBuiltIn) return (await importFile(entry)).default;
  const [{ createJiti }, ...kits] = await Promise.all([
    import('jiti'),
    ...KITS.map(async (kit) => [`datax-ts/${kit}`, await importFile(homePath(`dist/${kit}.js`))] as const),
  ]);
  const jiti = createJiti(entry, {
    // The plugin gets the engine's own modules, so that both know the same classes.
    virtualModules: Object.fromEntries(kits),
    // jiti's default is a temporary folder, which other users may write to.
    fsCache: join(stateFolder(), 'compiled'),
  });
  try {
    return await jiti.import(entry, { default: true });
  } catch (error) {
    throw new DataxError('PLUGIN', `cannot load ${entry}: ${messageOf(error).split('\nRequire stack')[0]}`);
  }
}
