import { resolve } from 'node:path';
import { defineWriter } from 'datax-ts/plugin';
import { fileWriter, type FileTarget, type WriteOptions } from 'datax-ts/files';

export default defineWriter<WriteOptions, FileTarget>((context) =>
  fileWriter(context.storage, resolve(context.options.path), context),
);
