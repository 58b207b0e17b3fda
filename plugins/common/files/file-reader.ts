import type { Reader, Storage } from 'datax-ts/plugin';
import { entryAt, findFiles, type PathRules } from './find-files.js';
import { serversOf } from '../storage/paths.js';
import { Bookmark } from '../format/read/bookmark.js';
import type { ReadContext } from '../format/read/options.js';
import { readSplit, resumeSplit } from '../format/read/resume.js';
import type { RowFiles, SourceFile } from '../format/read/row-files.js';
import { splitFiles, type FileSplit } from '../format/read/splits.js';
import { survey, type SurveyedFile } from '../format/read/survey.js';
import { rowFiles } from './input-formats.js';

const LARGEST_EMPTY_ARCHIVE_BYTES = 4096;

/** Reads rows from the files at absolute paths. */
export async function fileReader(
  storage: Storage,
  paths: string[],
  context: ReadContext & { signal: AbortSignal },
  rules: PathRules,
): Promise<Reader<FileSplit>> {
  // In a file that has been replaced since it was listed, the offsets of a split mean nothing.
  const versions = new Map<string, string | undefined>();
  const pin = <File extends SourceFile>(listed: File[]): File[] => {
    for (const { path, version } of listed) if (version) versions.set(path, version);
    return listed;
  };
  const read: Storage['read'] = (path, start, end) => storage.read(path, start, end, versions.get(path));
  const reader = await rowFiles({ ...storage, read }, context);
  let files: SurveyedFile[] = [];
  return {
    place: () => ({ servers: serversOf(storage), names: paths }),
    async check() {
      const found = pin(await findFiles(storage, paths, rules, context.log));
      const surveyed = await survey(reader, found, context, rules.filesAtOnce);
      files = surveyed.files;
      return surveyed.schemas;
    },
    async missingInput() {
      for (const file of files) if (await hasContent(reader, file)) return undefined;
      const places = paths.map((path) => (storage.address ?? '') + path).join(', ');
      return `${files.length > 0 ? 'only empty files were' : 'no file was'} found at ${places}`;
    },
    splits: (channels, needs) => splitFiles(reader, files, channels, needs, context.signal),
    async resumeSplit(saved, progress) {
      const split = saved as FileSplit;
      // An empty folder passes the check, but a file channel must learn that its source has gone.
      if (files.length === 0 && !progress.done)
        for (const { path } of split.files) await entryAt(storage, path, rules.option);
      return resumeSplit(storage, split, progress);
    },
    read: (split, task) => readSplit(reader, { ...split, files: pin(split.files) }, task),
  };
}

/** A producer that fails in a pipe to gzip leaves a file that has bytes and unpacks to none. */
async function hasContent(reader: RowFiles, file: SourceFile): Promise<boolean> {
  if (file.size === 0) return false;
  if (file.size > LARGEST_EMPTY_ARCHIVE_BYTES || !reader.isCompressed(file)) return true;
  return (await reader.contentId(file)) !== (await Bookmark.create()).contentId;
}
