import { BaseSequencer } from 'vitest/node';

const LONGEST = [
  'plugins/install',
  'hdfs/cluster',
  'distribute/runs',
  'plugins/conformance',
  'checkpoint/spool-crashes',
  'plugins/duckdb',
  'tables/kills',
  'hdfs/',
  'kafka/',
  'elasticsearch/',
  'distribute/',
  'checkpoint/',
  'channel/',
  'mysql/failures',
  'postgresql/failures',
  'storage/s3',
  'ftp/',
  'cli/timeout',
  'mongodb/',
  'clickhouse/',
  'fleet/',
  'across/far',
  'storage/connections',
  'formats/orc',
  'nightly/',
  '',
];

/** Starts the files that take long first, so that none of them is left to run alone at the end. */
export class LongestFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => LONGEST.findIndex((start) => moduleId.includes(`/test/${start}`));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}
