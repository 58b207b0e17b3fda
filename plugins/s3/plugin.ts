import { defineStorage, type Storage } from 'datax-ts/plugin';
import { owning, type Destroyable, type Retrying } from 'datax-ts/files';
import { S3Driver } from './driver.js';
import type { S3Options } from './endpoint.js';

export interface BucketOptions extends S3Options {
  bucket: string;
}

/** A reader or writer on the bucket that its own options name. The connections end when it does. */
export function onBucket<Plugin extends Destroyable>(
  context: Retrying & { options: BucketOptions },
  create: (storage: Storage, driver: S3Driver) => Promise<Plugin>,
): Promise<Plugin> {
  const { bucket } = context.options;
  const driver = new S3Driver(bucket, context.options, context);
  return owning(`s3://${bucket}`, driver, (storage) => create(storage, driver));
}

export const s3Storage = defineStorage<S3Options>(
  (context) => new S3Driver(context.address.replace(/^.*?\/\//, ''), context.options, context),
);
