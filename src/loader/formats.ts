import { join } from 'node:path';
import { DataxError } from '../errors.js';
import type { Format, FormatManifest, Formats } from '../sdk/plugin/format.js';
import { builtInFormats, type InstalledFormat, type PluginSpec, type UsablePlugin } from './catalog.js';

/** The formats of one reader or writer: the one that it names, the built-in ones, and then the other installed ones. */
export function formatsOf(
  { format: named, installedFormats = [] }: Pick<PluginSpec, 'format' | 'installedFormats'>,
  create: (spec: PluginSpec) => Promise<Format>,
): Formats {
  const loaded = new Map<FormatManifest, Promise<Format>>();
  let all: InstalledFormat[] | undefined;
  // Most plugins have no use for formats, so their manifests are read on demand.
  const list = (): InstalledFormat[] =>
    (all ??= [
      ...installedFormats
        .filter(({ manifest }) => manifest.name === named?.name)
        .map(({ manifest }) => ({ manifest, spec: named })),
      ...builtInFormats().map(withDefaults),
      ...installedFormats.filter(({ manifest }) => manifest.name !== named?.name),
    ]);
  async function createFrom(manifest: FormatManifest): Promise<Format> {
    const spec = list().find((format) => format.manifest === manifest)?.spec;
    if (spec) return create(spec);
    const problem = `a file's name implies the format ${manifest.name}, which cannot be used with its defaults`;
    throw new DataxError('CONFIG', `${problem}. Set "fileFormat": "${manifest.name}" and "formatOptions"`);
  }
  return {
    get manifests() {
      return list().map(({ manifest }) => manifest);
    },
    load(manifest) {
      const format = loaded.get(manifest) ?? createFrom(manifest);
      loaded.set(manifest, format);
      return format;
    },
  };
}

function withDefaults({ name, folder, manifest }: UsablePlugin): InstalledFormat {
  const entry = join(folder, 'index.js');
  const identityOptions = { values: {}, variables: [] };
  return { manifest, spec: { kind: 'format', name, entry, isBuiltIn: true, options: {}, identityOptions } };
}
