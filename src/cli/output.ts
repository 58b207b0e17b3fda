// Where commands print and log.

import { fchmodSync, fstatSync, mkdirSync, openSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { DataxError, messageOf } from '../errors.js';
import type { LogSink } from '../log/logger.js';
import { createOutput, type Destination } from '../log/output.js';
import { printableLines } from '../log/printable.js';
import type { LogFlags } from './flags.js';

export interface Logging {
  /** Stdout and the log file. */
  output: LogSink;
  /** Stdout and the log file, whatever the log level. */
  unfiltered: LogSink;
  /** Stderr and the log file. */
  final: LogSink;
}

export function print(lines: string[]): void {
  process.stdout.write(lines.map((line) => `${printableLines(line)}\n`).join(''));
}

export function warnOnStderr(message: string): void {
  process.stderr.write(`datax: ${printableLines(message)}\n`);
}

export function openLogging({ loglevel, quiet, logFormat, logFile }: LogFlags, jobPath?: string): Logging {
  const toStdout = (line: string): void => void process.stdout.write(line);
  const toStderr = (line: string): void => void process.stderr.write(line);
  const toFile = logFile === undefined ? [] : [tolerant(openOutputFile('--log-file', logFile, 'a', jobPath))];
  const from = (level: Destination['level'], writers: Destination['write'][]): Destination[] =>
    writers.map((write) => ({ level, write }));
  const stdoutLevel = quiet && (loglevel === 'debug' || loglevel === 'info') ? 'warn' : loglevel;
  return {
    output: createOutput(logFormat, [...from(stdoutLevel, [toStdout]), ...from(loglevel, toFile)]),
    unfiltered: (entry) => createOutput(logFormat, from('info', [toStdout, ...toFile]))(entry),
    final(entry) {
      if (logFormat === 'text') warnOnStderr(entry.message);
      createOutput(logFormat, from('error', logFormat === 'text' ? toFile : [toStderr, ...toFile]))(entry);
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
      warnOnStderr(messageOf(error));
    }
  };
}

/**
 * Opens `--report` or `--log-file` before the job starts, so that a bad path fails before anything is written.
 * Returns the function that writes to it.
 */
export function openOutputFile(
  flag: string,
  path: string,
  mode: 'w' | 'a',
  jobPath = '',
): (text: string) => void {
  if (isSameFile(path, jobPath)) throw new DataxError('USAGE', `${flag} must not be the job file`);
  const file = writingTo(flag, path, () => {
    mkdirSync(dirname(path), { recursive: true });
    // Both files show the values of dirty rows. An existing one may be shared with a group, but not with everyone.
    const opened = openSync(path, mode, 0o600);
    const stats = fstatSync(opened);
    if (stats.isFile() && stats.mode & 0o007 && stats.uid === process.getuid?.())
      fchmodSync(opened, stats.mode & 0o7770);
    return opened;
  });
  return (text) => writingTo(flag, path, () => writeFileSync(file, text));
}

/** Runs `work`, and names the flag and its file in any error. */
export function writingTo<T>(flag: string, path: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw new DataxError('IO', `cannot write ${flag} ${path}: ${messageOf(error)}`);
  }
}

export function isSameFile(first: string, second: string): boolean {
  try {
    const a = statSync(first);
    const b = statSync(second);
    return a.isFile() && a.dev === b.dev && a.ino === b.ino;
  } catch {
    return false;
  }
}
