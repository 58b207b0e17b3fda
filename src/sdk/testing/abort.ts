import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { homePath } from '../../home.js';
import type { Schema } from '../../record/column.js';
import type { Row } from '../../record/row-packer.js';
import { settlesWithin } from '../../stopping.js';
import { assertThat } from './check.js';
import type { Subject } from './rig.js';

const LINGER_MS = 3000;

export interface AbortScene {
  subject: Subject;
  /** For a writer. */
  columns?: Schema;
  rows?: readonly Row[];
}

/** Aborts the plugin in mid-task on a thread of its own, which can end only if nothing is left running or open. */
export async function checkAbort(scene: AbortScene): Promise<void> {
  const worker = new Worker(homePath('dist/abort-worker.js'), {
    workerData: scene,
    execArgv: [],
    stdout: true,
  });
  worker.stdout.resume();
  const exited = once(worker, 'exit');
  try {
    const [found] = (await Promise.race([once(worker, 'message'), exited])) as [
      { files: string[]; running: string[] } | number,
    ];
    assertThat(typeof found === 'object', 'The plugin never returned after the abort');
    assertThat(
      found.files.length === 0,
      `After abort and destroy, it still has open: ${found.files.join(', ')}`,
    );
    assertThat(
      await settlesWithin(exited, LINGER_MS),
      `After abort and destroy, it still has running: ${found.running.join(', ')}`,
    );
    await exited;
  } finally {
    await worker.terminate();
  }
}
