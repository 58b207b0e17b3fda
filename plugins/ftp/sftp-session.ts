import ssh2, { type Client, type FileEntryWithStats, type SFTPWrapper, type Stats } from 'ssh2';
import { DataxError, type Chunks, type Logger } from 'datax-ts/plugin';
import type { FtpOptions } from './options.js';
import { connectionFault, Missing, oneLine, Refusal, unlessRefused } from './session.js';
import type { Facts, Listed, Session, Transfer } from './session.js';
import { logIn } from './ssh-login.js';

const { OPEN_MODE, STATUS_CODE } = ssh2.utils.sftp;
// Many requests are under way at once, or each would wait out a round trip.
const PIECE_BYTES = 64 << 10;
const PIECES_AHEAD = 24;

type Done<T> = (error?: Error | null, result?: T) => void;

class Unsupported extends Refusal {}

export class SftpSession implements Session {
  readonly unconfirmedBytes = 0;
  isOpen = true;
  private readonly waiting = new Set<(error: DataxError) => void>();
  private readonly silence?: NodeJS.Timeout;

  private constructor(
    private readonly client: Client,
    private readonly sftp: SFTPWrapper,
    timeout: number,
  ) {
    const lose = (error?: Error): void => this.close(error?.message);
    client.on('error', lose).on('close', () => lose());
    sftp.on('error', lose).on('close', () => lose());
    const check = (): void => void (this.waiting.size > 0 && this.close(`no answer for ${timeout} ms`));
    if (timeout > 0) this.silence = setTimeout(check, timeout).unref();
  }

  static async open(options: FtpOptions, log: Logger): Promise<Session> {
    return new SftpSession(...(await logIn(options, log)), options.timeout);
  }

  async stat(path: string): Promise<Facts | undefined> {
    try {
      return factsOf(await this.ask<Stats>((done) => this.sftp.stat(path, done)));
    } catch (error) {
      if (error instanceof Missing) return undefined;
      throw error;
    }
  }

  realPath(folder: string): Promise<string> {
    return this.ask((done) => this.sftp.realpath(folder, done));
  }

  async list(folder: string): Promise<Listed[]> {
    const handle = await this.ask<Buffer>((done) => this.sftp.opendir(folder, done));
    const listed: Listed[] = [];
    try {
      // Page by page, so that the time limit is not for the whole of a large folder.
      for (let page; (page = await this.nextPage(handle));)
        for (const { filename: name, attrs } of page)
          listed.push({ name, ...factsOf(attrs), ...(attrs.isSymbolicLink() && { kind: 'link' }) });
    } finally {
      await this.release(handle);
    }
    return listed;
  }

  async *read(path: string, start: number, end: number): Chunks {
    const handle = await this.open(path, OPEN_MODE.READ);
    const ahead: Promise<Buffer>[] = [];
    const spare: Buffer[] = [];
    try {
      for (let asked = start, at = start; at < end;) {
        for (; asked < end && ahead.length < PIECES_AHEAD; asked += PIECE_BYTES) {
          const size = Math.min(PIECE_BYTES, end - asked);
          const piece = this.fill(handle, (spare.pop() ?? Buffer.allocUnsafe(size)).subarray(0, size), asked);
          piece.catch(() => {});
          ahead.push(piece);
        }
        const piece = await ahead.splice(0, 1)[0];
        at += piece.length;
        yield piece;
        if (piece.length < PIECE_BYTES) return;
        spare.push(piece);
      }
    } finally {
      await Promise.allSettled(ahead);
      await this.release(handle);
    }
  }

  async upload(path: string, start: number): Promise<Transfer> {
    const handle = await this.open(path, OPEN_MODE.WRITE | (start ? 0 : OPEN_MODE.CREAT | OPEN_MODE.TRUNC));
    let at = start;
    return {
      write: (bytes) => this.writeAt(handle, bytes, (at += bytes.length) - bytes.length),
      finish: async () => {
        await this.tryExtension((done) => this.sftp.ext_openssh_fsync(handle, done));
        await this.ask((done) => this.sftp.close(handle, done));
      },
    };
  }

  async writeSmall(path: string, bytes: Buffer, how: 'create' | 'append', mode?: number): Promise<void> {
    const flags = how === 'create' ? OPEN_MODE.CREAT | OPEN_MODE.EXCL : OPEN_MODE.APPEND;
    const handle = await this.open(path, OPEN_MODE.WRITE | flags, mode);
    try {
      // Not every server heeds APPEND.
      const at = how === 'create' ? 0 : (await this.ask<Stats>((done) => this.sftp.fstat(handle, done))).size;
      await this.writeAt(handle, bytes, at);
    } finally {
      await this.ask((done) => this.sftp.close(handle, done));
    }
  }

