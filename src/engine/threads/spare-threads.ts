import { Worker } from 'node:worker_threads';
import { homePath } from '../../home.js';
import type { PluginSpec } from '../../loader/catalog.js';

// Socket buffers are freed only by a collection; a small young generation makes those frequent and cheap.
const RESOURCE_LIMITS = { maxYoungGenerationSizeMb: 4 };

/** Starts worker threads, some of them ahead of need, since one takes as long to start as a large file to divide. */
export class SpareThreads {
  private readonly spare: Worker[] = [];
  private isClosed = false;

  /** Returns the first so many. They load the code of those plugins that are built in. */
  prepare(count: number, plugins: PluginSpec[]): Worker[] {
    const entries = plugins.filter(({ isBuiltIn }) => isBuiltIn).map(({ entry }) => entry);
    while (!this.isClosed && this.spare.length < count) {
      const worker = startWorker(entries);
      // One that cannot start is not handed out, so that the next meets the error where it is reported.
      worker.on(
        'error',
        () => this.spare.includes(worker) && this.spare.splice(this.spare.indexOf(worker), 1),
      );
      this.spare.push(worker);
    }
    return this.spare.slice(0, count);
  }

  take(): Worker {
    return this.spare.shift() ?? startWorker([]);
  }

  discard(): void {
    for (const worker of this.spare.splice(0)) void worker.terminate();
  }

  /** A check that a stopped job has left behind may still ask for threads, which would keep the process alive. */
  close(): void {
    this.isClosed = true;
    this.discard();
  }
}

function startWorker(entries: string[]): Worker {
  return new Worker(homePath('dist/worker.js'), {
    workerData: entries,
    resourceLimits: RESOURCE_LIMITS,
    stdout: true,
    // Those of a program that calls runJob may not suit a worker, as --input-type does not.
    execArgv: process.execArgv.filter((flag) => /^--cpu-prof($|.*=)/.test(flag)),
  });
}
