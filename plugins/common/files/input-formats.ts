import type { Storage } from 'datax-ts/plugin';
import { containerToRead } from '../format/container-kinds.js';
import { refuseIgnoredOptions } from '../format/read/ignored-options.js';
import type { ReadContext } from '../format/read/options.js';
import type { RowFiles } from '../format/read/row-files.js';
import { TextFiles } from '../format/read/text-files.js';

const OPENERS = {
  seq: async () => (await import('../format/sequence/read.js')).openSequenceFile,
  avro: async () => (await import('../format/avro/read.js')).openAvro,
  parquet: async () => (await import('../format/parquet/read.js')).openParquet,
};

/** A reader of the job's format. Only a job that names a binary one loads its code. */
export async function rowFiles(storage: Storage, context: ReadContext): Promise<RowFiles> {
  const container = containerToRead(context.options.fileFormat);
  refuseIgnoredOptions(context);
  if (!container) return new TextFiles(storage, context);
  const { ContainerFiles } = await import('../format/container/container-files.js');
  return new ContainerFiles(storage, context, await OPENERS[container]());
}
