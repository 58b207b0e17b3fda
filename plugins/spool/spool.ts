import { join, relative, resolve, sep } from 'node:path';
import { DataxError, messageOf, type Logger, type Storage } from 'datax-ts/plugin';
import { HIDDEN_PREFIX } from 'datax-ts/files';
import type { SpoolOptions } from './options.js';
import { UnreadByFile } from './unread.js';

export const IN_PROGRESS = '.inprogress';

const OWN_FOLDERS = ['trackerDir', 'archiveDir', 'lockDir', 'badFilesDir'] as const;
type OwnFolder = (typeof OWN_FOLDERS)[number];

/** A file in the spool, as it was when it was seen. */
export interface SpoolFile {
  /** Relative to the spool, and without `.inprogress`. */
  name: string;
  path: string;
  size: number;
  modifiedMs: number;
  /** Set where a file appears whole, and never grows. */
  version?: string;
  isLeftover: boolean;
}

type Stamped = Pick<SpoolFile, 'size' | 'modifiedMs'>;

export function isUnchanged(before: Stamped, now: Stamped | undefined): boolean {
  return before.size === now?.size && before.modifiedMs === now.modifiedMs;
}

/** The rest of a path that lies in `folder`, or is it. */
export function nameWithin(folder: string, path: string): string | undefined {
  const name = relative(folder, path);
  return name.split(sep)[0] === '..' ? undefined : name;
}

/** Files are moved between a spool's folders, so a URL for one must have the spool's own address. */
function pathIn({ address }: Storage, key: string, given: string): string {
  if (address && given.startsWith(`${address}/`)) return given.slice(address.length);
  if (!/^[a-z][\w+.-]*:\/\//i.test(given)) return given;
  throw new DataxError('CONFIG', `${key} must lie in the same storage as spoolDir. Give it as a path`);
}

/** The folders of one spool, and its clock. */
export class Spool {
  /** Set if the inputs stay as they are. */
  readonly trackerDir?: string;
  readonly archiveDir?: string;
  readonly lockDir: string;
  readonly badFilesDir: string;
  /** The folder that the job must be able to write to. */
  readonly home: string;
  readonly unread = new UnreadByFile();
  private probing?: Promise<void>;
  private clockSkewMs = 0;

  private constructor(
    readonly storage: Storage,
    readonly folder: string,
    /** The folder without links, which is the same however a job spells it. */
    readonly realFolder: string,
    readonly options: SpoolOptions,
    readonly log: Logger,
    own: Partial<Record<OwnFolder, string>>,
  ) {
    this.trackerDir = options.trackingPolicy === 'tracker_dir' ? own.trackerDir : undefined;
    this.archiveDir = own.archiveDir;
    this.home = this.trackerDir ?? folder;
    this.lockDir = own.lockDir ?? join(this.home, '.lock');
    this.badFilesDir = own.badFilesDir ?? join(this.home, '.bad');
    this.refuseContradictions();
  }

  static async open(storage: Storage, folder: string, options: SpoolOptions, log: Logger): Promise<Spool> {
    const realFolder = await storage.realPath(folder);
    const own: Partial<Record<OwnFolder, string>> = {};
    for (const key of OWN_FOLDERS) {
      const path = options[key] && resolve(folder, pathIn(storage, key, options[key]));
      // One that lies in the spool must have the path under which a listing meets it.
      const inside = path && nameWithin(realFolder, await storage.realPath(path));
      own[key] = inside === undefined ? path : join(folder, inside);
    }
    return new Spool(storage, folder, realFolder, options, log, own);
  }

  /** The time to compare with that of a file. */
  now(): number {
    return Date.now() + this.clockSkewMs;
  }

  /** A folder that has gone, such as a share that is not mounted, must not pass for an empty one. */
  async assertExists(): Promise<void> {
    const entry = await this.storage.stat(this.folder);
    if (entry?.kind !== 'folder')
      throw new DataxError('IO', `spoolDir ${this.folder} ${entry ? 'is not a folder' : 'does not exist'}`);
  }

  /** Whether the file is still as it was seen, or undefined if it has gone. */
  async isAsSeen(file: SpoolFile): Promise<boolean | undefined> {
    const now = await this.storage.stat(file.path);
    // Such a storage may rename by copying, which gives a new time.
    const isCopy = this.storage.lacksExclusiveCreate && file.path.endsWith(IN_PROGRESS);
    return now && (isCopy ? file.size === now.size : isUnchanged(file, now));
  }

  isOwnFolder(path: string): boolean {
    return [this.trackerDir, this.archiveDir, this.lockDir, this.badFilesDir].includes(path);
  }

  /** Shows that files can be retired before any is loaded, and reads the storage's clock. */
  probe(): Promise<void> {
    // Channels of one thread share a probe. In lockstep, each would remove the other's file for ever.
    return (this.probing ??= this.probeFolders().finally(() => (this.probing = undefined)));
  }

  private async probeFolders(): Promise<void> {
    const { storage, home, archiveDir } = this;
    for (const folder of [home, this.lockDir, archiveDir, this.options.badFilesDir && this.badFilesDir]) {
      if (!folder) continue;
      const path = join(folder, `${HIDDEN_PREFIX}probe`);
      try {
        await storage.makeFolder(folder);
        let probe;
        // Another process may remove it at the same moment.
        while (!probe) {
          await storage.remove(path);
          await storage.createText(path, '');
          probe = await storage.stat(path);
        }
        if (folder === home && !this.options.clocksInSync) this.clockSkewMs = probe.modifiedMs - Date.now();
        await storage.remove(path);
      } catch (error) {
        const advice =
          '. For read-only inputs, set trackingPolicy to "tracker_dir" and give a trackerDir elsewhere';
        throw new DataxError(
          'IO',
          `cannot write to ${folder}: ${messageOf(error)}${folder === home ? advice : ''}`,
        );
      }
    }
  }

  private refuseContradictions(): void {
    const { options, trackerDir, archiveDir, lockDir, badFilesDir } = this;
    const refuse = (problem: string): never => {
      throw new DataxError('CONFIG', problem);
    };
    const fates = [
      trackerDir && 'trackingPolicy "tracker_dir"',
      archiveDir && 'archiveDir',
      options.deletePolicy === 'immediate' && 'deletePolicy "immediate"',
    ].filter(Boolean);
    if (fates.length > 1) refuse(`${fates.join(' and ')} each say what becomes of a loaded file. Keep one`);
    const keys = new Map([[this.folder, 'spoolDir']]);
    for (const [key, path] of Object.entries({ trackerDir, archiveDir, lockDir, badFilesDir })) {
      if (path && keys.has(path))
        refuse(`${key} is the same folder as ${keys.get(path)}. Give it one of its own`);
      if (path) keys.set(path, key);
    }
    for (const key of ['fileSuffix', 'ignoreSuffix', 'readySuffix'] as const)
      if (/[/\0]/.test(options[key] ?? '') || options[key] === IN_PROGRESS)
        refuse(
          `${key} cannot be "${options[key]}": it must be the end of a file's name, other than ${IN_PROGRESS}`,
        );
  }
}
