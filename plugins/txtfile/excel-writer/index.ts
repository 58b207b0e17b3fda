import { defineWriter } from 'datax-ts/plugin';
import { fileOrPipeWriter, type FileTarget, type WriteOptions } from 'datax-ts/files';

const ONE_WORKBOOK = { fileFormat: 'xlsx', singleFile: true, encoding: 'UTF-8', lineDelimiter: '\n' };

export default defineWriter<Omit<WriteOptions, keyof typeof ONE_WORKBOOK | 'suffix'>, FileTarget>(
  (context) => {
    const suffix = context.options.fileName.includes('.') ? '' : '.xlsx';
    return fileOrPipeWriter(context.storage, {
      ...context,
      options: { ...context.options, ...ONE_WORKBOOK, suffix },
    });
  },
);
