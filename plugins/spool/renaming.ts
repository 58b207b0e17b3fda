import { dirname, join } from 'node:path';
import { moveAside } from './bad-files.js';
import type { Keeper } from './keeper.js';
import { filesBelow, freePath, withSuffix } from './paths.js';
import type { RetiredFiles } from './retired-files.js';
import { IN_PROGRESS, type Spool, type SpoolFile } from './spool.js';

/** A file's name and place say how far it has come. */
export class Renaming implements Keeper {
  constructor(
    private readonly spool: Spool,
    private readonly retired: RetiredFiles,
  ) {}

  isFinished(): Promise<boolean> {
    return Promise.resolve(false);
  }

  /** A new file waits for the leftover of the same name. */
  async admit({ path, isLeftover }: SpoolFile): Promise<object | undefined> {
    const isBlocked =
      !isLeftover && (await this.spool.storage.stat(path + IN_PROGRESS).catch(() => undefined));
    return isBlocked ? undefined : {};
  }

  pathWhileRead(name: string): string {
    return join(this.spool.folder, name + IN_PROGRESS);
  }

  async begin(file: SpoolFile): Promise<void> {
    const path = this.pathWhileRead(file.name);
    if (file.path !== path) await this.spool.storage.rename(file.path, path);
    else if (file.version) await this.finishMove(file);
    await this.removeMarker(file);
  }

  async retire(file: SpoolFile): Promise<void> {
    const { storage, options, archiveDir } = this.spool;
    if (options.deletePolicy === 'immediate') await storage.remove(file.path);
    else {
      const [base, suffix] = archiveDir
        ? [join(archiveDir, file.name), '']
        : [this.plainPath(file), options.fileSuffix];
      if (archiveDir && dirname(base) !== archiveDir) await storage.makeFolder(dirname(base));
      const path = await freePath(storage, (tag) => withSuffix(base, (tag && `.${tag}`) + suffix));
      await storage.rename(file.path, path);
      this.retired.note(file, path);
    }
    if (!file.path.endsWith(IN_PROGRESS) || file.isLeftover) await this.removeMarker(file);
  }

  async setAside(file: SpoolFile, reason: string): Promise<string> {
    const path = await moveAside(this.spool, file, reason);
    if (!file.path.endsWith(IN_PROGRESS)) await this.removeMarker(file);
    return path;
  }

  async countLoaded(): Promise<number | undefined> {
    const { storage, folder, options, archiveDir } = this.spool;
    if (options.deletePolicy === 'immediate') return undefined;
    if (archiveDir) return (await filesBelow(storage, archiveDir)).length;
    const paths = options.recursiveDirectorySearch
      ? await filesBelow(storage, folder)
      : await storage.names(folder);
    return paths.filter((path) => path.endsWith(options.fileSuffix)).length;
  }

  /** A move by copying that was cut short leaves the original, which would pass for a second delivery. */
  private async finishMove(leftover: SpoolFile): Promise<void> {
    const { storage } = this.spool;
    const original = await storage.stat(this.plainPath(leftover));
    if (original && original.version === leftover.version && original.modifiedMs <= leftover.modifiedMs)
      await storage.remove(original.path);
  }

  private plainPath({ name }: SpoolFile): string {
    return join(this.spool.folder, name);
  }

  /** Left behind, it would call the next file of that name ready too soon. If that has come, the marker is its own. */
  private async removeMarker(file: SpoolFile): Promise<void> {
    const { storage, options } = this.spool;
    const path = this.plainPath(file);
    if (options.readySuffix && !(await storage.stat(path))) await storage.remove(path + options.readySuffix);
  }
}
