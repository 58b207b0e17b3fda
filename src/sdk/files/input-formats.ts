import type { Storage } from '../plugin/index.js';
import { containerToRead, isContainer } from './format/container-kinds.js';
import { impliedBy, type Implied } from './format/file-names.js';
import { refuseIgnoredOptions } from './format/read/ignored-options.js';
import type { ReadContext } from './format/read/options.js';
import type { RowFiles, SourceFile } from './format/read/row-files.js';
import { TextFiles } from './format/read/text-files.js';

const OPENERS = {
  seq: async () => (await import('./format/sequence/read.js')).openSequenceFile,
  avro: async () => (await import('./format/avro/read.js')).openAvro,
  parquet: async () => (await import('./format/parquet/read.js')).openParquet,
};

/** A reader of the job's format, or else of the format that each file's name implies. */
export function rowFiles(storage: Storage, context: ReadContext): Promise<RowFiles> {
  return context.options.fileFormat === undefined ? byName(storage, context) : ofFormat(storage, context);
}

async function byName(storage: Storage, context: ReadContext): Promise<RowFiles> {
  const { options } = context;
  const create = ({ fileFormat, fieldDelimiter }: Implied): Promise<RowFiles> => {
    const own = options.forFormat?.(fileFormat) ?? { ...options, fileFormat: fileFormat ?? 'csv' };
    return ofFormat(storage, { ...context, options: { ...own, fieldDelimiter } });
  };
  const impliedFor = ({ path, name = path }: SourceFile): Implied => impliedBy(name, options.fieldDelimiter);
  const readers = new Map<string, Promise<RowFiles>>();
  const readerOf = (implied: Implied): Promise<RowFiles> => {
    const key = `${implied.fileFormat} ${implied.fieldDelimiter}`;
    const reader = readers.get(key) ?? create(implied);
    readers.set(key, reader);
    return reader;
  };
  // Made at once, so that wrong options are refused even if there is no file.
  const usual = await readerOf({ fieldDelimiter: options.fieldDelimiter });
  const of = (file: SourceFile): Promise<RowFiles> => readerOf(impliedFor(file));
  return {
    isCompressed: (file) => !isContainer(impliedFor(file).fileFormat ?? '') && usual.isCompressed(file),
    schemaOf: async (file) => (await of(file)).schemaOf(file),
    async *samples(file) {
      yield* (await of(file)).samples(file);
    },
    unmetKeys: async (file) => (await of(file)).unmetKeys?.(file),
    isBlank: async (file) => (await of(file)).isBlank?.(file) ?? false,
    async *read(file, ...rest) {
      yield* (await of(file)).read(file, ...rest);
    },
    contentId: async (file) => (await of(file)).contentId(file),
    divide: async (file, ...rest) => (await of(file)).divide(file, ...rest),
  };
}

/** Only a job that reads a binary format loads its code. */
async function ofFormat(storage: Storage, context: ReadContext): Promise<RowFiles> {
  const container = containerToRead(context.options.fileFormat ?? '');
  refuseIgnoredOptions(context);
  if (!container) return new TextFiles(storage, context);
  const { ContainerFiles } = await import('./format/container/container-files.js');
  return new ContainerFiles(storage, context, await OPENERS[container]());
}
