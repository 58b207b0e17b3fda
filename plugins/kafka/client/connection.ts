import { connect, isIP, type Socket } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import { DataxError, messageOf } from 'datax-ts/plugin';
import type { GrowingBuffer } from 'datax-ts/files';
import { labelOf, type Address, type Settings } from '../settings.js';
import { API_VERSIONS, type Api } from './apis.js';
import { Input, malformed, Output, string } from './codec.js';

const SIZE_BYTES = 4;
const MOST_RESPONSE_BYTES = 1 << 28;
/** The first answer is short, so a long one comes from something that is no broker. */
const MOST_FIRST_BYTES = 1 << 16;
const TLS_HINT = 'Check that the port is a listener for this security.protocol';

/** Every socket of a thread reads into this, and its bytes are copied out at once. */
const arrivals = Buffer.allocUnsafeSlow(1 << 18);

export interface CallOptions {
  signal: AbortSignal;
  /** Takes the response, whose `bytes` then last until it is used again. */
  room?: GrowingBuffer;
}

interface Awaited {
  room?: GrowingBuffer;
  /** The response's size until that is complete, and then the response. */
  bytes: Buffer;
  hasSize: boolean;
  filled: number;
  resolve(response: Buffer): void;
  reject(error: unknown): void;
}

async function connectSecurely(options: ConnectionOptions): Promise<Socket> {
  const tls = await import('node:tls');
  try {
    return tls.connect(options);
  } catch (error) {
    const advice = 'It must be PEM or PKCS12, and have the right password';
    throw new DataxError(
      'CONFIG',
      `the keystore in properties cannot be used: ${messageOf(error)}. ${advice}`,
    );
  }
}

/** A socket to one broker, with one request under way at a time. Any failure closes it. */
export class Connection {
  /** When the broker ends the login's session. */
  expiresAt = Infinity;
  private versions?: Map<number, { first: number; last: number }>;
  private awaited?: Awaited;
  private serial = 0;
  private socket!: Socket;

  private constructor(
    readonly label: string,
    private readonly settings: Settings,
  ) {}

  static async open(address: Address, settings: Settings, signal: AbortSignal): Promise<Connection> {
    const connection = new Connection(labelOf(address), settings);
    const options = {
      ...address,
      onread: { buffer: arrivals, callback: (length: number) => connection.receive(length) },
    };
    const servername = isIP(address.host) ? undefined : address.host;
    connection.watch(
      settings.tls ? await connectSecurely({ ...options, ...settings.tls, servername }) : connect(options),
    );
    try {
      const { apis } = await connection.call(API_VERSIONS, {}, { signal });
      connection.versions = new Map(apis.map((api) => [api.key, api]));
    } catch (error) {
      connection.close();
      throw error;
    }
    return connection;
  }

  get isUsable(): boolean {
    return !this.socket.destroyed && Date.now() < this.expiresAt;
  }

  async call<Request, Response>(
    api: Api<Request, Response>,
    request: Request,
    { signal, room }: CallOptions,
  ): Promise<Response> {
    signal.throwIfAborted();
    this.assertKnown(api);
    if (this.socket.destroyed) throw this.lost('was closed');
    const stop = (): void => this.fail(signal.reason);
    signal.addEventListener('abort', stop);
    const response = await new Promise<Buffer>((resolve, reject) => {
      this.awaited = { room, bytes: Buffer.alloc(SIZE_BYTES), hasSize: false, filled: 0, resolve, reject };
      this.send(api, request);
    }).finally(() => signal.removeEventListener('abort', stop));
    const input = new Input(response, api.isFlexible ?? false);
    if (input.integer(4) !== this.serial) throw malformed('the answer to another request');
    input.skipTags();
    return api.response.read(input);
  }

  close(): void {
    this.fail(this.lost('was closed'));
  }

  private assertKnown({ key, name, version }: Api<unknown, unknown>): void {
    if (!this.versions) return;
    const { first = 0, last = -1 } = this.versions.get(key) ?? {};
    if (version >= first && version <= last) return;
    const problem = `${this.label} does not take version ${version} of the request ${name}`;
    throw new DataxError('CONNECT', `${problem}. Kafka 2.8 or later is needed`);
  }

  private send<Request>(api: Api<Request, unknown>, request: Request): void {
    const body = new Output(api.isFlexible ?? false);
    body.noTags();
    api.request.write(body, request);
    const head = new Output(false);
    head.integer(api.key, 2);
    head.integer(api.version, 2);
    head.integer(++this.serial, 4);
    string.write(head, this.settings.clientId);
    const pieces = [Buffer.alloc(SIZE_BYTES), ...head.pieces, ...body.pieces];
    pieces[0].writeInt32BE(pieces.reduce((size, { length }) => size + length, -SIZE_BYTES));
    const { socket } = this;
    socket.setTimeout(this.settings.timeoutMs);
    socket.cork();
    for (const piece of pieces) socket.write(piece);
    socket.uncork();
  }

  private watch(socket: Socket): void {
    this.socket = socket.setNoDelay();
    socket.on('close', () => this.close());
    socket.on('timeout', () => {
      const problem = `no answer from ${this.label} within ${this.settings.timeoutMs} ms (request.timeout.ms)`;
      this.fail(new DataxError('STALLED', problem, { transient: true }));
    });
    socket.on('error', (error: NodeJS.ErrnoException) => {
      const reason = (error.message || String(error.code)).trim();
      // The errors of TLS have no system call, and would be the same the next time.
      const isOfTls =
        this.settings.tls && !this.versions && !error.syscall && !error.code?.startsWith('ECONN');
      this.fail(
        isOfTls
          ? new DataxError(
              'CONNECT',
              `TLS to ${this.label} has failed: ${reason}. Check the ssl settings in properties`,
            )
          : this.lost(`has failed: ${reason}`),
      );
    });
  }

  private lost(how: string): DataxError {
    const problem = `the connection to ${this.label} ${how}`;
    // A listener that wants a login answers the first request, and hangs up at the second.
    if (this.serial > 2) return new DataxError('CONNECTION_LOST', problem, { transient: true });
    const hint = how === 'was closed' ? `. ${TLS_HINT}` : '';
    return new DataxError('CONNECT', problem + hint, { transient: true });
  }

  private fail(error: unknown): void {
    this.awaited?.reject(error);
    this.awaited = undefined;
    this.socket.destroy();
  }

  private receive(length: number): true {
    for (let at = 0; at < length;) {
      const { awaited } = this;
      if (!awaited) {
        this.close();
        break;
      }
      const copied = arrivals.copy(awaited.bytes, awaited.filled, at, length);
      at += copied;
      awaited.filled += copied;
      if (awaited.filled < awaited.bytes.length) break;
      if (awaited.hasSize) {
        this.awaited = undefined;
        this.socket.setTimeout(0);
        awaited.resolve(awaited.bytes);
      } else this.expect(awaited, awaited.bytes.readInt32BE());
    }
    return true;
  }

  private expect(awaited: Awaited, size: number): void {
    if (size <= 0 || size > (this.versions ? MOST_RESPONSE_BYTES : MOST_FIRST_BYTES))
      return this.fail(new DataxError('CONNECT', `${this.label} does not answer as Kafka does. ${TLS_HINT}`));
    awaited.room?.reserve(size);
    awaited.bytes = awaited.room?.bytes.subarray(0, size) ?? Buffer.allocUnsafe(size);
    awaited.hasSize = true;
    awaited.filled = 0;
  }
}
