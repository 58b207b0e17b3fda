import { defineWriter } from 'datax-ts/plugin';
import { fileWriter } from '../../common/files/file-writer.js';
import type { WriteOptions } from '../../common/format/write/options.js';
import type { FileTarget } from '../../common/format/write/output-files.js';
import type { FtpOptions } from '../../common/ftp/options.js';
import { onServer } from '../../common/ftp/plugin.js';
import { remotePath } from '../../common/storage/paths.js';

export default defineWriter<WriteOptions & FtpOptions, FileTarget>((context) =>
  onServer(context, (storage) => fileWriter(storage, remotePath(context.options.path, 'host'), context)),
);
