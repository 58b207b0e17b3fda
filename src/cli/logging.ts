import { messageOf } from '../errors.js';
import type { LogSink } from '../log/logger.js';
import { createOutput, type Destination } from '../log/output.js';
import { printableLines } from '../log/printable.js';
import type { LogOptions } from './invocation.js';
import { openOutputFile } from './output-file.js';

export interface Logging {
  /** Stdout and the log file. */
  output: LogSink;
  /** The same, whatever the log level. */
  unfiltered: LogSink;
  /** Stderr and the log file. */
  final: LogSink;
}

export function openLogging({ level, quiet, logFormat, logFile, request }: LogOptions): Logging {
  const toStdout = (line: string): void => void process.stdout.write(line);
  const toFile =
    logFile === undefined ? [] : [tolerant(openOutputFile('--log-file', logFile, 'a', request?.location))];
  const sinkFor = (writers: Destination['write'][], lowest: Destination['level']): Destination[] =>
    writers.map((write) => ({ level: lowest, write }));
  const stdoutLevel = quiet && (level === 'debug' || level === 'info') ? 'warn' : level;
  const toStderr = (line: string): void => void process.stderr.write(line);
  return {
    output: createOutput(logFormat, [...sinkFor([toStdout], stdoutLevel), ...sinkFor(toFile, level)]),
    unfiltered: (entry) => createOutput(logFormat, sinkFor([toStdout, ...toFile], 'info'))(entry),
    final(entry) {
      if (logFormat === 'text') toStderr(`datax: ${printableLines(entry.message)}\n`);
      createOutput(logFormat, sinkFor(logFormat === 'text' ? toFile : [toStderr, ...toFile], 'error'))(entry);
    },
  };
}

/** A log file that fills its disk must not stop a load halfway. */
function tolerant(write: (line: string) => void): (line: string) => void {
  let broken = false;
  return (line) => {
    try {
      if (!broken) write(line);
    } catch (error) {
      broken = true;
      process.stderr.write(`datax: ${messageOf(error)}\n`);
    }
  };
}
