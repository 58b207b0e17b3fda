import { randomUUID } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { DataxError } from '../errors.js';
import type { RunOptions } from './invocation.js';
import { formatMetrics, type Outcome } from './metrics.js';
import { isSameFile, writingTo } from './output-file.js';

const FLAG = '--metrics-file';

/** Fails now if the file could not be written at the end. It keeps the last run's figures until then. */
export function checkMetricsFile(path: string, { request, report, logFile }: RunOptions): void {
  const others = { 'the job file': request.location, 'the report': report, 'the log file': logFile };
  for (const [what, other] of Object.entries(others))
    if (other !== undefined && (resolve(path) === resolve(other) || isSameFile(path, other)))
      throw new DataxError('USAGE', `${FLAG} must not be ${what}`);
  writingTo(FLAG, path, () => {
    // The rename would replace a device such as /dev/null.
    if (/(^|\/)$/.test(path) || statSync(path, { throwIfNoEntry: false })?.isFile() === false)
      throw new Error('it is not a regular file');
    mkdirSync(dirname(path), { recursive: true });
    readPrevious(path);
    withTemporaryCopy(path, '\n', () => {});
  });
}

/** Replaces the file in one step, so that a collector reads either the old run or the new one. */
export function writeMetrics(path: string, outcome: Outcome): void {
  // The result belongs to the copy that is running.
  if (outcome.code === 'BUSY') return;
  writingTo(FLAG, path, () => {
    // Unlike job.name, the file's name is known when the job cannot be read, and is unique in its folder.
    const text = formatMetrics(basename(path, '.prom'), outcome, readPrevious(path));
    withTemporaryCopy(path, text, renameSync);
  });
}

function readPrevious(path: string): string {
  return existsSync(path) ? readFileSync(path, 'utf8') : '';
}

function withTemporaryCopy(
  path: string,
  text: string,
  use: (temporary: string, target: string) => void,
): void {
  const target = existsSync(path) ? realpathSync(path) : path;
  // node_exporter reads every name that ends in .prom.
  const temporary = join(dirname(target), `.datax-${randomUUID()}.tmp`);
  try {
    writeFileSync(temporary, text, { flag: 'wx', flush: true });
    use(temporary, target);
  } finally {
    rmSync(temporary, { force: true });
  }
}
