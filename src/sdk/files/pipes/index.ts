// Readers and writers whose local paths may be pipes. The code for those is loaded only if one is.

import { resolve } from 'node:path';
import { isInputPipe, outputPipeOf } from '../../../storage/pipes.js';
import type { ReadContext } from '../../plugin/format.js';
import { DataxError, type Reader, type Storage, type Writer } from '../../plugin/index.js';
import type { PathRules } from '../find-files.js';
import { fileReader } from '../read/file-reader.js';
import type { FileSplit } from '../read/splits.js';
import { fileWriter } from '../write/file-writer.js';
import type { FileTarget, OutputContext } from '../write/output-files.js';

/** A `fileReader` of paths as a job gives them. A local one may be relative, `-` for stdin, or a pipe. */
export async function fileOrPipeReader(
  storage: Storage,
  paths: string[],
  context: ReadContext & { signal: AbortSignal },
  rules: PathRules,
): Promise<Reader<FileSplit>> {
  if (storage.address === undefined && paths.some(isInputPipe))
    return (await import('./pipe-reader.js')).pipeReader(storage, paths, context, rules);
  const absolute = paths.map((path) => resolve(path));
  return fileReader(storage, absolute, context, rules);
}

/** A `fileWriter` for the job's own `path`. A local one may be relative, `-` for stdout, or lead to a pipe or a device. */
export async function fileOrPipeWriter(
  storage: Storage,
  context: OutputContext,
): Promise<Writer<FileTarget>> {
  const { options } = context;
  const pipe = storage.address === undefined ? outputPipeOf(options) : undefined;
  if (pipe !== undefined) return (await import('./pipe-writer.js')).pipeWriter(pipe, context);
  const missing = (['fileName', 'writeMode'] as const).filter((key) => options[key] === undefined);
  if (missing.length > 0) {
    const problems = missing.map((key) => `${key} is missing or blank`).join(', and ');
    throw new DataxError('CONFIG', `${problems}. Only a pipe, such as "path": "-", needs none`);
  }
  return fileWriter(storage, resolve(options.path), context);
}
