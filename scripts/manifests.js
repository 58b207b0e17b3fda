import { readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

const ROOT = join(import.meta.dirname, '..');

/**
 * The built-in plugins, each with its `own` plugin.json, its whole `manifest` and the folder in dist where it is `built`.
 * One may name others under `extends` to take their options.
 * Its own entry for such an option overrides it keyword by keyword, and `null` leaves it out.
 * One with `takesFormatKeys` also has the `readerKeys` or `writerKeys` of every built-in format, as DataX's jobs need.
 */
export function builtInPlugins() {
  const plugins = readdirSync(join(ROOT, 'plugins'), { recursive: true })
    .filter((path) => basename(path) === 'plugin.json')
    .sort()
    .map((path) => `plugins/${dirname(path)}`)
    .map((folder) => ({ folder, own: JSON.parse(readFileSync(join(ROOT, folder, 'plugin.json'), 'utf8')) }));

  for (const { own } of plugins.filter(({ own }) => own.takesFormatKeys))
    Object.assign(own.options.properties, ...plugins.map((format) => format.own[`${own.type}Keys`]));

  function optionsOf({ extends: names = [], options = {} }) {
    const bases = names.map((name) => optionsOf(plugins.find(({ own }) => own.name === name).own));
    const inherited = Object.assign({}, ...bases.map(({ properties }) => properties));
    const own = options.properties ?? {};
    const keys = Object.keys({ ...own, ...inherited }).filter((key) => own[key] !== null);
    const withoutNulls = (option) =>
      Object.fromEntries(Object.entries(option).filter(([, value]) => value !== null));
    const required = [...bases, options]
      .flatMap((schema) => schema.required ?? [])
      .filter((key) => keys.includes(key));
    return {
      type: 'object',
      ...options,
      ...(required.length > 0 && { required: [...new Set(required)] }),
      properties: Object.fromEntries(
        keys.map((key) => [key, withoutNulls({ ...inherited[key], ...own[key] })]),
      ),
    };
  }

  return plugins.map(({ folder, own }) => ({
    folder,
    built: `plugins/${own.type}/${own.name}`,
    own,
    manifest: { ...own, extends: undefined, options: optionsOf(own) },
  }));
}
