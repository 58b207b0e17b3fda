// A job's dates may decide its target and its run key, so its ledger cannot be found without them. A note in the state
// folder keeps the moment of each run until that has finished.

import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { RunDate } from '../config/job-config.js';
import { DataxError } from '../errors.js';
import { replaceFile, syncPath } from '../storage/durable.js';
import { lockExclusively } from '../storage/os-lock.js';
import { seal, unseal } from '../storage/sealed.js';
import { hasStateFolder, makeStateFolder, stateFolder } from '../storage/state-folder.js';
import type { Identity } from './identity.js';

const SUFFIX = '.date';

type Noted = RunDate & {
  /** The run keeps no checkpoints, so that only this note tells of it. */
  startsOver: boolean;
};

export class DateNote {
  private unlock?: () => void;

  private constructor(
    private readonly path: string,
    readonly date: Noted,
  ) {}

  /** The notes of all jobs that write their dates in this way. */
  static like({ texts }: RunDate): DateNote[] {
    if (!hasStateFolder() || !existsSync(folderOf(texts))) return [];
    return readdirSync(folderOf(texts))
      .filter((name) => name.endsWith(SUFFIX))
      .flatMap((name) => {
        const path = join(folderOf(texts), name);
        return unseal<Noted>(readUnlessGone(path), path).map((date) => new DateNote(path, date));
      });
  }

  /** Where the state folder cannot be written there is no note, and the ledger alone has the moment. */
  static async write(date: Noted, identity: Identity): Promise<DateNote | undefined> {
    let note: DateNote | undefined;
    try {
      note = new DateNote(pathOf(date, identity), date);
      makeStateFolder(dirname(note.path));
      await note.lock();
      replaceFile(note.path, seal(date));
      await syncPath(dirname(note.path));
      return note;
    } catch {
      return void note?.release();
    }
  }

  isOf(identity: Identity): boolean {
    return this.path === pathOf(this.date, identity);
  }

  /** Whether a process on this machine is running its run. */
  async isUnderWay(): Promise<boolean> {
    try {
      await this.lock();
    } catch (error) {
      return error instanceof DataxError && error.code === 'BUSY';
    }
    this.release();
    return false;
  }

  remove(): void {
    rmSync(this.path, { force: true });
  }

  release(): void {
    this.unlock?.();
    this.unlock = undefined;
  }

  private async lock(): Promise<void> {
    this.unlock = await lockExclusively(`${this.path}.lock`, 'the run is under way');
  }
}

function folderOf(texts: string): string {
  return join(stateFolder(), 'dates', texts);
}

function pathOf({ texts }: RunDate, { localJob, selectionKey }: Identity): string {
  return join(folderOf(texts), `${localJob}-${selectionKey}${SUFFIX}`);
}

/** Another job's run may finish at any time. */
function readUnlessGone(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return '';
    throw error;
  }
}
