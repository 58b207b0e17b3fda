import type { ByteSink } from '../../plugin/index.js';

/** Lets go of the sink if `work` fails. */
export async function orAbort(sink: ByteSink, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    await Promise.allSettled([sink.abort()]);
    throw error;
  }
}
