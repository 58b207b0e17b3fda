import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { JobRequest } from '../config/load.js';
import { isUrl } from '../config/source.js';
import { DataxError, toFailure, type Failure } from '../errors.js';
import { forEachContent } from './with-job.js';

/** `datax check JOB…`. Returns the exit status. */
export async function checkCommand(requests: JobRequest[], isOffline: boolean): Promise<number> {
  const jobs = requests.flatMap((request) =>
    jobsAt(request.location).map((location) => ({ ...request, location })),
  );
  let [failed, warned] = [0, 0];
  for (const request of jobs) {
    const warnings: string[] = [];
    let failure: Failure | undefined;
    await forEachContent(
      request,
      (message) => warnings.push(message),
      ({ container }) => container.check(isOffline),
    ).catch((error: unknown) => (failure = toFailure(error)));
    if (failure) failed++;
    else if (warnings.length > 0) warned++;
    const notes = [...(failure ? [`[${failure.code}] ${failure.message}`] : []), ...warnings];
    const verdict = failure ? 'FAILED' : warnings.length > 0 ? 'warned' : 'ok';
    // A URL may hold a login or a token.
    const name = request.location.replace(/^(https?:\/\/)(?:[^/]*@)?([^?]*).*/is, '$1$2');
    const lines = [
      `${verdict.padEnd(6)}  ${name}`,
      ...notes.flatMap((note) => note.split('\n')).map((line) => `        ${line}`),
    ];
    process.stdout.write(`${lines.join('\n')}\n`);
  }
  const counts = `${jobs.length - failed - warned} ok, ${warned} with warnings, ${failed} failed`;
  process.stdout.write(`${jobs.length} job(s) checked${isOffline ? ' offline' : ''}: ${counts}.\n`);
  return failed > 0 ? 1 : 0;
}

/** A folder stands for the `.json` files in it and below it. */
function jobsAt(location: string): string[] {
  if (isUrl(location) || !statSync(location, { throwIfNoEntry: false })?.isDirectory()) return [location];
  const names = (readdirSync(location, { recursive: true }) as string[]).filter(
    (name) =>
      /\.json$/i.test(name) && !/(^|\/)(\.|node_modules\/|(plugin|package|package-lock)\.json$)/.test(name),
  );
  if (names.length === 0) throw new DataxError('JOB_SOURCE', `${location} holds no .json file`);
  return names.sort().map((name) => join(location, name));
}
