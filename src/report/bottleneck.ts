import type { Phases } from './task-stats.js';

export interface Bottleneck {
  side: 'reader' | 'writer' | 'limit';
  sentence: string;
}

/** Judges by how the writers spent their time: busy, or waiting for readers that were slow or held back. */
export function findBottleneck(phases: Phases): Bottleneck {
  const sum = (...names: string[]): number => names.reduce((total, name) => total + (phases[name] ?? 0), 0);
  const writing = sum('WRITE_TASK_INIT', 'WRITE_TASK_DATA', 'WRITE_TASK_POST');
  const reading = sum('READ_TASK_DATA');
  const limited = sum('WAIT_LIMIT_TIME');
  const share = (time: number): string =>
    `${Math.min(100, Math.round((time / sum('TASK_TOTAL')) * 100))}% of the tasks' time`;
  if (limited > reading && limited > writing && limited > sum('TASK_TOTAL') / 2) {
    return {
      side: 'limit',
      sentence: `The bottleneck is the speed limit, which held records back for ${share(limited)}.`,
    };
  }
  return writing > reading
    ? { side: 'writer', sentence: `The bottleneck is the writer, which was busy for ${share(writing)}.` }
    : { side: 'reader', sentence: `The bottleneck is the reader, which was busy for ${share(reading)}.` };
}
