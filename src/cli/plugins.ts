import { DataxError } from '../errors.js';
import { allPlugins, type Found, type PluginSearch } from '../loader/catalog.js';
import { referenceOf, typesOf } from '../loader/reference.js';
import { didYouMean } from '../spelling.js';

/** The text of `datax plugins`. */
export function listPlugins(search: PluginSearch): string {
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

/** The text of `datax plugins NAME`. */
export function describePlugin(name: string, search: PluginSearch, asTypes: boolean): string {
  const [found] = allPlugins(search, name) as Iterable<Found | undefined>;
  if (found?.manifest) return (asTypes ? typesOf : referenceOf)(found.manifest);
  const names = [...allPlugins(search)].map((plugin) => plugin.name);
  throw (
    found?.error ??
    new DataxError(
      'PLUGIN',
      `there is no plugin named ${JSON.stringify(name)}.${didYouMean(name, names)} See datax plugins`,
    )
  );
}
