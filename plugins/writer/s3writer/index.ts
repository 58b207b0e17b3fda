import { posix } from 'node:path';
import { DataxError, defineWriter } from 'datax-ts/plugin';
import { completeStorage } from '#toolkit';
import { fileWriter } from '../../common/files/file-writer.js';
import type { WriteOptions } from '../../common/format/write/options.js';
import type { FileTarget } from '../../common/format/write/output-files.js';
import { S3Driver } from '../../common/s3/driver.js';
import type { S3Options } from '../../common/s3/endpoint.js';
import { keyOf } from '../../common/s3/keys.js';
import { owning } from '../../common/storage/owning.js';

// In orders.2024-01.csv.gz the month belongs to the name.
const EXTENSION = /(?<=.)(\.[a-z][a-z\d]*)?(\.(gz|bz2|zip|zst))?$/i;
const OUR_UNIQUE_PART = /^__[\da-f_-]+$/;
// A job that was moved here must still replace Addax's objects. Its versions put this before or after the extension.
const ADDAX_UNIQUE_PART = /_[\da-f]{32}(?=\.|$)/g;

interface Options extends Omit<WriteOptions, 'path' | 'fileName' | 'suffix'>, S3Options {
  bucket: string;
  object: string;
  fileType?: WriteOptions['fileFormat'];
  maxFileSize?: number;
}

export default defineWriter<Options, FileTarget>(async (context) => {
  const { bucket, object, fileType, fileFormat, encoding, maxFileSize } = context.options;
  if (object.endsWith('/'))
    throw new DataxError('CONFIG', `object must end in a name, as ${object}orders.csv does`);
  const { dir: path, base } = posix.parse(`/${keyOf(object)}`);
  const fileName = base.replace(EXTENSION, '');
  const suffix = base.slice(fileName.length);
  const options = {
    ...context.options,
    ...{ path, fileName, suffix },
    fileFormat: fileType ?? fileFormat,
    encoding: encoding || 'UTF-8',
  };
  const driver = new S3Driver(bucket, context.options, context);
  // A job that writes orders.csv neither replaces nor conflicts with one that writes orders.json.
  const isOutput = (name: string): boolean =>
    (name.startsWith(fileName) &&
      name.endsWith(suffix) &&
      OUR_UNIQUE_PART.test(name.slice(fileName.length, name.length - suffix.length))) ||
    [...name.matchAll(ADDAX_UNIQUE_PART)].some(([part]) => name.replace(part, '') === base);
  const storage = completeStorage('s3', `s3://${bucket}`, driver);
  const writer = await fileWriter(storage, path, { ...context, options, isOutput });
  return {
    ...owning(writer, driver),
    check(schemas) {
      if (maxFileSize !== undefined) context.log.warn('maxFileSize is ignored: each task writes one object.');
      return writer.check?.(schemas);
    },
  };
});
