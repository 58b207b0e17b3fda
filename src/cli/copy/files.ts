// The options of a copy's reader or writer of files.

import { statSync } from 'node:fs';
import { posix } from 'node:path';
import type { JsonObject } from '../../json.js';
import { builtInFormats, installedFormats, type PluginSearch } from '../../loader/catalog.js';
import { compressionOf } from '../../sdk/files/compression/codecs.js';
import { endingsOf, withoutId } from '../../sdk/files/file-names.js';
import type { FormatManifest } from '../../sdk/plugin/format.js';
import { usage } from '../flags.js';
import type { End } from './end.js';
import type { Wishes } from './wishes.js';

const TSV = { fileFormat: 'csv', fieldDelimiter: '\t' };
const STREAM = /^(-|\/dev\/(std\w+|null|fd\/\d+)|\/proc\/self\/fd\/\d+)$/;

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

  forReader(paths: string[], given?: string): JsonObject {
    const { format, packing } = partsOf(given);
    const path = paths.map((one) => one || '/');
    return { path, column: 'auto', ...(format && optionsOf(format)), ...compressedAs(packing) };
  }

  /** `name` is that of the files in a folder. Partitions need one, whose own name may still tell the format. */
  forWriter(
    target: End,
    name: string,
    given: string | undefined,
    { mode, incremental }: Wishes,
    isPartitioned: boolean,
  ): JsonObject {
    const [path] = target.paths ?? [];
    const isStdout = target.isLocal && path === '-';
    const inFolder = isPartitioned || isFolder(target);
    const implied = inFolder ? undefined : this.formatOf(path);
    const { format: named, packing } = partsOf(given ?? (isPartitioned ? this.endingOf(path) : undefined));
    const format =
      named ?? implied ?? (inFolder || (target.isLocal && STREAM.test(path)) ? 'csv' : refuseName(path));
    const rows = {
      // Only a tab is implied by .tsv, and not the quotes that keep every value whole.
      ...((format !== implied || format === 'tsv') && optionsOf(format)),
      ...((format === 'csv' || format === 'tsv') && { header: true, nullFormat: '', utcInstants: true }),
      ...(format === 'xlsx' && { header: true }),
      ...compressedAs(packing),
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
    const { extensions, container } = this.formats.find((one) => one.name === format) ?? {};
    // A container such as Parquet compresses its pages, and stays a file of its format.
    const endings = [extensions?.[0] ?? format, !container && packing].filter(Boolean);
    const place = inFolder
      ? { path: path || '/', fileName: name, suffix: `.${endings.join('.')}` }
      : {
          path: cut < 0 ? (target.isLocal ? '.' : '/') : path.slice(0, cut) || '/',
          fileName: path.slice(cut + 1),
        };
    const writeMode = appends ? 'append' : mode ? 'truncate' : 'nonConflict';
    return { ...place, ...(!appends && !isPartitioned && { singleFile: true }), writeMode, ...rows };
  }

  /** `csv.gz` for `out.csv.gz`, if that is a known format. */
  private endingOf(path: string): string | undefined {
    const format = this.formatOf(path);
    return format && [format, endingsOf(path).packing].filter(Boolean).join('.');
  }
}

/** What a table or a file is called after one source file: `orders` for `in/orders.csv.gz`. */
export function stemOf(paths: string[]): string | undefined {
  const name = withoutId(posix.basename(paths[0]));
  if (paths.length > 1 || STREAM.test(paths[0]) || /^[-.]*$|[*?]/.test(name)) return undefined;
  const endings = Object.values(endingsOf(name)).filter(Boolean);
  return (
    name.slice(0, name.length - endings.reduce((sum, ending) => sum + ending.length + 1, 0)) || undefined
  );
}

function isFolder({ paths: [path] = [], isLocal }: End): boolean {
  if (/^$|\/$|^\w+:\/\/[^/]*$/.test(path)) return true;
  return Boolean(isLocal && path !== '-' && statSync(path, { throwIfNoEntry: false })?.isDirectory());
}

/** A `--format` may end as a file's name does, as in `csv.gz`. */
function partsOf(given = ''): { format?: string; packing?: string } {
  const [, format, packing] = /^\.?([^.]+)(?:\.(.+))?/.exec(given.toLowerCase()) ?? [];
  return { format, packing };
}

function optionsOf(format: string): JsonObject {
  return format === 'tsv' ? TSV : { fileFormat: format };
}

function compressedAs(packing: string | undefined): JsonObject {
  if (packing === undefined) return {};
  const compress = compressionOf(`rows.${packing}`);
  if (compress === 'none')
    throw usage(`a format may end in .gz, .bz2, .zst or .zip, but not in .${packing}`, 'copy');
  return { compress };
}

function refuseName(path: string): never {
  const name = posix.basename(path);
  const others = `end it in / for a folder, or write sqlite:${name} for a database`;
  throw usage(`the name ${name} does not tell its format. Give --format, ${others}`, 'copy');
}
