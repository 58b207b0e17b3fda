// How far each job of an unfinished command has come, so that `--resume` repeats none that has succeeded.

import { randomUUID } from 'node:crypto';
import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { configPaths } from '../../config/config-folder.js';
import type { JobRequest } from '../../config/load.js';
import { DataxError, messageOf } from '../../errors.js';
import { hashOf } from '../../hash.js';
import { isSecretName } from '../../log/secrets.js';
import { syncPath } from '../../storage/durable.js';
import { lockExclusively } from '../../storage/os-lock.js';
import { makeStateFolder, stateFolder } from '../../storage/state-folder.js';
import { canonical } from '../job-files.js';

/** It starts with the command's moment and its flags for reruns. */
export interface JournalEntry extends Pick<JobRequest, 'now' | 'unfinished' | 'resetsMark'> {
  /** Names the lock that is held while that command runs, or one that resumes it. */
  command?: string;
  /** When the job first began under that command. */
  startedAt?: string;
  succeeded?: { at: string; fingerprint: string };
}

/**
 * Each job has a file of JSON lines, so it does not matter by which folder or glob a later command finds the job.
 * Jobs that keep no state run without a state folder, so a journal that cannot be written only warns.
 */
export class Journal {
  /** False once something could not be written. */
  isSound = true;
  private readonly unlocks: (() => void)[] = [];

  constructor(private readonly warn: (message: string) => void) {}

  /** Returns for each job what its unfinished command has left, if that is being resumed. Otherwise it begins a new entry. */
  async open(requests: JobRequest[]): Promise<JournalEntry[]> {
    const own = randomUUID();
    const commands = new Set(requests.map((request) => this.find(request)?.command ?? own));
    for (const command of commands) await this.lock(command);
    // The entries are read again, since their command may have added to them until it ended.
    return requests.map((request) => this.find(request) ?? this.begin(request, own));
  }

  close(): void {
    for (const unlock of this.unlocks.splice(0)) this.attempt(unlock);
  }

  add(request: JobRequest, change: JournalEntry): void {
    this.attempt(() => {
      const path = pathOf(request);
      appendFileSync(path, `\n${JSON.stringify(change)}`);
      // The start is synced while the job connects. After that, the job's own ledger tells whether it has finished.
      if (change.startedAt) syncPath(path).catch(() => {});
    });
  }

  remove(request: JobRequest): void {
    this.attempt(() => rmSync(pathOf(request), { force: true }));
  }

  private find(request: JobRequest): JournalEntry | undefined {
    if (request.unfinished !== 'resume') return undefined;
    const found = this.attempt(() => {
      const path = pathOf(request);
      return existsSync(path) ? parse(readFileSync(path, 'utf8')) : undefined;
    });
    return found?.now === undefined ? undefined : found;
  }

  private begin(request: JobRequest, command: string): JournalEntry {
    const { now, unfinished, resetsMark } = request;
    const entry = { now, unfinished, resetsMark, command };
    this.attempt(() => writeFileSync(pathOf(request), JSON.stringify(entry)));
    return entry;
  }

  /** A command that is still running would repeat each job that this one ran for it. */
  private async lock(command: string): Promise<void> {
    try {
      makeStateFolder(folder());
      const refusal = 'the command that --resume would finish is still running';
      this.unlocks.push(await lockExclusively(join(folder(), `${command}.lock`), refusal));
    } catch (error) {
      if (error instanceof DataxError && error.code === 'BUSY') throw error;
      this.giveUp(error);
    }
  }

  private attempt<T>(work: () => T): T | undefined {
    try {
      return this.isSound ? work() : undefined;
    } catch (error) {
      return void this.giveUp(error);
    }
  }

  private giveUp(error: unknown): void {
    if (this.isSound) this.warn(`--resume will not know which jobs have succeeded: ${messageOf(error)}`);
    this.isSound = false;
  }
}

function folder(): string {
  return join(stateFolder(), 'commands');
}

function pathOf({ location, variables, date, config }: JobRequest): string {
  const named = [...variables].filter(([name]) => !isSecretName(name)).map((pair) => pair.join('='));
  const key = hashOf([canonical(location), named.sort(), date, configPaths(config).connections]);
  return join(folder(), `${key}.jsonl`);
}

function parse(text: string): JournalEntry {
  const entry: JournalEntry = {};
  for (const line of text.split('\n')) {
    try {
      Object.assign(entry, JSON.parse(line));
    } catch {
      // A crash has cut this line.
    }
  }
  return entry;
}
