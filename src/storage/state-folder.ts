import { accessSync, constants, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { DataxError } from '../errors.js';

/** The local folder in which this user's jobs keep their state. */
export function stateFolder(): string {
  const { DATAX_STATE_DIR, XDG_STATE_HOME } = process.env;
  try {
    return resolve(DATAX_STATE_DIR || join(XDG_STATE_HOME || join(homedir(), '.local/state'), 'datax'));
  } catch {
    throw new DataxError('CONFIG', 'this user has no home folder to keep state in. Set DATAX_STATE_DIR');
  }
}

/** Whether there is a place for state. A user without a home has none, as in some containers. The folder need not exist or be writable. */
export function hasStateFolder(): boolean {
  try {
    return Boolean(stateFolder());
  } catch {
    return false;
  }
}

/** Makes a private folder for state, and fails if it cannot be written. */
export function makeStateFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  accessSync(folder, constants.W_OK);
}
