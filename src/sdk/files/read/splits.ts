import type { JsonObject } from '../../../json.js';
import type { Progress } from '../../plugin/checkpoints.js';
import {
  DataxError,
  type Batch,
  type Schema,
  type Split,
  type SplitNeeds,
  type Storage,
  type TaskContext,
} from '../../plugin/index.js';
import { Bookmark, type FilePosition } from './bookmark.js';
import type { Range, RowFiles, SourceFile } from './row-files.js';
import type { Survey, SurveyedFile } from './survey.js';
import { Union } from './union.js';

// A smaller part is read in less time than a task takes to start.
const SMALLEST_RANGE_BYTES = 8 << 20;
// Each task costs a connection or an output file.
const MOST_FILE_TASKS = 1000;

/** One task's share of the files. It is part of the stored format. */
export interface FileSplit extends Split {
  files: SourceFile[];
  /** Only this part of the one file. */
  range?: Range;
  /** The columns of all the job's files together, if they differ. */
  union?: JsonObject[];
  /** The types that those files share where their own differ. */
  commonTypes?: JsonObject[];
}

/** A task for each file, unless there are very many, and several for one that is more than a channel's share. */
export async function* splitFiles(
  reader: RowFiles,
  files: SurveyedFile[],
  channels: number,
  { keepOrder, atOnce = channels }: SplitNeeds,
  signal: AbortSignal,
): AsyncGenerator<FileSplit, void, void> {
  if (files.length === 0) return yield { label: 'no files', files: [] };
  if (keepOrder) return yield wholeFiles(files);
  const totalBytes = files.reduce((sum, { size }) => sum + size, 0);
  const filesPerTask = Math.ceil(files.length / MOST_FILE_TASKS);
  const waiting: SurveyedFile[] = [];
  for (const file of files) {
    const fairCount = Math.round((Math.min(channels, atOnce) * file.size) / Math.max(1, totalBytes));
    const ranges = await reader.divide(
      file,
      Math.min(fairCount, Math.floor(file.size / SMALLEST_RANGE_BYTES)),
      signal,
    );
    if (ranges.length === 0) waiting.push(file);
    const mustGo = ranges.length > 0 || waiting.length === filesPerTask || file === files.at(-1);
    if (mustGo && waiting.length > 0) yield wholeFiles(waiting.splice(0));
    for (const range of ranges) {
      const estimatedRows = Math.ceil((range.end - range.offset) / file.bytesPerRow);
      yield { ...wholeFiles([file]), range, label: `${file.path} from line ${range.line}`, estimatedRows };
    }
  }
}

function wholeFiles(files: SurveyedFile[]): FileSplit {
  return {
    label: files.length > 1 ? `${files[0].path} and ${files.length - 1} more` : files[0].path,
    estimatedRows: Math.ceil(files.reduce((sum, { size, bytesPerRow }) => sum + size / bytesPerRow, 0)),
    files: files.map(({ path, size, modifiedMs, version, stamp }) => ({
      path,
      size,
      modifiedMs,
      version,
      stamp,
    })),
  };
}

/** Gives each split the columns that its rows are to have, since its task may run where the other files were not seen. */
export async function* withColumns(
  splits: AsyncIterable<FileSplit>,
  { union, commonTypes }: Pick<Survey, 'union' | 'commonTypes'>,
): AsyncGenerator<FileSplit, void, void> {
  const columns = {
    ...(union && { union }),
    ...(commonTypes && { commonTypes }),
  } as unknown as Partial<FileSplit>;
  for await (const split of splits) yield { ...split, ...columns };
}

/** `file` is an index into the split's files. */
type SplitPosition = FilePosition & { file: number };

/** Under checkpoints, it starts after the task's position and gives each batch its own. */
export async function* readSplit(
  { files, range, union }: FileSplit,
  task: TaskContext,
  read: RowFiles['read'],
): AsyncIterable<Batch> {
  const { checkpoint } = task;
  const united = union && new Union(union as unknown as Schema);
  const from = checkpoint?.from as SplitPosition | undefined;
  for (let file = from?.file ?? 0; file < files.length; file++) {
    const bookmark =
      checkpoint && (await Bookmark.create(file === from?.file ? from : undefined, checkpoint.maxRows));
    for await (const own of read(files[file], task.dirty.bind(task), range, bookmark)) {
      const batch = united?.widen(own) ?? own;
      yield bookmark ? batch.withPosition({ ...(batch.position as FilePosition), file }) : batch;
    }
  }
}

/**
 * A stored split with its files as they are now. One may have been corrected where it has not been read yet, which
 * the position's checksum shows, unless it was cut into ranges.
 */
export async function resumeSplit(
  storage: Storage,
  split: FileSplit,
  { position, done }: Progress,
): Promise<FileSplit> {
  const current = done || split.range ? Infinity : ((position as SplitPosition | undefined)?.file ?? 0);
  const files = [];
  for (const [index, file] of split.files.entries()) {
    const { size, modifiedMs, version, stamp } = (await storage.stat(file.path)) ?? file;
    const isSame = version ? version === file.version : modifiedMs === file.modifiedMs;
    if (index < current && (size !== file.size || !isSame)) {
      const advice =
        'Put it back as it was, or run with --restart, which discards the progress but not the rows that were written';
      throw new DataxError(
        'STATE',
        `${file.path} has changed since the unfinished run read from it. ${advice}`,
      );
    }
    files.push({ path: file.path, size, modifiedMs, version, stamp });
  }
  return { ...split, files };
}
