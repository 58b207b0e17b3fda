import type { ReadOptions } from '../../plugin/format-options.js';
import type { ContainerReader, ReadContext, TextReader } from '../../plugin/format.js';
import { DataxError, type Storage } from '../../plugin/index.js';
import { impliedBy, type Implied } from '../file-names.js';
import { formatNamed, noSuchFormat } from '../formats.js';
import { impliedByAuto } from '../infer/auto.js';
import type { RowFiles, SourceFile } from './row-files.js';
import { SimpleReader } from './simple-reader.js';
import { TextFiles } from './text-files.js';

/** A reader of single files in the job's format, or else of the format that each file's name implies. */
export function rowFiles(storage: Storage, context: ReadContext): Promise<RowFiles> {
  return context.options.fileFormat === undefined ? byName(storage, context) : ofFormat(storage, context);
}

async function byName(storage: Storage, context: ReadContext): Promise<RowFiles> {
  const { options, formats } = context;
  const create = ({ fileFormat, fieldDelimiter }: Implied): Promise<RowFiles> => {
    const own = options.forFormat?.(fileFormat) ?? { ...options, fileFormat: fileFormat ?? 'csv' };
    return ofFormat(storage, { ...context, options: { ...own, fieldDelimiter } });
  };
  const impliedFor = ({ path, name = path }: SourceFile): Implied =>
    impliedBy(formats, name, options.fieldDelimiter);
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
  const isContainer = (file: SourceFile): boolean =>
    formatNamed(formats, impliedFor(file).fileFormat)?.container ?? false;
  return {
    isCompressed: (file) => !isContainer(file) && usual.isCompressed(file),
    // Options that the format refuses are reported when the file is read.
    hasLines: (file) =>
      !isContainer(file) &&
      of(file).then(
        (own) => own.hasLines?.(file) ?? false,
        () => false,
      ),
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

async function ofFormat(storage: Storage, given: ReadContext): Promise<RowFiles> {
  const { fileFormat = 'csv' } = given.options;
  const manifest = formatNamed(given.formats, fileFormat);
  if (!manifest) throw noSuchFormat(fileFormat, 'read');
  const context = { ...given, options: impliedByAuto(given.options, manifest) };
  const format = await context.formats.load(manifest);
  const reader: ContainerReader | TextReader =
    (await format.reader?.(context)) ?? new SimpleReader(context, format);
  refuseIgnoredOptions(context.options, reader);
  if (isText(reader) === (manifest.container ?? false)) {
    const rule = 'must have "open" if its plugin.json sets "container", and "openText" if not';
    throw new DataxError('PLUGIN', `the reader of the format ${fileFormat} ${rule}`);
  }
  if (isText(reader)) return new TextFiles(storage, context, reader);
  const { ContainerFiles } = await import('./container-files.js');
  return new ContainerFiles(storage, context, reader);
}

function isText(reader: ContainerReader | TextReader): reader is TextReader {
  return (reader as Partial<TextReader>).openText !== undefined;
}

/** Refuses the options that would change rows or values, if the job's format cannot honour them. */
function refuseIgnoredOptions(options: ReadOptions, reader: ContainerReader | TextReader): void {
  const { fileFormat = 'csv', csvReaderConfig: config = {} } = options;
  const skipsLines = isText(reader) ? !reader.isBinary : reader.skipsLines;
  const skipsHeader = isText(reader) ? reader.namedBy === 'header' : skipsLines;
  const ignored = isText(reader) ? [] : [...(reader.unsupported ?? [])];
  if (options.skipFooter && !skipsLines) ignored.unshift('skipFooter');
  if (options.skipLines > 0 && !skipsLines) ignored.unshift('skipLines');
  if (options.skipHeader && !skipsHeader) ignored.unshift('skipHeader');
  const problems = ignored.map((key) => {
    const instead = key === 'skipHeader' && skipsLines ? ', and use skipLines to pass over first lines' : '';
    return `${key} does not apply to the ${fileFormat} format. Remove it${instead}`;
  });
  if (config.comment !== undefined && config.useComments === undefined)
    problems.push(
      'csvReaderConfig.comment has no effect alone. Set csvReaderConfig.useComments to true or false',
    );
  if (problems.length > 0) throw new DataxError('CONFIG', problems.join('. '));
}
