export type Level = 'debug' | 'info' | 'warn' | 'error';

/** A log line as JSON, so that it can come from another thread. */
export interface LogEntry {
  level: Level;
  /** The job's file, if the command runs several. */
  job?: string;
  thread: string;
  logger: string;
  message: string;
}

export type LogSink = (entry: LogEntry) => void;

export function createLogger(sink: LogSink, thread: string, logger: string): Logger {
  const at = (level: Level) => (message: string) => sink({ level, thread, logger, message });
  return { debug: at('debug'), info: at('info'), warn: at('warn') };
}

/** A message is logged once per job, however many tasks repeat it. Secrets in it are masked. */
export interface Logger {
  debug(message: string): void;
  info(message: string): void;
  warn(message: string): void;
}
