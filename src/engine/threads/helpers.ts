// Has spare threads do some of a reader's work before its tasks begin.

import type { Worker } from 'node:worker_threads';
import { DataxError, type Failure } from '../../errors.js';
import type { Json } from '../../json.js';
import type { PluginSpec } from '../../loader/catalog.js';
import type { ColumnOptions } from '../../record/column-settings.js';

export interface Assistance {
  type: 'assist';
  reader: PluginSpec;
  column: ColumnOptions;
  work: Json;
}

export type Assisted = { result: Json } | { failure: Failure };

/** The thread stays spare, and its first tasks find their code compiled. */
export function askForHelp(worker: Worker, message: Assistance): Promise<Json> {
  return new Promise((resolve, reject) => {
    const onExit = (): void => reject(new DataxError('INTERNAL', 'a worker thread ended early'));
    worker.once('exit', onExit).once('message', (answer: Assisted) => {
      worker.off('exit', onExit);
      if ('result' in answer) resolve(answer.result);
      else reject(new DataxError(answer.failure.code, answer.failure.message));
    });
    worker.postMessage(message);
  });
}
