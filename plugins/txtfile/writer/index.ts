import { defineWriter } from 'datax-ts/plugin';
import { fileOrPipeWriter, type FileTarget, type WriteOptions } from 'datax-ts/files';

export default defineWriter<WriteOptions, FileTarget>((context) =>
  fileOrPipeWriter(context.storage, context),
);
