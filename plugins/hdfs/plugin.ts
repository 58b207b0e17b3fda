import { DataxError, defineStorage, type Storage } from 'datax-ts/plugin';
import { owning, type Destroyable, type Retrying } from 'datax-ts/files';
import { fileSettingsOf } from './file-settings.js';
import type { HdfsOptions } from './options.js';
import { HdfsDriver } from './driver.js';

export interface FileSystemOptions extends HdfsOptions {
  defaultFS: string;
}

/** Makes a plugin on the file system that `defaultFS` names, which is closed with it. */
export function onFileSystem<Plugin extends Destroyable>(
  context: Retrying & { options: FileSystemOptions; storage: Storage },
  create: (storage: Storage) => Promise<Plugin>,
): Promise<Plugin> {
  const address = context.options.defaultFS.trim().replace(/\/+$/, '');
  if (address !== 'file:') return owning(address, new HdfsDriver(address, context.options, context), create);
  if ('writeMode' in context.options && fileSettingsOf(context.options.hadoopConfig).file.permission)
    throw new DataxError(
      'CONFIG',
      'the umask in hadoopConfig cannot be applied to local files. Remove it, and set the umask of the process',
    );
  return create(context.storage);
}

/** For the schemes hdfs, webhdfs and swebhdfs. */
export const hdfsStorage = defineStorage<HdfsOptions>(
  (context) => new HdfsDriver(context.address, context.options, context),
);
