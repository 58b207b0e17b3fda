import { defineWriter } from 'datax-ts/plugin';
import { fileWriter, remotePath, type FileTarget, type WriteOptions } from 'datax-ts/files';
import type { FtpOptions } from '../options.js';
import { onServer } from '../plugin.js';

export default defineWriter<WriteOptions & FtpOptions, FileTarget>((context) =>
  onServer(context, (storage) => fileWriter(storage, remotePath(context.options.path, 'host'), context)),
);
