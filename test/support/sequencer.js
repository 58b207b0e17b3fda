import { BaseSequencer } from 'vitest/node';

const LONG =
  /\/test\/(hdfs|distribute|plugins\/install|checkpoint|channel|storage\/s3|\w+\/failures|cli\/timeout)/;

/** Starts the files that take long first, so that none of them is left to run alone at the end. */
export class LongestFirst extends BaseSequencer {
  async sort(files) {
    const isLong = ({ moduleId }) => Number(LONG.test(moduleId));
    return (await super.sort(files)).sort((a, b) => isLong(b) - isLong(a));
  }
}
