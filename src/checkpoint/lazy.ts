import type * as Runs from '../run/checkpointed.js';

/** A small job's time is mostly the loading of code, so one without checkpoints leaves this out. */
export function withCheckpoints(): Promise<typeof Runs> {
  return import('../run/checkpointed.js');
}
