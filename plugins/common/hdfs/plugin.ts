// What hdfsreader and hdfswriter share.

import { posix } from 'node:path';
import { DataxError, type Storage } from 'datax-ts/plugin';
import { owning, type Destroyable } from '../storage/owning.js';
import type { Retrying } from '../storage/remote.js';
import type { HdfsOptions } from './options.js';
import { HdfsStorage } from './driver.js';

export interface FileSystemOptions extends HdfsOptions {
  defaultFS: string;
}

/** Makes a plugin on the file system that `defaultFS` names, which is closed with it. */
export async function onFileSystem<Plugin extends Destroyable>(
  context: Retrying & { options: FileSystemOptions; storage: Storage },
  create: (storage: Storage) => Promise<Plugin>,
): Promise<Plugin> {
  const address = context.options.defaultFS.trim().replace(/\/+$/, '');
  if (address === 'file:') return create(context.storage);
  const storage = new HdfsStorage(address, context.options, context);
  return owning(await create(storage), storage);
}

export function absolutePath(path: string): string {
  if (path.startsWith('/')) return posix.resolve(path);
  throw new DataxError('CONFIG', `path must start with /, but is "${path}". The host belongs in defaultFS`);
}
