import type { JobConfig } from '../config/job-config.js';
import type { JobRequest } from '../config/load.js';
import type { Search } from './unfinished-date.js';

/** Has a job with a `${date:}` go by the date of its unfinished run, if it has one. Only such a job loads the code for that. */
export function withRunDate(
  request: JobRequest,
  search: Search,
  beforeSearch?: (config: JobConfig) => Promise<void>,
): JobRequest {
  if (request.date !== undefined || request.onlyVerifies) return request;
  const takesAny = request.unfinished === 'resume';
  return {
    ...request,
    chooseMoment: async (job) => {
      await beforeSearch?.(job.config);
      return (await import('./unfinished-date.js')).unfinishedMoment(job, { ...search, takesAny });
    },
  };
}
