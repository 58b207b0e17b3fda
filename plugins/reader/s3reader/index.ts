import { defineReader } from 'datax-ts/plugin';
import { completeStorage } from '#toolkit';
import { fileReader } from '../../common/files/file-reader.js';
import type { ReadOptions } from '../../common/format/read/options.js';
import type { FileSplit } from '../../common/format/read/splits.js';
import { S3Driver } from '../../common/s3/driver.js';
import type { S3Options } from '../../common/s3/endpoint.js';
import { keyOf } from '../../common/s3/keys.js';
import { owning } from '../../common/storage/owning.js';
import { findObjects } from './find-objects.js';

type Options = ReadOptions & S3Options & { bucket: string; object: string[] };

export default defineReader<Options, FileSplit>(async (context) => {
  const { options, log } = context;
  const paths = options.object.map((object) => `/${keyOf(object.replace(/\/$/, '/*'))}`);
  const driver = new S3Driver(options.bucket, options, context);
  const storage = completeStorage('s3', `s3://${options.bucket}`, driver);
  const reader = await fileReader(storage, paths, context, () => findObjects(driver, storage, paths, log));
  return owning(reader, driver);
});
