import { isIP } from 'node:net';
import { posix } from 'node:path';
import { PassThrough } from 'node:stream';
import { Client, FTPError, type FTPResponse } from 'basic-ftp';
import { DataxError, messageOf, type Chunks } from 'datax-ts/plugin';
import { decodeName, encodeName } from 'datax-ts/files';
import { parseListing, parseTime } from './ftp-listing.js';
import { portOf, readOptionFile, type FtpOptions } from './options.js';
import { connectionFault, oneLine, Refusal, unlessRefused } from './session.js';
import type { Facts, Listed, Session, Transfer } from './session.js';

const UNAVAILABLE = 550;
const LONGEST_LINE = 1 << 13;

/** FTP, with or without TLS. */
export class FtpSession implements Session {
  // FTP confirms nothing before the end. This is more than the buffers of both systems hold by default.
  readonly unconfirmedBytes = 16 << 20;

  private constructor(
    private readonly client: Client,
    private readonly hasFacts: boolean,
  ) {}

  static async open(options: FtpOptions): Promise<Session> {
    const { protocol, host, username: user, password = '', timeout, implicitTls, caFile } = options;
    const ca = caFile && readOptionFile('caFile', caFile);
    const client = new Client(timeout, { allowSeparateTransferHost: false });
    client.ftp.encoding = 'latin1';
    waitForWholeLines(client);
    try {
      await client.access({
        host,
        port: portOf(options),
        user: toWire(user),
        password: toWire(password),
        secure: protocol === 'ftps' && (implicitTls ? 'implicit' : true),
        secureOptions: { ca, servername: isIP(host) ? undefined : host },
      });
      return new FtpSession(client, client.availableListCommands.includes('MLSD'));
    } catch (error) {
      client.close();
      throw loginFault(error, options);
    }
  }

  get isOpen(): boolean {
    return !this.client.closed;
  }

  async stat(path: string): Promise<Facts | undefined> {
    // FTP has no time for a folder, and one that passed for old might be cleared away.
    if (await unlessRefused(this.send('CWD', path)))
      return { kind: 'folder', size: 0, modifiedMs: Date.now() };
    const sized = await this.ask(() => this.client.sendIgnoringError(`SIZE ${sendable(path)}`));
    if (sized.code === UNAVAILABLE && !/denied/i.test(sized.message.replace(toWire(path), '')))
      return undefined;
    if (sized.code >= 400) throw this.fault(new FTPError(sized));
    const size = parseInt(sized.message.slice(4));
    if (!(size >= 0)) throw new DataxError('IO', `the server gave no size: ${oneLine(sized.message)}`);
    // The time must be that of a listing, and some servers give MDTM in their own zone.
    const timed = await unlessRefused(this.send(this.hasFacts ? 'MLST' : 'MDTM', path));
    const digits = /(?:^213 |[ ;]modify=)(\d+)/i.exec(timed?.message ?? '')?.[1];
    return { kind: 'file', size, modifiedMs: parseTime(digits) ?? 0 };
  }

  async realPath(folder: string): Promise<string> {
    await this.send('CWD', folder);
    return fromWire(await this.ask(() => this.client.pwd())).replaceAll('""', '"');
  }

  async list(folder: string): Promise<Listed[]> {
    // As an argument of LIST, the name would be taken for a pattern.
    await this.send('CWD', folder);
    if (this.hasFacts) return this.listWith('MLSD');
    return (await unlessRefused(this.listWith('LIST -a'))) ?? this.listWith('LIST');
  }

  async *read(path: string, start: number, end: number): Chunks {
    const received = new PassThrough();
    const transfer = this.client.downloadTo(received, sendable(path), start);
    let isOver = false;
    const settled = transfer.catch(() => {}).finally(() => (isOver = true));
    try {
      let left = end - start;
      for await (const piece of received as AsyncIterable<Buffer>) {
        yield piece.subarray(0, left);
        if ((left -= piece.length) < 0) return;
      }
      await settled;
      await transfer;
    } catch (error) {
      await settled;
      throw this.fault(
        await transfer.then(
          () => error,
          (cause: unknown) => cause,
        ),
      );
    } finally {
      // Servers differ in how many replies they give to ABOR, so a transfer is ended with its connection.
      if (!isOver) this.close();
    }
  }

  upload(path: string, start: number): Promise<Transfer> {
    const { client } = this;
    const { prepareTransfer } = client;
    const secured = new Promise<void>((resolve) => {
      client.prepareTransfer = async (ftp): Promise<FTPResponse> => {
        client.prepareTransfer = prepareTransfer;
        const response = await prepareTransfer(ftp);
        // Node loses the closing alert of a socket that is ended while the handshake's last write is pending.
        if (ftp.hasTLS) ftp.dataSocket?.once('secureConnect', () => setImmediate(resolve));
        else resolve();
        // REST must be the last command before STOR.
        return start > 0 ? ftp.request(`REST ${start}`) : response;
      };
    });
    const source = new PassThrough().on('error', () => {});
    const transfer = this.ask(() => client.uploadFrom(source, sendable(path)));
    let interrupt: (() => void) | undefined;
    let isOver = false;
    void transfer
      .catch(() => {})
      .then(() => {
        isOver = true;
        interrupt?.();
      });
    return Promise.resolve({
      async write(bytes) {
        const isTaken = await new Promise<boolean>((resolve) => {
          interrupt = (): void => resolve(false);
          if (isOver) interrupt();
          else source.write(bytes, (error) => resolve(!error));
        });
        if (isTaken) return;
        await transfer;
        throw new DataxError('IO', 'the server ended the transfer early', { transient: true });
      },
      async finish() {
        // For an empty file, the library would close the connection in the middle of its handshake.
        await Promise.race([secured, transfer]);
        source.end();
        await transfer;
      },
    });
  }

