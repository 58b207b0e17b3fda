import { DataxError } from 'datax-ts/plugin';
import { withRetries, type Retrying } from 'datax-ts/files';
import { addressOf, type FtpOptions } from './options.js';
import type { Session } from './session.js';

// Servers limit the connections of a client. Each transfer under way has one besides these.
const MOST_SHORT_STEPS = 3;
// Closed before a server or a firewall forgets it.
const IDLE_MS = 30_000;

/** The connections to one server. */
export class Sessions {
  private readonly idle = new Map<Session, NodeJS.Timeout>();
  private readonly busy = new Set<Session>();
  private readonly queue: (() => void)[] = [];
  private steps = 0;
  private isClosed = false;

  constructor(
    private readonly options: FtpOptions,
    readonly context: Retrying,
  ) {}

  /** Does a short step, again if the connection fails. Errors say `action` and `path`. */
  run<T>(action: string, path: string, work: (session: Session, isAgain: boolean) => Promise<T>): Promise<T> {
    return withRetries(this.context, async (isAgain) => {
      if (this.steps++ >= MOST_SHORT_STEPS) await new Promise<void>((resolve) => this.queue.push(resolve));
      let session;
      try {
        return await work((session = await this.take(path)), isAgain);
      } catch (error) {
        throw session ? this.failure(action, path, error, session) : error;
      } finally {
        if (session) this.giveBack(session);
        this.steps--;
        this.queue.shift()?.();
      }
    });
  }

  /** A connection for the caller alone, until `giveBack`. */
  async take(path: string): Promise<Session> {
    if (path.includes('\0')) throw new DataxError('IO', `${this.nameOf(path)} is not a possible name`);
    const session = this.reuse() ?? (await this.connect());
    if (this.isClosed) {
      session.close();
      throw new DataxError('INTERRUPTED', 'the job has ended');
    }
    this.busy.add(session);
    return session;
  }

  giveBack(session: Session): void {
    this.busy.delete(session);
    if (session.isOpen) this.idle.set(session, setTimeout(() => this.drop(session), IDLE_MS).unref());
  }

  /** The error, saying what failed. A connection that broke is closed, with the idle ones, which likely did too. */
  failure(action: string, path: string, error: unknown, session: Session): unknown {
    if (!(error instanceof DataxError)) return error;
    const { code, message, transient } = error;
    if (transient) for (const each of [session, ...this.idle.keys()]) this.drop(each);
    return new DataxError(code, `cannot ${action} ${this.nameOf(path)}: ${message}`, { transient });
  }

  nameOf(path: string): string {
    const name = addressOf(this.options) + path;
    return /\p{Cc}/u.test(name) ? JSON.stringify(name) : name;
  }

  close(): void {
    this.isClosed = true;
    for (const session of [...this.busy, ...this.idle.keys()]) this.drop(session);
  }

  private reuse(): Session | undefined {
    // The latest first, so that spare ones time out.
    for (const [session, timer] of [...this.idle].reverse()) {
      clearTimeout(timer);
      this.idle.delete(session);
      if (session.isOpen) return session;
    }
    return undefined;
  }

  private async connect(): Promise<Session> {
    const { options } = this;
    try {
      return options.protocol === 'sftp'
        ? await (await import('./sftp-session.js')).SftpSession.open(options, this.context.log)
        : await (await import('./ftp-session.js')).FtpSession.open(options);
    } catch (error) {
      if (!(error instanceof DataxError)) throw error;
      const { code, message, transient } = error;
      const text = `cannot connect to ${addressOf(options)}: ${message}`;
      throw new DataxError(code === 'IO' ? 'CONNECT' : code, text, { transient });
    }
  }

  private drop(session: Session): void {
    clearTimeout(this.idle.get(session));
    this.idle.delete(session);
    session.close();
  }
}
