import type { Manifest } from '../loader/catalog.js';
import type { OptionSchema } from '../loader/option-schema.js';
import { filterKeys, merge, type Branch } from './tree.js';

/** The option that names a format, or that may hold a storage's URL. */
export function keyFor(kind: 'format' | 'storage', { properties = {} }: OptionSchema): string | undefined {
  return Object.keys(properties).find((key) => properties[key].plugin === kind);
}

/** Moves a storage's keys into `storageOptions`. They may stand beside the plugin's own, as `hadoopConfig` does in hdfsreader. */
export function withStorageOptions(parameter: Branch, schema: OptionSchema, storage?: Manifest): Branch {
  const theirs = storage?.options.properties;
  if (!theirs) return parameter;
  const isTheirs = (name: string): boolean => Object.hasOwn(theirs, name) && !schema.properties?.[name];
  const gathered = merge(parameter.get('storageOptions'), filterKeys(parameter, isTheirs));
  return filterKeys(parameter, (name) => !isTheirs(name)).set('storageOptions', gathered);
}
