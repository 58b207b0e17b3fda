import { createHash, randomBytes } from 'node:crypto';
import { existsSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { basename, join } from 'node:path';
import { messageOf, type Logger } from 'datax-ts/plugin';
import type { Entry, Storage } from './storage.js';

/** Readers skip folders whose names start like this. */
export const STAGING_PREFIX = '.datax-staging-';

const PID_NAMESPACE = '/proc/self/ns/pid';
const ABANDONED_AFTER_MS = 7 * 24 * 3600 * 1000;

/** A hidden folder where one run's files grow until all are complete. Its name says who owns it. */
export class Staging {
  private readonly machine = machineId();
  private readonly path: string;
  private exists = false;

  constructor(
    private readonly storage: Storage,
    private readonly folder: string,
  ) {
    const owner = `${this.machine}-${process.pid}-${randomBytes(4).toString('hex')}`;
    this.path = join(folder, STAGING_PREFIX + owner);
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
        await this.storage.rename(this.pathOf(name), join(this.folder, name));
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
    const [machine, pid] = basename(staging.path).slice(STAGING_PREFIX.length).split('-');
    if (machine === this.machine && !isRunning(Number(pid))) return true;
    const isOld = ({ modifiedMs }: Entry): boolean => Date.now() - modifiedMs > ABANDONED_AFTER_MS;
    return isOld(staging) && (await this.storage.list(staging.path)).every(isOld);
  }
}

/** Containers may share a host name and yet not see each other's processes. */
function machineId(): string {
  const namespace = existsSync(PID_NAMESPACE) ? readlinkSync(PID_NAMESPACE) : '';
  return createHash('sha256').update(`${hostname()} ${namespace}`).digest('hex').slice(0, 12);
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}
