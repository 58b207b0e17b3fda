import { dirname } from 'node:path';
import type { Command } from 'commander';
import { DataxError } from '../../errors.js';
import { allPlugins, type Found, type PluginSearch } from '../../loader/catalog.js';
import { didYouMean } from '../../spelling.js';
import { addPluginFlags, pluginFoldersOf, usage, type PluginFlags } from '../flags.js';

export function define(command: Command): void {
  addPluginFlags(command)
    .description("list the plugins, or one plugin's options")
    .argument('[NAME]')
    .option('--job <file>', 'also search where this job would')
    .option('--types', "print the TypeScript type of the plugin's options");
}

export async function execute(
  flags: PluginFlags & { job?: string; types?: boolean },
  words: string[],
): Promise<void> {
  if (flags.types && words.length === 0) throw usage('--types needs the name of a plugin', 'plugins');
  const search = { folders: pluginFoldersOf(flags), jobFolder: flags.job && dirname(flags.job) };
  process.stdout.write(
    words.length === 0 ? listPlugins(search) : await describePlugin(words[0], search, flags.types),
  );
}

function listPlugins(search: PluginSearch): string {
  const seen = new Set<string>();
  const rows = [...new Map([...allPlugins(search)].map((found) => [found.folder, found])).values()].map(
    ({ name, folder, isBuiltIn, manifest, error }) => {
      const isHidden = seen.size === seen.add(`${manifest?.type} ${name}`).size;
      const place = `${isBuiltIn ? '' : ` (${folder})`}${isHidden ? ' (hidden by one above)' : ''}`;
      return [name, manifest?.type ?? 'broken', error?.message ?? `${manifest?.description ?? ''}${place}`];
    },
  );
  const widths = [0, 1].map((column) => Math.max(...rows.map((row) => row[column].length)));
  return rows
    .map(([name, kind, rest]) => `${name.padEnd(widths[0])}  ${kind.padEnd(widths[1])}  ${rest}\n`)
    .join('');
}

async function describePlugin(name: string, search: PluginSearch, asTypes = false): Promise<string> {
  const { referenceOf, typesOf } = await import('../../loader/reference.js');
  const [found] = allPlugins(search, name) as Iterable<Found | undefined>;
  if (found?.manifest) return (asTypes ? typesOf : referenceOf)(found.manifest);
  if (found?.error) throw found.error;
  const hint = didYouMean(
    name,
    [...allPlugins(search)].map((plugin) => plugin.name),
  );
  throw new DataxError(
    'PLUGIN',
    `there is no plugin named ${JSON.stringify(name)}.${hint} See datax plugins`,
  );
}
