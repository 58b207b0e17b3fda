import { allPlugins, lookForPlugin, type PluginKind, type PluginSearch } from '../loader/catalog.js';
import type { OptionSchema } from '../loader/option-schema.js';
import { closest } from '../spelling.js';
import type { Findings } from './findings.js';
import { isEmpty, isCommentKey, misplacedKeys } from './stray-keys.js';
import { filterKeys, lookUp, merge, type Tree } from './tree.js';

/** Fills a plugin's parameter from the key `plugin`: first from its own entry, then from the entry `*`. */
export function withDefaults(
  given: Tree | undefined,
  defaults: Tree | undefined,
  kind: PluginKind,
  name: string,
  schema: OptionSchema,
  search: PluginSearch,
  { errors }: Findings,
): Tree {
  const refuseTypos = (
    node: Tree | undefined,
    path: string,
    meant: string,
    isTypo: (key: string) => boolean,
  ): void => {
    for (const [key, child] of node instanceof Map ? node : [])
      if (key !== meant && !isCommentKey(key) && !isEmpty(child) && closest(key, [meant]) && isTypo(key))
        errors.push(
          `${path}.${key} is not a known key, so its defaults would not apply. Did you mean "${meant}"? Correct it or remove it`,
        );
  };
  const ofKind = lookUp(defaults, kind);
  refuseTypos(defaults, 'plugin', kind, () => true);
  refuseTypos(
    ofKind,
    `plugin.${kind}`,
    name,
    (key) => !isEmpty(lookUp(ofKind, key, 'parameter')) && !lookForPlugin(kind, key, search),
  );
  const [own, forAll] = [name, '*'].map((key) => {
    const entry = lookUp(ofKind, key);
    const path = `plugin.${kind}.${key}`;
    refuseTypos(entry, path, 'parameter', () => true);
    const parameter = lookUp(entry, 'parameter');
    errors.push(...misplacedKeys(entry, path, merge(given, parameter), `${path}.parameter`, schema));
    return parameter;
  });

  const known = Object.keys(schema.properties ?? {});
  const isOptionOfAny = (key: string): boolean =>
    [...allPlugins(search)].some(({ manifest }) => Object.hasOwn(manifest?.options.properties ?? {}, key));
  // A misspelt option is kept, to be checked like one of the job's own.
  const applies = (key: string): boolean =>
    known.includes(key) || (closest(key, known) !== undefined && !isOptionOfAny(key));
  return merge(given, merge(own, forAll instanceof Map ? filterKeys(forAll, applies) : undefined));
}
