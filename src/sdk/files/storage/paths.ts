import { join, posix } from 'node:path';
import { DataxError, type Storage } from '../../plugin/index.js';

/** Readers skip folders whose names start like this. */
export const HIDDEN_PREFIX = '.datax-';

/** Where a job keeps its progress in a folder that it reads or writes. */
export function ledgerFolder(folder: string, job: string): string {
  return join(folder, `${HIDDEN_PREFIX}progress`, job);
}

/** A job's `path` on a server, which has no working folder. `hostOption` is the option that names the server. */
export function remotePath(path: string, hostOption: string): string {
  if (path.startsWith('/')) return posix.resolve(path);
  throw new DataxError(
    'CONFIG',
    `path must start with /, but is "${path}". The server belongs in ${hostOption}`,
  );
}

/** The path of a name in a server's listing, or undefined for one that would lead out of the folder. */
export function childPath(folder: string, name: string): string | undefined {
  return /^\.{0,2}$|[/\0]/.test(name) ? undefined : posix.join(folder, name);
}

/** A storage's part of a job's identity. */
export function serversOf({ address, server }: Storage): string[] {
  return address === undefined ? [] : [server ? `${address} at ${server}` : address];
}
