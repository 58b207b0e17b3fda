import { defineReader } from 'datax-ts/plugin';
import { fileReader } from '../../common/files/file-reader.js';
import type { ReadOptions } from '../../common/format/read/options.js';
import type { FileSplit } from '../../common/format/read/splits.js';
import { keyOf } from '../../common/s3/keys.js';
import { onBucket, type BucketOptions } from '../../common/s3/plugin.js';
import { pathRules } from './path-rules.js';

type Options = ReadOptions & BucketOptions & { object: string[] };

export default defineReader<Options, FileSplit>((context) => {
  const paths = context.options.object.map((object) => `/${keyOf(object.replace(/\/$/, '/*'))}`);
  return onBucket(context, (storage, driver) =>
    fileReader(storage, paths, context, pathRules(storage, driver)),
  );
});
