// The options of a copy's reader or writer of files.

import { statSync } from 'node:fs';
import { posix } from 'node:path';
import type { JsonObject } from '../../json.js';
import { builtInFormats, installedFormats, type PluginSearch } from '../../loader/catalog.js';
import { endingsOf, withoutId } from '../../sdk/files/file-names.js';
import type { FormatManifest } from '../../sdk/plugin/format.js';
import { usage } from '../flags.js';
import type { End } from './end.js';
import type { Wishes } from './wishes.js';

const TSV = { fileFormat: 'csv', fieldDelimiter: '\t' };

export class FileOptions {
  private readonly formats: FormatManifest[];

  constructor(search: PluginSearch) {
    this.formats = [...installedFormats(search), ...builtInFormats().map(({ manifest }) => manifest)];
  }

  /** The format that a path's ending stands for. */
  formatOf(path: string): string | undefined {
    const { format } = endingsOf(path);
    return format === 'tsv'
      ? format
      : this.formats.find(({ extensions }) => extensions?.includes(format))?.name;
  }

  forReader(paths: string[], format?: string): JsonObject {
    return { path: paths.map((path) => path || '/'), column: 'auto', ...(format && optionsOf(format)) };
  }

  /** `name` is that of the files in a folder. */
  forWriter(target: End, name: string, given: string | undefined, { mode, incremental }: Wishes): JsonObject {
    const [path] = target.paths ?? [];
    const isStdout = target.isLocal && path === '-';
    const inFolder = isFolder(target);
    const implied = inFolder ? undefined : this.formatOf(path);
    const format = given?.toLowerCase() ?? implied ?? (isStdout || inFolder ? 'csv' : refuseName(path));
    const rows = {
      // Only a tab is implied by .tsv, and not the quotes that keep every value whole.
      ...((format !== implied || format === 'tsv') && optionsOf(format)),
      ...((format === 'csv' || format === 'tsv') && { header: true, nullFormat: '', utcInstants: true }),
    };
    if (isStdout) return { path, ...rows };
    if (mode === 'upsert') throw usage('files have no keys, so --mode can be append or replace', 'copy');
    const appends = mode === 'append' || incremental !== undefined;
    if (appends && mode === 'replace')
      throw usage('--mode replace would drop the earlier rows of --incremental', 'copy');
    if (appends && !inFolder) {
      const flag = mode ? '--mode append' : '--incremental';
      throw usage(`${flag} adds a file with each run, so the target must be a folder, such as out/`, 'copy');
    }
    const cut = path.lastIndexOf('/');
    const extension = this.formats.find((one) => one.name === format)?.extensions?.[0] ?? format;
    const place = inFolder
      ? { path: path || '/', fileName: name, suffix: `.${extension}` }
      : {
          path: cut < 0 ? (target.isLocal ? '.' : '/') : path.slice(0, cut) || '/',
          fileName: path.slice(cut + 1),
        };
    const writeMode = appends ? 'append' : mode ? 'truncate' : 'nonConflict';
    return { ...place, ...(!appends && { singleFile: true }), writeMode, ...rows };
  }
}

/** What a table or a file is called after one source file: `orders` for `in/orders.csv.gz`. */
export function stemOf(paths: string[]): string | undefined {
  const name = withoutId(posix.basename(paths[0]));
  if (paths.length > 1 || /^[-.]*$|[*?]/.test(name)) return undefined;
  const endings = Object.values(endingsOf(name)).filter(Boolean);
  return (
    name.slice(0, name.length - endings.reduce((sum, ending) => sum + ending.length + 1, 0)) || undefined
  );
}

function isFolder({ paths: [path] = [], isLocal }: End): boolean {
  if (/^$|\/$|^\w+:\/\/[^/]*$/.test(path)) return true;
  return Boolean(isLocal && path !== '-' && statSync(path, { throwIfNoEntry: false })?.isDirectory());
}

function optionsOf(format: string): JsonObject {
  return format.toLowerCase() === 'tsv' ? TSV : { fileFormat: format };
}

function refuseName(path: string): never {
  const name = posix.basename(path);
  const others = `end it in / for a folder, or write sqlite:${name} for a database`;
  throw usage(`the name ${name} does not tell its format. Give --format, ${others}`, 'copy');
}
