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
