import type { ReadContext } from '../../plugin/format.js';
import type { Column, Schema } from '../../plugin/index.js';
import { CommonTypes, commonTypesOf } from './common-types.js';
import type { RowFiles, Sample, SourceFile } from './row-files.js';
import { checkNames, NAMED_BY, requireKeys } from './same-columns.js';
import { canUnite, Union, unionOf, UNITABLE } from './union.js';

const TYPICAL_COMPRESSION_RATIO = 5;

export interface SurveyedFile extends SourceFile {
  bytesPerRow: number;
}

export interface Survey {
  files: SurveyedFile[];
  schemas: Schema[];
  /** The columns of all files together, if they differ and are matched by name. */
  union?: Schema;
  /** The columns to which the files' values give different types, with the type that holds them all. */
  commonTypes?: Column[];
}

/** Reads the start of every file, so that one that is not as declared fails before anything is written. */
export async function survey(
  reader: RowFiles,
  found: SourceFile[],
  context: ReadContext & { signal: AbortSignal },
  filesAtOnce = 1,
): Promise<Survey> {
  const files: SurveyedFile[] = [];
  const firstFileWith = new Map<Schema, string>();
  const ofEmptyFiles: Schema[] = [];
  for await (const [file, samples] of sampled(reader, found, filesAtOnce, context.signal)) {
    let rows = 0;
    let bytes = 0;
    for (const sample of samples) {
      rows += sample.rows;
      bytes += sample.bytes;
      for (const schema of sample.schemas)
        if (!firstFileWith.has(schema)) firstFileWith.set(schema, sample.file);
      if (sample.schema && sample.rows === 0) ofEmptyFiles.push(sample.schema);
      if (!sample.schema || sample.rows === 0) continue;
      const [[schema, firstFile]] = firstFileWith;
      // Inference makes a column of each key in any file.
      const haveKeys = NAMED_BY.get(schema) === 'keys' && NAMED_BY.get(sample.schema) === 'keys';
      if (haveKeys && context.options.column === 'auto') continue;
      if (!canUnite(schema, sample.schema))
        checkNames({ schema: sample.schema, file: sample.file }, { schema, file: firstFile }, context);
    }
    const ratio = reader.isCompressed(file) ? TYPICAL_COMPRESSION_RATIO : 1;
    files.push({
      path: file.path,
      size: file.size,
      modifiedMs: file.modifiedMs,
      version: file.version,
      stamp: file.stamp,
      bytesPerRow: Math.max(1, bytes) / Math.max(1, rows) / ratio,
    });
  }
  await requireKeys(found, (file) => {
    context.signal.throwIfAborted();
    return reader.unmetKeys?.(file);
  });
  const stored = firstFileWith.size > 0 ? [...firstFileWith.keys()] : ofEmptyFiles.slice(0, 1);
  const commonTypes = commonTypesOf(stored);
  const common = commonTypes.length > 0 ? new CommonTypes(commonTypes, context.columnSettings) : undefined;
  const own = stored.map((schema) => common?.schemaFor(schema) ?? schema);
  const union = stored.some((schema) => UNITABLE.has(schema)) ? unionOf(own, context.log) : undefined;
  const united = union && new Union(union);
  const schemas = own.map((schema) => united?.schemaFor(schema) ?? schema);
  const distinct = new Map(schemas.map((schema) => [JSON.stringify(schema), schema]));
  return { files, schemas: [...distinct.values()], union, ...(common && { commonTypes }) };
}

/** In order, and so is the first failure. The first file goes alone, since it may spare the others some reading. */
async function* sampled(
  reader: RowFiles,
  files: SourceFile[],
  atOnce: number,
  signal: AbortSignal,
): AsyncIterable<[SourceFile, Sample[]]> {
  const samplesOf = async (file: SourceFile): Promise<[SourceFile, Sample[]]> => {
    const samples = [];
    for await (const sample of reader.samples(file)) {
      signal.throwIfAborted();
      samples.push(sample);
    }
    return [file, samples];
  };
  for (let from = 0, to = 1; from < files.length; from = to, to += atOnce) {
    const some = files.slice(from, to).map(samplesOf);
    await Promise.allSettled(some);
    for (const result of some) yield await result;
  }
}
