// Where a command's log goes, and how much of it is shown.

import { messageOf } from '../errors.js';
import type { LogEntry, LogSink } from '../log/logger.js';
import { createOutput } from '../log/output.js';
import { printableLines } from '../log/printable.js';
import type { LogFlags } from './flags.js';
import { openOutputFile, warnOnStderr } from './output.js';

/** What decides, beside the flags, how the log is shown. */
export interface View {
  /** The job's rows go to stdout, so the log goes to stderr. */
  printsRows?: boolean;
  /** Whether to show only warnings and a short summary. Unless set, that is so for text on a terminal. */
  isCalm?: boolean;
}

interface Screen {
  stream: NodeJS.WriteStream;
  isCalm: boolean;
  /** Shows what the log level lets through. */
  filtered: LogSink;
  unfiltered: LogSink;
}

// These loggers' names tell a user nothing, unlike a plugin's.
const UNNAMED_LOGGERS = ['Engine', 'JobContainer'];

/** A command's log: all of it in `--log-file`, and on the screen as much as the flags and the view ask for. */
export class Logging {
  private readonly writeFile?: (line: string) => void;
  private readonly toFile?: LogSink;
  private screen?: Screen;
  /** The entries that came before `show`. */
  private readonly held: LogEntry[] = [];

  constructor(
    private readonly flags: LogFlags,
    jobPaths: string[] = [],
  ) {
    const { logFile, logFormat, loglevel } = flags;
    if (logFile === undefined) return;
    this.writeFile = tolerant(openOutputFile('--log-file', logFile, 'a', jobPaths));
    this.toFile = createOutput(logFormat, loglevel, this.writeFile);
  }

  /** Until this is called, only the log file gets entries, since it may turn out that stdout is for rows. */
  show({ printsRows, isCalm: wantsCalm }: View): this {
    const { loglevel, quiet, verbose, logFormat } = this.flags;
    const stream = printsRows ? process.stderr : process.stdout;
    const isCalm = !verbose && (wantsCalm ?? (stream.isTTY && logFormat === 'text'));
    const level = (quiet || isCalm) && (loglevel === 'debug' || loglevel === 'info') ? 'warn' : loglevel;
    const write = (line: string): void => void stream.write(line);
    const toLine = isCalm ? toCalmLine : undefined;
    this.screen = {
      stream,
      isCalm,
      filtered: createOutput(logFormat, level, write, toLine),
      unfiltered: (entry) => createOutput(logFormat, 'info', write, toLine)(entry),
    };
    for (const entry of this.held.splice(0)) this.screen.filtered(entry);
    return this;
  }

  /** Whether a person is watching a terminal on which a line can be redrawn. */
  get allowsBar(): boolean {
    const { quiet, logFormat } = this.flags;
    const isTerminal = this.screen?.stream.isTTY && process.stderr.isTTY && process.env.TERM !== 'dumb';
    return Boolean(isTerminal) && !quiet && logFormat === 'text';
  }

  readonly output: LogSink = (entry) => {
    this.toFile?.(entry);
    if (this.screen) this.screen.filtered(entry);
    else this.held.push(entry);
  };

  /** Logs a summary. A calm screen shows `short` in its place, or nothing if there is none. */
  summary(entry: LogEntry, short: string | undefined, atAnyLevel = false): void {
    const { screen, writeFile } = this;
    const { quiet, logFormat } = this.flags;
    if (atAnyLevel && writeFile) createOutput(logFormat, 'info', writeFile)(entry);
    else this.toFile?.(entry);
    if (!screen?.isCalm) return (atAnyLevel ? screen?.unfiltered : screen?.filtered)?.(entry);
    if (short !== undefined && (atAnyLevel || !quiet)) screen.unfiltered({ ...entry, message: short });
  }

  /** Logs the error that ends a job or the command, on stderr and at any log level. */
  final(entry: LogEntry): void {
    const { logFormat } = this.flags;
    createOutput(logFormat, 'error', (line) => void process.stderr.write(line), toCalmLine)(entry);
    if (this.writeFile) createOutput(logFormat, 'error', this.writeFile)(entry);
  }
}

/** A line for people, with no time and no thread. */
function toCalmLine({ level, logger, message, job }: LogEntry): string {
  if (level === 'info') return `${printableLines(message)}\n`;
  const parts = [job, level === 'warn' && 'warning', !UNNAMED_LOGGERS.includes(logger) && logger, message];
  return `datax: ${printableLines(parts.filter(Boolean).join(': '))}\n`;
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
