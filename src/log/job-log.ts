import { DataxError, toFailure } from '../errors.js';
import { createLogger, type Level, type Logger, type LogSink } from './logger.js';
import { Secrets } from './secrets.js';

const MOST_REMEMBERED = 10_000;

/** The one way from a job to its log. It masks secrets, drops repeats and keeps the warnings for the report. */
export class JobLog {
  readonly secrets = new Secrets();
  readonly warnings: string[] = [];
  private readonly seen = new Set<string>();

  constructor(private readonly output: LogSink) {}

  readonly sink: LogSink = (entry) => {
    const message = this.secrets.mask(entry.message);
    if (entry.level !== 'debug') {
      const key = `${entry.logger} ${message}`;
      if (this.seen.has(key)) return;
      if (this.seen.size < MOST_REMEMBERED) this.seen.add(key);
    }
    if (entry.level === 'warn' && this.warnings.length < MOST_REMEMBERED) this.warnings.push(message);
    this.output({ ...entry, message });
  };

  maskError(error: unknown): DataxError {
    const { code, message } = toFailure(error);
    return new DataxError(code, this.secrets.mask(message));
  }

  logger(thread: string, logger: string): Logger {
    return createLogger(this.sink, thread, logger);
  }

  /** Logs without masking. It is for text that is masked already, or is only our own figures, which a numeric password must not garble. */
  exact(level: Level, thread: string, logger: string, message: string): void {
    this.output({ level, thread, logger, message });
  }
}
