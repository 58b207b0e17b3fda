import type { Progress } from '../../../plugin/checkpoints.js';
import { DataxError, type Batch, type Storage, type TaskContext } from '../../../plugin/index.js';
import { Bookmark, type FilePosition } from './bookmark.js';
import type { RowFiles } from './row-files.js';
import type { FileSplit } from './splits.js';

/** `file` is an index into the split's files. */
type SplitPosition = FilePosition & { file: number };

/** Under checkpoints, it starts after the task's position and gives each batch its own. */
export async function* readSplit(
  { files, range }: FileSplit,
  task: TaskContext,
  read: RowFiles['read'],
): AsyncIterable<Batch> {
  const { checkpoint } = task;
  const from = checkpoint?.from as SplitPosition | undefined;
  for (let file = from?.file ?? 0; file < files.length; file++) {
    const bookmark =
      checkpoint && (await Bookmark.create(file === from?.file ? from : undefined, checkpoint.maxRows));
    for await (const batch of read(files[file], task.dirty.bind(task), range, bookmark))
      yield bookmark ? batch.withPosition({ ...(batch.position as FilePosition), file }) : batch;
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
