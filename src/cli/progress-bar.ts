import { SingleBar } from 'cli-progress';
import type { PerfTrace } from '../report/perf-trace.js';
import { formatBytes, formatCount } from '../report/units.js';

const REFRESH_MS = 250;
const STEPS = 1000;
const CLEAR_LINE = '\r\x1b[K';

/** Draws a bar on the terminal while rows flow. Returns the function that removes it. */
export function showProgressBar(trace: PerfTrace): () => void {
  const bar = new SingleBar({
    format: '{bar} {percentage}% | {records} records | {rate} | ETA {remaining}',
    barsize: 20,
    barCompleteChar: '█',
    barIncompleteChar: '░',
    clearOnComplete: true,
    forceRedraw: true,
    // Otherwise it switches wrapping off for the log lines too.
    linewrap: true,
  });
  let started = false;

  // Logs and printed rows share the terminal, so each write wipes the bar first.
  const { stdout } = process;
  const write = stdout.write.bind(stdout);
  stdout.write = (...args: unknown[]): boolean => {
    if (started) process.stderr.write(CLEAR_LINE);
    return write(...(args as Parameters<typeof write>));
  };

  const timer = setInterval(() => {
    if (trace.tasks.length === 0) return;
    const { recordsRead, bytes } = trace.totals;
    const seconds = (performance.now() - trace.transferStart) / 1000;
    const done = fractionDone(trace);
    const payload = {
      records: formatCount(recordsRead),
      rate: `${formatCount(recordsRead / seconds)}/s, ${formatBytes(bytes / seconds)}/s`,
      remaining: done > 0 ? formatDuration((seconds * (1 - done)) / done) : 'unknown',
    };
    if (started) bar.update(done * STEPS, payload);
    else bar.start(STEPS, done * STEPS, payload);
    started = true;
  }, REFRESH_MS);

  return () => {
    clearInterval(timer);
    stdout.write = write;
    if (!started) return;
    bar.stop();
    process.stderr.write(CLEAR_LINE);
  };
}

/** By rows where the reader estimated them, else by tasks. An estimate may be low, so it never gives 100%. */
function fractionDone({ tasks, totals, finished }: PerfTrace): number {
  const expected = tasks.reduce(
    (sum, { status, recordsRead, estimatedRows = NaN }) =>
      sum + (status === 'succeeded' ? recordsRead : Math.max(recordsRead / 0.99, estimatedRows)),
    0,
  );
  return expected > 0 ? totals.recordsRead / expected : finished;
}

function formatDuration(seconds: number): string {
  const whole = Math.ceil(seconds);
  if (whole < 60) return `${whole}s`;
  const minutes = Math.floor(whole / 60);
  return minutes < 60 ? `${minutes}m ${whole % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}
