import { readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { transformSync } from 'esbuild';

const ROOT = join(import.meta.dirname, '..');
// The build needs it before there is a dist.
const { code } = transformSync(readFileSync(join(ROOT, 'src/loader/extend-options.ts'), 'utf8'), {
  loader: 'ts',
});
const { extended } = await import(`data:text/javascript,${encodeURIComponent(code)}`);

/** The options that any plugin may take by naming them under `extends`. */
export function sharedOptions() {
  const folder = join(ROOT, 'schema/options');
  return readdirSync(folder).map((name) => JSON.parse(readFileSync(join(folder, name), 'utf8')));
}

/**
 * The built-in plugins, each with its `own` plugin.json, its whole `manifest` and the folder in dist where it is `built`.
 * One may name others under `extends` to take their options.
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

  const find = (name) =>
    [...sharedOptions(), ...plugins.map(({ own }) => own)].find((one) => one.name === name);
  return plugins.map(({ folder, own }) => ({
    folder,
    built: `plugins/${own.type}/${own.name}`,
    own,
    manifest: { ...own, extends: undefined, ...extended(own, find) },
  }));
}
