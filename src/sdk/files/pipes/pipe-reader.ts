import { accessSync, constants, fstatSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { hashOf } from '../../../hash.js';
import { descriptorAt, isInputPipe } from '../../../storage/pipes.js';
import type { ReadContext } from '../../plugin/format.js';
import {
  DataxError,
  type Json,
  type Reader,
  type Schema,
  type Storage,
  type TaskContext,
} from '../../plugin/index.js';
import { readCompressionOf } from '../compression/codecs.js';
import { impliedBy } from '../file-names.js';
import { entryAt, type PathRules } from '../find-files.js';
import { formatNamed } from '../formats.js';
import { fileReader } from '../read/file-reader.js';
import type { FileSplit } from '../read/splits.js';
import { InputPipe } from './input-pipe.js';

const STDIN = 'stdin';
const ONE_TASK = { channels: 1, tablesApart: false, keepOrder: true, upserts: false, resumable: true };

type Context = ReadContext & { signal: AbortSignal };

/** A reader of local paths, as the job gives them, of which some are `-` or pipes. */
export async function pipeReader(
  local: Storage,
  given: string[],
  context: Context,
  rules: PathRules,
): Promise<Reader<FileSplit>> {
  const redirected = fileBehindStdin();
  const pipes = new Map<string, InputPipe>();
  const paths = given.map((path) => {
    if (!isInputPipe(path)) return resolve(path);
    const descriptor = path === '-' ? 0 : descriptorAt(path);
    if (descriptor === 0 && redirected) return STDIN;
    const name = descriptor === 0 ? STDIN : resolve(path);
    pipes.set(name, new InputPipe(name, descriptor, context.signal));
    return name;
  });
  const storage = withPipes(local, pipes, redirected);
  const files = await fileReader(storage, paths, context, {
    ...rules,
    // These names are no patterns, whatever they hold.
    filesAt: async (path, names) =>
      pipes.has(path) || path === STDIN ? [await entryAt(storage, path)] : rules.filesAt(path, names),
  });
  // A shell chooses the number of a descriptor.
  const names = paths.map((path) => (pipes.get(path)?.descriptor === undefined ? path : STDIN));
  return {
    ...files,
    // A redirected file is known in the same way as a pipe, so that one can finish the other's run.
    async openInput() {
      await files.check?.(ONE_TASK);
      return hashOf((await firstPosition(files, context.signal)) ?? null);
    },
    ...(pipes.size > 0 && readingOnce(files, [...pipes.values()], context)),
    place: () => ({ servers: [], names }),
    staysInProcessBy: `the pipe in "${rules.option}"`,
  };
}

/** Local files, and the pipes as if they were files too. `redirected` is the file behind stdin, if any. */
function withPipes(local: Storage, pipes: Map<string, InputPipe>, redirected: string | undefined): Storage {
  const fileAt = (path: string): string => (path === STDIN && redirected) || path;
  return {
    ...local,
    async stat(path) {
      const entry = pipes.get(path)?.entry ?? (await local.stat(fileAt(path)));
      return entry && { ...entry, path };
    },
    realPath: (path) => (pipes.has(path) ? Promise.resolve(path) : local.realPath(fileAt(path))),
    isBeingWritten: async (path) =>
      !pipes.has(path) && ((await local.isBeingWritten?.(fileAt(path))) ?? false),
    read: (path, start, end, version) =>
      pipes.get(path)?.read(start, end) ?? local.read(fileAt(path), start, end, version),
  };
}

/** The position after the next record, which has a checksum of all the text before it. */
async function nextPosition(
  files: Reader<FileSplit>,
  split: FileSplit,
  signal: AbortSignal,
  from?: Json,
): Promise<Json | undefined> {
  const task: TaskContext = { id: 0, signal, checkpoint: { from, maxRows: 1 }, dirty() {}, trace() {} };
  for await (const { position, memory } of files.read(split, task)) {
    memory.release();
    return position;
  }
  return undefined;
}

/** What an input is known by. Undefined if it has no record. */
async function firstPosition(files: Reader<FileSplit>, signal: AbortSignal): Promise<Json | undefined> {
  for await (const split of (await files.splits?.(1, ONE_TASK)) ?? [])
    return nextPosition(files, split, signal);
  return undefined;
}

/** What differs from a reader of files, where some input can be read only once. */
function readingOnce(
  files: Reader<FileSplit>,
  pipes: InputPipe[],
  context: Context,
): Partial<Reader<FileSplit>> {
  const { signal, log } = context;
  let schemas: Schema[] | undefined;
  const check = async (): Promise<void> => void (schemas = (await files.check?.(ONE_TASK)) ?? []);

  async function* splits(): AsyncIterable<FileSplit> {
    for await (const split of (await files.splits?.(1, ONE_TASK)) ?? [])
      yield pipes.every(({ isWhole }) => isWhole) ? split : { ...split, estimatedRows: undefined };
  }

  return {
    staysOnThread: true,
    async openInput(readsTwice) {
      // One program may feed several pipes, in any order.
      const keepsAll = readsTwice || pipes.length > 1 || needsWholeFile(pipes[0].path, context);
      await Promise.all(pipes.map((pipe) => (keepsAll ? pipe.awaitEnd() : pipe.awaitStart())));
      const wasWhole = pipes[0].isWhole;
      await check();
      const first = await firstPosition(files, signal);
      // A slow pipe has turned out to hold no row, so its size now tells whether it is blank.
      if (first === undefined && !wasWhole) await check();
      return hashOf(first ?? null);
    },
    check() {
      if (!schemas) log.warn(`${pipes[0].path} can be read only once, so its rows are not checked.`);
      return schemas ?? [];
    },
    missingInput: () => schemas && files.missingInput?.(),
    splits,
    async resumeSplit(saved, { position, done }) {
      const split = (await files.resumeSplit?.(saved, { position, done: false })) as FileSplit;
      if (!done) return split;
      for (const pipe of pipes) pipe.beginStreaming(signal);
      if ((await nextPosition(files, split, signal, position)) === undefined) return split;
      const problem = `${pipes[0].path} has more rows than the input that the unfinished run read to its end`;
      throw new DataxError(
        'STATE',
        `${problem}. Give it that input, or remove its rows and run with --restart`,
      );
    },
    read(split, task) {
      for (const pipe of pipes) pipe.beginStreaming(task.signal);
      return files.read(split, task);
    },
    whyNotAgain: () => (pipes[0].isSpent ? `${pipes[0].path} cannot be read twice` : undefined),
    destroy() {
      for (const pipe of pipes) pipe.close();
    },
  };
}

/** Containers and zip archives are read from their ends, and a dirty file is known by the checksum of all its bytes. */
function needsWholeFile(path: string, { formats, options }: ReadContext): boolean {
  const format = options.fileFormat ?? impliedBy(formats, path).fileFormat;
  const isContainer = formatNamed(formats, format)?.container ?? false;
  return isContainer || format === 'dirty' || readCompressionOf(path, options.compress) === 'zip';
}

/** The file that stdin was redirected from, if nothing has been read of it and it can be opened again. Only Linux tells. */
function fileBehindStdin(): string | undefined {
  try {
    const path = realpathSync.native('/dev/stdin');
    const own = fstatSync(0);
    const named = statSync(path);
    accessSync(path, constants.R_OK);
    const isSame = own.isFile() && own.size > 0 && own.dev === named.dev && own.ino === named.ino;
    return isSame && /^pos:\s*0$/m.test(readFileSync('/proc/self/fdinfo/0', 'utf8')) ? path : undefined;
  } catch {
    return undefined;
  }
}
