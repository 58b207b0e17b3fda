// Statements that do not depend on each other share one round trip, on a session that `pipelines`.

import type { Awaitable } from '../plugin/contract.js';
import type { Session } from './session.js';

const MOST_AT_ONCE = 256;

/**
 * Does some work for each item: all at once if the session pipelines, and otherwise in turn. It throws the first
 * item's error that there is, but the work for later items may have run by then.
 */
export async function mapTogether<Item, Result>(
  { pipelines }: Pick<Session, 'pipelines'>,
  items: readonly Item[],
  work: (item: Item) => Awaitable<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  const step = pipelines ? MOST_AT_ONCE : 1;
  for (let from = 0; from < items.length; from += step) {
    const running = items.slice(from, from + step).map(async (item) => work(item));
    for (const outcome of await Promise.allSettled(running)) {
      if (outcome.status === 'rejected') throw outcome.reason;
      results.push(outcome.value);
    }
  }
  return results;
}

/** `mapTogether` for steps of different kinds. The first statements of the steps reach the server in their order. */
export function together<Results extends unknown[]>(
  session: Pick<Session, 'pipelines'>,
  ...steps: { [Index in keyof Results]: () => Awaitable<Results[Index]> }
): Promise<Results> {
  return mapTogether(session, steps, (step) => step()) as Promise<Results>;
}
