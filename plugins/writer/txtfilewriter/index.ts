import { resolve } from 'node:path';
import { defineWriter } from 'datax-ts/plugin';
import { fileWriter, type FileTarget } from '../../common/format/write/file-writer.js';
import type { WriteOptions } from '../../common/format/write/options.js';
import { localStorage } from '../../common/storage/local.js';

export default defineWriter<WriteOptions, FileTarget>((context) =>
  fileWriter(localStorage, resolve(context.options.path), context),
);
