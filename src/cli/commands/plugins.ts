import { dirname } from 'node:path';
import type { Command } from 'commander';
import { DataxError } from '../../errors.js';
import { allPlugins, type PluginSearch } from '../../loader/catalog.js';
import { didYouMean } from '../../spelling.js';
import { addPluginFlags, pluginFoldersOf, usage, type PluginFlags } from '../flags.js';
import { print } from '../output.js';

type Flags = PluginFlags & { job?: string; types?: boolean };

export function define(command: Command): void {
  addPluginFlags(command)
    .description("list the plugins, or one plugin's options")
    .argument('[NAME]')
    .option('--job <file>', 'also search where this job would')
    .option('--types', "print the TypeScript type of the plugin's options");
}

export async function execute(flags: Flags, [name]: (string | undefined)[]): Promise<void> {
  if (flags.types && name === undefined) throw usage('--types needs the name of a plugin', 'plugins');
  const search = { folders: pluginFoldersOf(flags), jobFolder: flags.job && dirname(flags.job) };
  if (name === undefined) return print(listPlugins(search));
  const { referenceOf, typesOf } = await import('../../loader/reference.js');
  for (const { manifest, error } of allPlugins(search, name)) {
    if (!manifest) throw error as Error;
    return void process.stdout.write(flags.types ? typesOf(manifest) : referenceOf(manifest));
  }
  const names = [...allPlugins(search)].map((plugin) => plugin.name);
  const problem = `there is no plugin named ${JSON.stringify(name)}.${didYouMean(name, names)}`;
  throw new DataxError('PLUGIN', `${problem} See datax plugins`);
}

function listPlugins(search: PluginSearch): string[] {
  const byFolder = new Map([...allPlugins(search)].map((found) => [found.folder, found]));
  const seen = new Set<string>();
  const rows = [...byFolder.values()].map(({ name, folder, isBuiltIn, manifest, error }) => {
    const key = `${manifest?.type} ${name}`;
    const place = `${isBuiltIn ? '' : ` (${folder})`}${seen.has(key) ? ' (hidden by one above)' : ''}`;
    seen.add(key);
    return [name, manifest?.type ?? 'broken', error?.message ?? `${manifest?.description ?? ''}${place}`];
  });
  const widths = [0, 1].map((column) => Math.max(...rows.map((row) => row[column].length)));
  return rows.map(([name, kind, rest]) => `${name.padEnd(widths[0])}  ${kind.padEnd(widths[1])}  ${rest}`);
}
