import type { Json } from '../json.js';
import { findPlugin, type PluginKind } from '../loader/catalog.js';
import type { OptionSchema } from '../loader/option-schema.js';

/** A job skeleton for `-r` and `-w`. Only JSON is printed, so that it can be redirected into a file. */
export function jobTemplate(reader: string, writer: string, pluginFolders: string[]): string {
  const side = (kind: PluginKind, name: string): Json => ({
    name,
    parameter: skeleton(findPlugin(kind, name, { folders: pluginFolders }).manifest.options),
  });
  const content = [{ reader: side('reader', reader), writer: side('writer', writer) }];
  return `${JSON.stringify({ job: { content, setting: { speed: { channel: 1 } } } }, null, 4)}\n`;
}

/** The options that are required or have an example, in sorted order. */
function skeleton(schema: OptionSchema): Json {
  if (schema.examples) return schema.examples[0];
  if (schema.type === 'array') return schema.items?.properties ? [skeleton(schema.items)] : [];
  if (schema.type !== 'object') return schema.default ?? '';
  const shown = Object.entries(schema.properties ?? {})
    .filter(([key, option]) => option.examples ?? schema.required?.includes(key))
    .sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(shown.map(([key, option]) => [key, skeleton(option)]));
}
