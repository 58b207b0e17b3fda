import { basename, join } from 'node:path';
import { messageOf } from '../../../errors.js';
import { hasDied, newOwner } from '../../../storage/owner.js';
import { DataxError, type Entry, type Logger, type Storage } from '../../plugin/index.js';
import { HIDDEN_PREFIX } from '../paths.js';

const STAGING_PREFIX = `${HIDDEN_PREFIX}staging-`;
const ABANDONED_AFTER_MS = 7 * 24 * 3600 * 1000;

/** A hidden folder where one run's files grow until all are complete. Its name says who owns it. */
export class Staging {
  private readonly path: string;
  private exists = false;

  constructor(
    private readonly storage: Storage,
    private readonly folder: string,
  ) {
    this.path = join(folder, STAGING_PREFIX + newOwner());
  }

  async create(): Promise<void> {
    await this.storage.makeFolder(this.path);
    this.exists = true;
  }

  pathOf(name: string): string {
    return join(this.path, name);
  }

  /** Moves files into view. If one cannot be moved, the others are taken back. */
  async publish(names: string[]): Promise<void> {
    const published: string[] = [];
    try {
      for (const name of names) {
        if (!(await this.storage.rename(this.pathOf(name), join(this.folder, name))))
          throw new DataxError('IO', `${this.pathOf(name)} was removed while the job ran`);
        published.push(join(this.folder, name));
      }
    } catch (error) {
      await Promise.allSettled(published.map((path) => this.storage.remove(path)));
      throw error;
    }
    await this.storage.syncFolder(this.folder);
  }

  async remove(): Promise<void> {
    if (this.exists) await this.storage.remove(this.path);
  }

  /** Removes what killed runs left beside this one. */
  async clearAbandoned(log: Logger): Promise<void> {
    for (const entry of await this.storage.list(this.folder)) {
      if (entry.kind !== 'folder' || !basename(entry.path).startsWith(STAGING_PREFIX)) continue;
      try {
        if (await this.isAbandoned(entry)) await this.storage.remove(entry.path);
      } catch (error) {
        log.warn(`${entry.path}, left by another run, could not be cleared: ${messageOf(error)}`);
      }
    }
  }

  private async isAbandoned(staging: Entry): Promise<boolean> {
    if (hasDied(basename(staging.path).slice(STAGING_PREFIX.length))) return true;
    const isOld = ({ modifiedMs }: Entry): boolean => Date.now() - modifiedMs > ABANDONED_AFTER_MS;
    return isOld(staging) && (await this.storage.list(staging.path)).every(isOld);
  }
}
