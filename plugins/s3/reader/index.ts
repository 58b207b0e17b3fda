import { defineReader } from 'datax-ts/plugin';
import { fileReader, type FileSplit, type ReadOptions } from 'datax-ts/files';
import { keyOf } from '../keys.js';
import { onBucket, type BucketOptions } from '../plugin.js';
import { pathRules } from './path-rules.js';

type Options = ReadOptions & BucketOptions & { object: string[] };

export default defineReader<Options, FileSplit>((context) => {
  const paths = context.options.object.map((object) => `/${keyOf(object.replace(/\/$/, '/*'))}`);
  return onBucket(context, (storage, driver) =>
    fileReader(storage, paths, context, pathRules(storage, driver)),
  );
});
