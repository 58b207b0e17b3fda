// How far each job of an unfinished command has come, so that `--resume` repeats none that has succeeded.

import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { configPaths } from '../../config/config-folder.js';
import type { JobRequest } from '../../config/load.js';
import { messageOf } from '../../errors.js';
import { hashOf } from '../../hash.js';
import { isSecretName } from '../../log/secrets.js';
import { syncPath } from '../../storage/durable.js';
import { makeStateFolder, stateFolder } from '../../storage/state-folder.js';
import { canonical } from '../job-files.js';

/** It starts with the command's moment and its flags for reruns. */
export interface JournalEntry extends Pick<JobRequest, 'now' | 'unfinished' | 'resetsMark'> {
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

  constructor(private readonly warn: (message: string) => void) {}

  /** Returns what the job's unfinished command has left, if that is being resumed. Otherwise it begins a new entry. */
  open(request: JobRequest): JournalEntry {
    const { now, unfinished, resetsMark } = request;
    const fresh = { now, unfinished, resetsMark };
    const found = this.attempt(() => {
      const path = pathOf(request);
      if (unfinished === 'resume' && existsSync(path)) return parse(readFileSync(path, 'utf8'));
      makeStateFolder(join(path, '..'));
      return void writeFileSync(path, JSON.stringify(fresh));
    });
    return found?.now === undefined ? fresh : found;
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

  private attempt<T>(work: () => T): T | undefined {
    try {
      return this.isSound ? work() : undefined;
    } catch (error) {
      this.isSound = false;
      this.warn(`--resume will not know which jobs have succeeded: ${messageOf(error)}`);
      return undefined;
    }
  }
}

function pathOf({ location, variables, date, config }: JobRequest): string {
  const named = [...variables].filter(([name]) => !isSecretName(name)).map((pair) => pair.join('='));
  const key = hashOf([canonical(location), named.sort(), date, configPaths(config).connections]);
  return join(stateFolder(), 'commands', `${key}.jsonl`);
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
