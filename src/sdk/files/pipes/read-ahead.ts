import { on } from 'node:events';
import { Worker } from 'node:worker_threads';
import { homePath } from '../../../home.js';
import type { Chunks } from '../../plugin/index.js';

export interface ChunkSource extends Chunks {
  destroy(): void;
}

/**
 * Reads a pipe or socket on a thread of its own. A pipe holds only 64 KiB, so the program that writes it would otherwise stand
 * still whenever the job works on a batch.
 */
export function readAhead(fd: number): ChunkSource {
  const worker = new Worker(homePath('dist/read-ahead-thread.js'), { workerData: fd, execArgv: [] });
  const answers = on(worker, 'message') as AsyncIterable<[Uint8Array | null]>;
  return {
    async *[Symbol.asyncIterator]() {
      worker.postMessage('next');
      for await (const [bytes] of answers) {
        if (!bytes) return;
        worker.postMessage('next');
        yield Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
      }
    },
    destroy: () => void worker.terminate(),
  };
}
