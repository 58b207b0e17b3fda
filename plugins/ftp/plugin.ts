import { isMainThread } from 'node:worker_threads';
import { defineStorage, type Storage } from 'datax-ts/plugin';
import { owning, type Destroyable, type Retrying } from 'datax-ts/files';
import { FtpDriver } from './driver.js';
import { addressOf, serverAt, type FtpOptions, type LoginOptions } from './options.js';

/** A reader or writer on the server that its own options name. The connections end when it does. */
export function onServer<Plugin extends Destroyable>(
  context: Retrying & { options: FtpOptions },
  create: (storage: Storage) => Promise<Plugin>,
): Promise<Plugin> {
  const { options, log } = context;
  if (options.connectPattern === 'PORT' && options.protocol !== 'sftp' && isMainThread)
    log.warn('connectPattern PORT is ignored: transfers are passive.');
  return owning(addressOf(options), new FtpDriver(options, context), create);
}

/** For the schemes ftp, ftps and sftp. */
export const ftpStorage = defineStorage<LoginOptions>(
  (context) => new FtpDriver({ ...context.options, ...serverAt(context.address) }, context),
);
