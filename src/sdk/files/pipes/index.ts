// Readers and writers whose local paths may be pipes. The code for those is loaded only if one is.

import { resolve } from 'node:path';
import { isInputPipe } from '../../../storage/pipes.js';
import type { ReadContext } from '../../plugin/format.js';
import type { Reader, Storage } from '../../plugin/index.js';
import type { PathRules } from '../find-files.js';
import { fileReader } from '../read/file-reader.js';
import type { FileSplit } from '../read/splits.js';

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