  async rename(from: string, to: string, replaces: boolean): Promise<void> {
    if (replaces && (await this.tryExtension((done) => this.sftp.ext_openssh_rename(from, to, done)))) return;
    await this.ask((done) => this.sftp.rename(from, to, done));
  }

  async modeOf(path: string): Promise<number | undefined> {
    const { mode } = await this.ask<Partial<Stats>>((done) => this.sftp.stat(path, done));
    return mode === undefined ? undefined : mode & 0o777;
  }

  setMode(path: string, mode: number): Promise<void> {
    return this.ask((done) => this.sftp.chmod(path, mode, done));
  }

  makeFolder(path: string): Promise<void> {
    return this.ask((done) => this.sftp.mkdir(path, done));
  }

  removeFile(path: string): Promise<void> {
    return this.ask((done) => this.sftp.unlink(path, done));
  }

  removeFolder(path: string): Promise<void> {
    return this.ask((done) => this.sftp.rmdir(path, done));
  }

  close(reason = 'the connection was lost'): void {
    this.isOpen = false;
    clearTimeout(this.silence);
    for (const reject of this.waiting) reject(connectionFault(new Error(reason)));
    this.waiting.clear();
    this.client.end().destroy();
  }

  private open(path: string, flags: number, mode?: number): Promise<Buffer> {
    return this.ask((done) => this.sftp.open(path, flags, { mode }, done));
  }

  private async release(handle: Buffer): Promise<void> {
    if (this.isOpen) await unlessRefused(this.ask((done) => this.sftp.close(handle, done)));
  }

  private nextPage(handle: Buffer): Promise<FileEntryWithStats[] | undefined> {
    return this.ask((done) =>
      this.sftp.readdir(handle, (error, page) =>
        statusOf(error) === STATUS_CODE.EOF ? done() : done(error, page),
      ),
    );
  }

  /** A server may send less than was asked for, anywhere in a file. */
  private async fill(handle: Buffer, piece: Buffer, position: number): Promise<Buffer> {
    for (let at = 0, count; at < piece.length; at += count) {
      count = await this.ask<number>((done) =>
        this.sftp.read(handle, piece, at, piece.length - at, position + at, done),
      );
      if (count === 0) return piece.subarray(0, at);
    }
    return piece;
  }

  private async writeAt(handle: Buffer, bytes: Buffer, position: number): Promise<void> {
    const writes = [];
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
      const size = Math.min(PIECE_BYTES, bytes.length - at);
      writes.push(this.ask((done) => this.sftp.write(handle, bytes, at, size, position + at, done)));
    }
    await Promise.all(writes);
  }

  /** False if the server does not have it. */
  private async tryExtension(request: (done: Done<void>) => void): Promise<boolean> {
    try {
      await this.ask(request);
      return true;
    } catch (error) {
      if (error instanceof Unsupported) return false;
      throw error;
    }
  }

  private ask<T = void>(request: (done: Done<T>) => void): Promise<T> {
    return new Promise((resolve, reject) => {
      const done: Done<T> = (error, result) => {
        if (this.waiting.delete(reject)) this.silence?.refresh();
        if (error) reject(faultOf(error));
        else resolve(result as T);
      };
      if (!this.isOpen) return done(new Error('the connection was lost'));
      if (this.waiting.add(reject).size === 1) this.silence?.refresh();
      try {
        request(done);
      } catch (error) {
        done(error as Error);
      }
    });
  }
}

function factsOf(stats: Stats): Facts {
  const kind = stats.isFile() ? 'file' : stats.isDirectory() ? 'folder' : 'other';
  return { kind, size: stats.size, modifiedMs: stats.mtime * 1000 || 0 };
}

function statusOf(error: Error | undefined): unknown {
  return error && 'code' in error ? error.code : undefined;
}

function faultOf(error: Error): DataxError {
  const status = statusOf(error);
  const said = oneLine(error.message);
  if (status === STATUS_CODE.OP_UNSUPPORTED || /does not support/.test(said)) return new Unsupported(said);
  if (status === STATUS_CODE.NO_SUCH_FILE) return new Missing(said);
  if (status === STATUS_CODE.FAILURE) return new Refusal(`${said} (the server's disk or quota may be full)`);
  return typeof status === 'number' ? new Refusal(said) : connectionFault(error);
}
