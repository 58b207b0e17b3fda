import { resolve } from 'node:path';
import { defineWriter } from 'datax-ts/plugin';
import { fileWriter } from '../../common/files/file-writer.js';
import type { WriteOptions } from '../../common/format/write/options.js';
import type { FileTarget } from '../../common/format/write/output-files.js';

export default defineWriter<WriteOptions, FileTarget>((context) =>
  fileWriter(context.storage, resolve(context.options.path), context),
);
