import { pino, type DestinationStream } from 'pino';
import type { Level, LogEntry, LogSink } from './logger.js';
import { printableLines } from './printable.js';

export type LogFormat = 'text' | 'json';

export interface Destination {
  /** The lowest level that is written. */
  level: Level | 'silent';
  write: (line: string) => void;
}

/** Formats log entries on this thread. A pino transport would start another, which a small job cannot afford. */
export function createOutput(format: LogFormat, destinations: Destination[]): LogSink {
  const loggers = destinations.map(({ level, write }) => {
    const stream: DestinationStream = {
      write: (line) => write(format === 'json' ? printableLines(line) : toDataxLine(line)),
    };
    const formatters = { level: (label: string) => ({ level: label }) };
    return pino({ level, base: null, formatters, timestamp: pino.stdTimeFunctions.isoTime }, stream);
  });
  return ({ level, thread, logger, message }) => {
    for (const destination of loggers) destination[level]({ thread, logger, msg: message });
  };
}

function toDataxLine(json: string): string {
  const { time, level, thread, logger, msg } = JSON.parse(json) as LogEntry & { time: string; msg: string };
  const date = new Date(time);
  const stamp = new Date(date.getTime() - date.getTimezoneOffset() * 60_000)
    .toISOString()
    .slice(0, -1)
    .replace('T', ' ');
  return `${stamp} [${thread}] ${level.toUpperCase().padEnd(5)} ${logger} - ${printableLines(msg)}\n`;
}
