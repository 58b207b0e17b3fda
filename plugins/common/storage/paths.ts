import { posix } from 'node:path';
import type { Storage } from 'datax-ts/plugin';

export function serversOf({ address, server }: Storage): string[] {
  return address === undefined ? [] : [server ? `${address} at ${server}` : address];
}

/** Readers skip folders whose names start like this. */
export const HIDDEN_PREFIX = '.datax-';

/** The path of a name in a server's listing, or undefined for one that would lead out of the folder. */
export function childPath(folder: string, name: string): string | undefined {
  return /^\.{0,2}$|[/\0]/.test(name) ? undefined : posix.join(folder, name);
}
