import { basename, join, sep } from 'node:path';
import { DataxError, type Entry } from 'datax-ts/plugin';
import { wholeMatch } from '../../common/java-pattern.js';
import { ledgerFolder } from '../../common/storage/paths.js';
import { REASON_SUFFIX } from './bad-files.js';
import { IN_PROGRESS, nameWithin, type Spool, type SpoolFile } from './spool.js';

const UNFINISHED_SUFFIXES = ['.tmp', '.part', '.filepart', '._COPYING_'];

/** Decides which of a spool's files are input, and their order. */
export class Listing {
  /** Folders that the job writes to at another address, each with the id of its ledger there. */
  readonly outputs = new Map<string, string>();
  private readonly include?: RegExp;
  private readonly ignore?: RegExp;
  private readonly skippedSuffixes: string[];

  constructor(private readonly spool: Spool) {
    const { options } = spool;
    const { fileSuffix, ignoreSuffix, readySuffix } = options;
    [this.include, this.ignore] = (['includePattern', 'ignorePattern'] as const).map((key) =>
      options[key] === undefined ? undefined : wholeMatch(options[key], key),
    );
    this.skippedSuffixes = [...UNFINISHED_SUFFIXES, IN_PROGRESS, REASON_SUFFIX, fileSuffix, ignoreSuffix];
    if (readySuffix) this.skippedSuffixes.push(readySuffix);
  }

  /** Leftovers come first. With `isAnyReady`, those that lack their marker count too. */
  async files(isAnyReady = false): Promise<SpoolFile[]> {
    const files: SpoolFile[] = [];
    await this.walk('', files, isAnyReady);
    if (files.length > 0) await this.refuseOwnOutput();
    const { consumeOrder } = this.spool.options;
    const rankOf = ({ modifiedMs }: SpoolFile): number =>
      consumeOrder === 'random' ? Math.random() : consumeOrder === 'oldest' ? modifiedMs : -modifiedMs;
    return files
      .map((file) => ({ file, rank: file.isLeftover ? -Number.MAX_VALUE : rankOf(file) }))
      .sort((a, b) => a.rank - b.rank || (a.file.name < b.file.name ? -1 : 1))
      .map(({ file }) => file);
  }

  /** Whether this file, or any file in this folder, would be input. */
  async covers(path: string): Promise<boolean> {
    const { spool } = this;
    const { recursiveDirectorySearch, readySuffix } = spool.options;
    const name = nameWithin(spool.realFolder, await spool.storage.realPath(path));
    // With these settings the job has said what is input.
    if (name === undefined || this.include || this.ignore || readySuffix) return false;
    const steps = name.split(sep);
    if (steps.some((step) => step.startsWith('.') || this.isSkipped(step))) return false;
    if (recursiveDirectorySearch || name === '') return true;
    return steps.length === 1 && (await spool.storage.stat(path))?.kind === 'file';
  }

  /** One server can have several addresses. A writer's ledger is there before its first file. */
  private async refuseOwnOutput(): Promise<void> {
    const { storage, folder: root } = this.spool;
    for (const [folder, job] of this.outputs) {
      if (nameWithin(root, folder) === undefined || !(await this.covers(folder))) continue;
      if (await storage.stat(ledgerFolder(folder, job)))
        throw new DataxError(
          'CONFIG',
          `the job writes to ${folder}, which it would then read under another address. Move it out of the spool`,
        );
    }
  }

  private async walk(prefix: string, files: SpoolFile[], isAnyReady: boolean): Promise<void> {
    const { spool } = this;
    const { storage, options, log } = spool;
    const { readySuffix, recursiveDirectorySearch: isRecursive } = options;
    const folder = join(spool.folder, prefix);
    // Behind a network each look at a file is a trip, while a listing has them all.
    const listed = storage.address === undefined ? undefined : await this.entriesOf(folder);
    const names = new Set(listed?.keys() ?? (await storage.names(folder)));
    for (const found of names) {
      const isLeftover = !spool.trackerDir && found.endsWith(IN_PROGRESS);
      const base = isLeftover ? found.slice(0, -IN_PROGRESS.length) : found;
      if (found.startsWith('.') || this.ignore?.test(base) || this.isSkipped(base)) continue;
      const isReady = isLeftover || isAnyReady || !readySuffix || names.has(base + readySuffix);
      const isInput = isReady && this.include?.test(base) !== false;
      if (!isInput && !isRecursive) continue;
      const path = join(folder, found);
      const entry =
        listed?.get(found) ??
        (await storage.stat(path).catch((error: unknown) => {
          log.warn(`${path} is left alone: ${String(error)}`);
          return undefined;
        }));
      if (!entry && found.includes('\uFFFD'))
        log.warn(`${path} is left alone, since its name is not UTF-8. Rename it.`);
      if (entry?.kind === 'file' && isInput)
        files.push({ name: prefix + base, path, size: entry.size, modifiedMs: entry.modifiedMs, isLeftover });
      if (entry?.kind !== 'folder' || !isRecursive || spool.isOwnFolder(path)) continue;
      if (entry.isLink)
        log.warn(`${path} is left alone: through a link, a file might be loaded under two names.`);
      else await this.walk(prefix + found + sep, files, isAnyReady);
    }
  }

  private async entriesOf(folder: string): Promise<Map<string, Entry>> {
    const { storage } = this.spool;
    const entries = (await storage.stat(folder)) ? await storage.list(folder) : [];
    return new Map(entries.map((entry) => [basename(entry.path), entry]));
  }

  private isSkipped(base: string): boolean {
    return this.skippedSuffixes.some((suffix) => base.endsWith(suffix));
  }
}
