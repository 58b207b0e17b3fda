import { posix } from 'node:path';
import { DataxError, defineWriter } from 'datax-ts/plugin';
import { fileWriter, type FileTarget, type WriteOptions } from 'datax-ts/files';
import { keyOf } from '../keys.js';
import { onBucket, type BucketOptions } from '../plugin.js';

// In orders.2024-01.csv.gz the month belongs to the name.
const EXTENSION = /(?<=.)(\.[a-z][a-z\d]*)?(\.(gz|bz2|zip|zst))?$/i;
// A job that was moved here must still replace Addax's objects. Its versions put this before or after the extension.
const ADDAX_UNIQUE_PART = /_[\da-f]{32}(?=\.|$)/g;

interface Options extends Omit<WriteOptions, 'path' | 'fileName' | 'suffix'>, BucketOptions {
  object: string;
  fileType?: WriteOptions['fileFormat'];
  maxFileSize?: number;
}

export default defineWriter<Options, FileTarget>((context) => {
  const { object, fileType, fileFormat, encoding, maxFileSize } = context.options;
  if (object.endsWith('/'))
    throw new DataxError('CONFIG', `object must end in a name, as ${object}orders.csv does`);
  const { dir: path, base } = posix.parse(`/${keyOf(object)}`);
  const fileName = base.replace(EXTENSION, '');
  const suffix = base.slice(fileName.length);
  const options = {
    ...context.options,
    path,
    fileName,
    suffix,
    fileFormat: fileType ?? fileFormat,
    encoding: encoding || 'UTF-8',
  };
  const isOutput = (name: string): boolean =>
    [...name.matchAll(ADDAX_UNIQUE_PART)].some(([part]) => name.replace(part, '') === base);
  return onBucket(context, async (storage) => {
    const writer = await fileWriter(storage, path, { ...context, options, isOutput });
    return {
      ...writer,
      check(schemas) {
        if (maxFileSize !== undefined)
          context.log.warn('maxFileSize is ignored: each task writes one object.');
        return writer.check?.(schemas);
      },
    } satisfies typeof writer;
  });
});
