import type { Split, SplitNeeds } from '../../../plugin/index.js';
import type { Range, RowFiles, SourceFile } from './row-files.js';
import type { SurveyedFile } from './survey.js';

// A smaller part is read in less time than a task takes to start.
const SMALLEST_RANGE_BYTES = 8 << 20;
// Each task costs a connection or an output file.
const MOST_FILE_TASKS = 1000;

export interface FileSplit extends Split {
  files: SourceFile[];
  /** Only this part of the one file. */
  range?: Range;
}

/** A task for each file, unless there are very many, and several for one that is more than a channel's share. */
export async function* splitFiles(
  reader: RowFiles,
  files: SurveyedFile[],
  channels: number,
  { keepOrder }: SplitNeeds,
  signal: AbortSignal,
): AsyncGenerator<FileSplit, void, void> {
  if (files.length === 0) return yield { label: 'no files', files: [] };
  if (keepOrder) return yield wholeFiles(files);
  const totalBytes = files.reduce((sum, { size }) => sum + size, 0);
  const filesPerTask = Math.ceil(files.length / MOST_FILE_TASKS);
  const waiting: SurveyedFile[] = [];
  for (const file of files) {
    const fairCount = Math.round((channels * file.size) / Math.max(1, totalBytes));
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
