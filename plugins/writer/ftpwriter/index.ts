import { defineWriter } from 'datax-ts/plugin';
import { fileWriter } from '../../common/files/file-writer.js';
import type { WriteOptions } from '../../common/format/write/options.js';
import type { FileTarget } from '../../common/format/write/output-files.js';
import { absolutePath, type FtpOptions } from '../../common/ftp/options.js';
import { withServer } from '../../common/ftp/plugin.js';

export default defineWriter<WriteOptions & FtpOptions, FileTarget>((context) =>
  withServer(context, (storage) => fileWriter(storage, absolutePath(context.options.path), context)),
);
