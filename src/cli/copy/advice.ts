// The engine's errors name the keys of a job, so a copy adds the flags that stand for them.

import type { RerunFlags } from '../run-job.js';
import type { Wishes } from './wishes.js';

const JOB_KEY = /\b[a-z]+[A-Z]\w+|\bjob\.\w|"(round|encoding|compress|format|column)"/;

export function adviceOn(
  message: string,
  { mode, restart, resetMark }: Wishes & RerunFlags,
): string | undefined {
  const says = (pattern: RegExp): boolean => pattern.test(message);
  if (says(/requireEmptyTarget/)) {
    // Appending would repeat the rows of the run that was given up.
    return restart || resetMark
      ? 'To start again, give --mode replace or --mode upsert.'
      : 'To add to those rows, give --mode append or --mode upsert. To replace them, give --mode replace.';
  }
  if (says(/"createTable": true\b/) && says(/"full"|go without/))
    return 'A copy does so without --schema full.';
  if (says(/columnTypes has/)) return 'Those keys are from --column-type.';
  if (says(/has lost the rows/)) return 'To go on without those rows, give --mode upsert or --mode append.';
  if (says(/writeMode \w+ cannot be used with a spool/))
    return 'Copy into a folder, such as out/, with --mode append.';
  if (says(/nonConflict/)) return 'To replace it, give --mode replace.';
  if (says(/requireKey/))
    return 'Name the key of a new table with --key, or add one to a table that exists. To only add rows, give --mode append.';
  const evolve = says(/onSchemaChange/)
    ? 'A copy evolves its table with --set writer.onSchemaChange=evolve.'
    : undefined;
  if (says(/column counts differ|matchByName/))
    return `Name the columns to fill with --set writer.column=a,b, in the source's order. ${evolve ?? ''}`.trim();
  if (evolve) return evolve;
  if (says(/writeMode names/)) return 'Those names are from --key.';
  if (mode === 'append' && says(/duplicate (entry|key)|unique constraint/i))
    return 'To update the rows whose key exists, give --mode upsert.';
  if (says(/username (is missing|and password)/))
    return 'A URL takes its user before an @, and its password from DATAX_SOURCE_PASSWORD or DATAX_TARGET_PASSWORD.';
  if (says(/(Set|Check) "(fileFormat|compress)"/))
    return 'A copy takes these as --format or --from-format, such as jsonl or csv.gz.';
  if (says(JOB_KEY) && !says(/--set/))
    return 'A copy takes such a key as --set reader.KEY=VALUE, --set writer.KEY=VALUE or --set job.setting.KEY=VALUE.';
  return undefined;
}
