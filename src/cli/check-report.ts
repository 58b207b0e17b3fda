import type { Failure } from '../errors.js';
import { openOutputFile } from './output.js';

/** Programs read these, so fields are only ever added. */
interface CheckedJob {
  file: string;
  status: 'succeeded' | 'failed';
  /** The first of `errors`. */
  error: Failure | null;
  errors: Failure[];
  warnings: string[];
}

/** What `datax check --report` writes. Its outer fields are those of a run's report. */
export class CheckReport {
  private readonly jobs: CheckedJob[] = [];
  private readonly startedAt = new Date();
  private writeFile?: (text: string) => void;

  constructor(
    private readonly path: string | undefined,
    private jobPaths: string[],
  ) {}

  get hasFailed(): boolean {
    return this.jobs.some(({ error }) => error);
  }

  /** Empties the file, so that a check that is killed leaves no earlier success behind. */
  open(jobPaths: string[]): void {
    this.jobPaths = jobPaths;
    if (this.path !== undefined) this.writeFile ??= openOutputFile('--report', this.path, 'w', jobPaths);
  }

  add(file: string, errors: Failure[], warnings: string[]): void {
    const error = errors.at(0) ?? null;
    this.jobs.push({ file, status: error ? 'failed' : 'succeeded', error, errors, warnings });
  }

  /** `failure` is what has kept the command from checking the jobs. */
  write(offline: boolean, failure?: Failure): void {
    const { jobs, startedAt } = this;
    const error = failure ?? jobs.find((job) => job.error)?.error ?? null;
    const report = {
      version: 1,
      status: error ? 'failed' : 'succeeded',
      error,
      offline,
      startedAt: startedAt.toISOString(),
      elapsedMs: Date.now() - startedAt.getTime(),
      jobs,
    };
    this.open(this.jobPaths);
    this.writeFile?.(`${JSON.stringify(report, null, 2)}\n`);
  }
}