  async rename(from: string, to: string): Promise<void> {
    sendable(to);
    await this.send('RNFR', from);
    await this.send('RNTO', to);
  }

  async modeOf(path: string): Promise<number | undefined> {
    const { dir, base } = posix.parse(path);
    return (await this.list(dir)).find(({ name, kind }) => name === base && kind === 'file')?.mode;
  }

  async setMode(path: string, mode: number): Promise<void> {
    await this.send(`SITE CHMOD ${mode.toString(8).padStart(3, '0')}`, path);
  }

  async makeFolder(path: string): Promise<void> {
    await this.send('MKD', path);
  }

  async removeFile(path: string): Promise<void> {
    await this.send('DELE', path);
  }

  async removeFolder(path: string): Promise<void> {
    await this.send('CWD', posix.dirname(path));
    await this.send('RMD', path);
  }

  close(): void {
    this.client.close();
  }

  private async listWith(command: string): Promise<Listed[]> {
    const { client } = this;
    let text = '';
    let replies = '';
    const hear = (reply: string): void => void (replies += reply);
    client.availableListCommands = [command];
    client.parseList = (listing) => ((text = listing), []);
    client.ftp.socket.on('data', hear);
    await this.ask(() => client.list()).finally(() => client.ftp.socket.off('data', hear));
    // vsftpd reports a folder that it may not read as an empty one.
    const excuse = /^226 .*failed to open directory.*/m.exec(replies)?.[0];
    if (excuse) throw new Refusal(oneLine(excuse));
    // Pure-FTPd stops at its LimitRecursion, and reports success.
    const cut = /^226[ -].*\btruncated\b.*/im.exec(replies)?.[0];
    if (cut)
      throw new DataxError(
        'IO',
        `the server cut the listing short (${oneLine(cut)}). Have its limit raised, keep fewer files in the folder, or use SFTP`,
      );
    return parseListing(fromWire(text), command);
  }

  private send(command: string, path: string): Promise<FTPResponse> {
    return this.ask(() => this.client.send(`${command} ${sendable(path)}`));
  }

  private async ask<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      throw this.fault(error);
    }
  }

  private fault(error: unknown): DataxError {
    // Apache's server answers 450 where others say 550.
    if (error instanceof FTPError && (error.code >= 500 || error.code === 450))
      return new Refusal(oneLine(fromWire(error.message)));
    if (!(error instanceof DataxError)) this.close();
    return connectionFault(error instanceof FTPError ? new Error(fromWire(error.message)) : error);
  }
}

/** The library takes the start of a line for a whole reply, so a size that came in two packets would be too small. */
function waitForWholeLines({ ftp }: Client): void {
  const receive = ftp['_onControlSocketData'].bind(ftp);
  let unfinished = '';
  ftp['_onControlSocketData'] = (chunk): void => {
    const text = unfinished + chunk;
    const end = text.lastIndexOf('\n') + 1;
    unfinished = text.slice(end);
    if (end > 0) receive(text.slice(0, end));
    if (unfinished.length > LONGEST_LINE) ftp.closeWithError(new Error('a reply of the server has no end'));
  };
}

/** What follows a line break would be a command of its own. */
function sendable(path: string): string {
  if (/[\r\n\0]/.test(path))
    throw new DataxError('IO', 'FTP cannot name a file with a line break. Rename it');
  return toWire(path);
}

/** The library gets one character for each byte, so that a name in any encoding goes back as it came. */
function toWire(text: string): string {
  return encodeName(text).toString('latin1');
}

function fromWire(text: string): string {
  return decodeName(Buffer.from(text, 'latin1'));
}

function loginFault(error: unknown, { protocol, implicitTls }: FtpOptions): DataxError {
  const said = oneLine(error instanceof FTPError ? fromWire(error.message) : messageOf(error));
  const refused = (advice: string): DataxError => new DataxError('CONNECT', `${said}. ${advice}`);
  if (error instanceof FTPError && error.code >= 500) {
    if (/maximum|too many/i.test(said)) return connectionFault(error);
    return refused(`Check username and password, and that protocol ${protocol} is what the server wants`);
  }
  if (/certificate/i.test(said))
    return refused("Check host, or give the server's certificate or its issuer's as caFile");
  if (implicitTls && /wrong version number/.test(said)) return refused('Check port and implicitTls');
  return connectionFault(error);
}
