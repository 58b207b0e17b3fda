import { dirname, join } from 'node:path';
import { HIDDEN_PREFIX, newOwner, seal, unseal, type RowFiles } from 'datax-ts/files';
import { forgetReason, noteReason } from './bad-files.js';
import type { Admission, Keeper } from './keeper.js';
import { filesBelow } from './paths.js';
import { isUnchanged, type Spool, type SpoolFile } from './spool.js';

/** It is part of the stored format. */
interface Tracker {
  size: number;
  modifiedMs: number;
  /** Absent if the file was set aside. */
  contentId?: string;
}

/** Leaves the inputs alone, and writes a tracker for each that is loaded or bad. */
export class Tracking implements Keeper {
  /** Spares a watch from reading every tracker at every look. */
  private readonly loaded = new Map<string, Tracker>();

  constructor(
    private readonly spool: Spool,
    private readonly texts: RowFiles,
  ) {}

  async isFinished(file: SpoolFile): Promise<boolean> {
    if (isUnchanged(file, this.loaded.get(file.name))) return true;
    const tracker = (await this.read(this.pathOf(file))) ?? undefined;
    if (tracker?.contentId) this.loaded.set(file.name, tracker);
    return isUnchanged(file, tracker);
  }

  async admit(file: SpoolFile): Promise<Admission | undefined> {
    const path = this.pathOf(file);
    const tracker = await this.read(path);
    if (tracker === null) {
      const problem = `its tracker ${path} is empty or damaged, so it is not known whether it has been loaded`;
      return { unsafeReason: `${problem}. If it has not, remove the tracker` };
    }
    if (isUnchanged(file, tracker)) return undefined;
    if (!tracker?.contentId || tracker.size > file.size) return {};
    // An object is only ever replaced, and an empty file gave no row that could be repeated.
    if (tracker.size < file.size && (file.version || tracker.size === 0)) return {};
    const loadedPart = { ...file, size: tracker.size };
    if (tracker.contentId !== (await this.texts.contentId(loadedPart).catch(() => ''))) return {};
    if (tracker.size < file.size)
      return {
        hasGrown: true,
        unsafeReason: `it has grown since it was loaded. To load all of it again, remove ${path}`,
      };
    // A file that was only touched may be older than the ledger's history.
    await this.write(file, tracker.contentId);
    return undefined;
  }

  pathWhileRead(name: string): string {
    return join(this.spool.folder, name);
  }

  async begin(): Promise<void> {}

  async retire(file: SpoolFile, contentId: string): Promise<void> {
    await forgetReason(this.spool, file.name);
    await this.write(file, contentId);
  }

  async setAside(file: SpoolFile, reason: string): Promise<string> {
    const path = await noteReason(this.spool, file, reason);
    await this.write(file);
    return path;
  }

  async countLoaded(): Promise<number> {
    let count = 0;
    for (const path of await filesBelow(this.spool.storage, this.spool.home))
      if (path.endsWith(this.spool.options.fileSuffix) && (await this.read(path))?.contentId) count++;
    return count;
  }

  private pathOf({ name }: SpoolFile): string {
    return join(this.spool.home, name + this.spool.options.fileSuffix);
  }

  /** Undefined if it is missing, and null if it is damaged. */
  private async read(path: string): Promise<Tracker | null | undefined> {
    const text = await this.spool.storage.readText(path);
    return text === undefined ? undefined : (unseal<Tracker>(text, path).at(-1) ?? null);
  }

  private async write(file: SpoolFile, contentId?: string): Promise<void> {
    const { storage, home } = this.spool;
    const draft = join(home, HIDDEN_PREFIX + newOwner());
    const path = this.pathOf(file);
    if (dirname(path) !== home) await storage.makeFolder(dirname(path));
    await storage.createText(draft, seal({ size: file.size, modifiedMs: file.modifiedMs, contentId }));
    await storage.rename(draft, path);
  }
}
