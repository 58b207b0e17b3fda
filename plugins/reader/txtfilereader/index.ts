import { resolve } from 'node:path';
import { defineReader } from 'datax-ts/plugin';
import type { ReadOptions } from '../../common/format/read/options.js';
import { splitFiles, type FileSplit } from '../../common/format/read/splits.js';
import { survey, type SurveyedFile } from '../../common/format/read/survey.js';
import { TextFiles } from '../../common/format/read/text-files.js';
import { findFiles } from '../../common/storage/find-files.js';
import { localStorage } from '../../common/storage/local.js';

export default defineReader<ReadOptions & { path: string[] }, FileSplit>(async (context) => {
  const { options, log, signal } = context;
  const texts = await TextFiles.create(localStorage, context);
  let files: SurveyedFile[] = [];
  return {
    async check() {
      const paths = options.path.map((path) => resolve(path));
      const surveyed = await survey(texts, await findFiles(localStorage, paths, log), context);
      files = surveyed.files;
      return surveyed.schemas;
    },
    splits: (channels, needs) => splitFiles(texts, files, channels, needs, signal),
    async *read(split, task) {
      for (const file of split.files) yield* texts.read(file, task.dirty.bind(task), split.range);
    },
  };
});
