import { pino, type DestinationStream } from 'pino';
import type { Level, LogEntry, LogSink } from './logger.js';
import { printable, printableLines } from './printable.js';

export type LogFormat = 'text' | 'json';

type TimedEntry = LogEntry & { time: string };

/**
 * Formats the entries from `lowest` on, with `toLine` if the format is text. It works on this thread, since a pino
 * transport would start another, which a small job cannot afford.
 */
export function createOutput(
  format: LogFormat,
  lowest: Level | 'silent',
  write: (line: string) => void,
  toLine: (entry: TimedEntry) => string = toDataxLine,
): LogSink {
  const stream: DestinationStream = {
    write(json) {
      if (format === 'json') return write(printableLines(json));
      const { msg, ...entry } = JSON.parse(json) as TimedEntry & { msg: string };
      write(toLine({ ...entry, message: msg }));
    },
  };
  const formatters = { level: (label: string) => ({ level: label }) };
  const output = pino(
    { level: lowest, base: null, formatters, timestamp: pino.stdTimeFunctions.isoTime },
    stream,
  );
  return ({ level, job, thread, logger, message }) => output[level]({ job, thread, logger, msg: message });
}

function toDataxLine({ time, level, job, thread, logger, message }: TimedEntry): string {
  const date = new Date(time);
  const stamp = new Date(date.getTime() - date.getTimezoneOffset() * 60_000)
    .toISOString()
    .slice(0, -1)
    .replace('T', ' ');
  const origin = job === undefined ? thread : `${printable(job)}:${thread}`;
  return `${stamp} [${origin}] ${level.toUpperCase().padEnd(5)} ${logger} - ${printableLines(message)}\n`;
}
