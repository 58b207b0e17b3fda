// The only file that uses pg's internals. Its version is pinned, and tests compare this with its public API.

import { once } from 'node:events';
import type { Socket } from 'node:net';
import {
  explainingDamage,
  malformed,
  recordTooLarge,
  reusingSocket,
  type NetworkDriver,
  type Row,
  type RowReceiver,
} from 'datax-ts/sql';
import pg from 'pg';
import { CopyFramer } from './copy-framer.js';
import { NO_TLS, type DriverError } from './errors.js';
import type { Endpoint } from './jdbc-url.js';

/** A result column, as the server describes it. For a domain, the type is the one under it. */
export interface Field {
  name: string;
  dataTypeID: number;
  dataTypeModifier: number;
}

interface Wire {
  stream: Socket;
  query(sql: string): void;
  parse(statement: { text: string }): void;
  describe(what: { type: 'S' }): void;
  sync(): void;
  endCopyFrom(): void;
  sendCopyFail(reason: string): void;
}

/** pg calls these for the messages that answer a command. */
interface Handlers {
  submit(wire: Wire): void;
  handleRowDescription?(message: { fields: Field[] }): void;
  handleCommandComplete?(message: { text: string }): void;
  handleCopyInResponse?(wire: Wire): void;
}

const AS_TEXT = { getTypeParser: () => (text: string) => text };
// The server starts on a message only once it has all of it.
const MESSAGE_BYTES = 1 << 16;
const COPY_DATA = 0x64;
const NOT_AUTHORIZED = '28000';

export class Driver implements NetworkDriver {
  readonly connected: Promise<void>;
  private client!: pg.Client;
  private rows?: RowReceiver;
  private receive?: (chunk: Buffer) => void;
  private destroyed = false;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly onError: (error: Error) => void,
  ) {
    this.connected = this.connect();
  }

  get socket(): Socket {
    return this.client.connection.stream as Socket;
  }

  get greetingId(): number {
    return (this.client as unknown as { processID: number }).processID;
  }

  /** Of several statements, the last one's rows. */
  async query(sql: string): Promise<Row[]> {
    const results = [await this.client.query<Row>(sql)].flat();
    return results[results.length - 1].rows;
  }

  /** The fields of a statement, without running it. `onFields` gets them before the answer to any later call is read. */
  async describe(sql: string, onFields?: (fields: Field[]) => void): Promise<Field[]> {
    let fields: Field[] = [];
    await this.command({
      submit(wire) {
        wire.stream.cork();
        wire.parse({ text: sql });
        wire.describe({ type: 'S' });
        wire.sync();
        wire.stream.uncork();
      },
      handleRowDescription: (message) => {
        fields = message.fields;
        onFields?.(fields);
      },
    });
    return fields;
  }

  /** Runs a COPY TO STDOUT, and hands over each line unparsed. */
  async copyOut(sql: string, rows: RowReceiver): Promise<void> {
    this.rows = rows;
    await this.command({ submit: (wire) => wire.query(sql) }).finally(() => (this.rows = undefined));
  }

  /** Runs statements of which one is a COPY FROM STDIN. Resolves with their tags, such as "COPY 12". */
  async copyIn(sql: string, lines: Buffer): Promise<string[]> {
    const tags: string[] = [];
    await this.command({
      // The server passes over the lines if the statements fail before they are due.
      submit(wire) {
        wire.stream.cork();
        wire.query(sql);
        for (let at = 0; at < lines.length; at += MESSAGE_BYTES) {
          const part = lines.subarray(at, at + MESSAGE_BYTES);
          const header = Buffer.of(COPY_DATA, 0, 0, 0, 0);
          header.writeUInt32BE(part.length + 4, 1);
          wire.stream.write(header);
          wire.stream.write(part);
        }
        wire.endCopyFrom();
        wire.stream.uncork();
      },
      handleCopyInResponse: () => {},
      handleCommandComplete: ({ text }) => tags.push(text),
    });
    return tags;
  }

  /** No transaction is open, and no statement is under way that could open one. */
  get isAtRest(): boolean {
    return (
      (this.client as unknown as { readyForQuery: boolean }).readyForQuery &&
      this.client.getTransactionStatus() === 'I'
    );
  }

  /** Whether no transaction is open. An error comes before the message that tells, so it may have to wait. */
  async isIdle(): Promise<boolean> {
    if (!(this.client as unknown as { readyForQuery: boolean }).readyForQuery)
      await once(this.client, 'drain');
    return this.client.getTransactionStatus() === 'I';
  }

  end(): Promise<void> {
    return this.client.end();
  }

  destroy(): void {
    this.destroyed = true;
    this.socket.destroy();
  }

  private async connect(): Promise<void> {
    const { host, port, user, password, database, tls } = this.endpoint;
    let refusal: DriverError | undefined;
    for (const ssl of tls) {
      this.client = createClient({
        host,
        port,
        user,
        // Without the host, Node checks the certificate of a server given by IP address against "localhost".
        ssl: ssl && { ...ssl, host },
        database: database ?? user,
        // As a function, so that an empty one is not replaced from the environment or ~/.pgpass.
        password: () => password,
        options: this.endpoint.startupOptions,
        application_name: this.endpoint.applicationName,
        connectionTimeoutMillis: this.endpoint.connectTimeoutMs,
        keepAlive: this.endpoint.keepAlive,
        keepAliveInitialDelayMillis: 60_000,
        types: AS_TEXT,
        pipeline: true,
        stream: () => reusingSocket(() => this.receive),
      });
      this.client.on('error', this.onError);
      try {
        await this.client.connect();
        return this.takeOverRows();
      } catch (error) {
        const { code, message } = error as DriverError;
        this.socket.destroy();
        // pg_hba.conf may admit this account only with TLS, or only without.
        if (this.destroyed || (code !== NOT_AUTHORIZED && message !== NO_TLS)) throw error;
        if (!refusal || message !== NO_TLS) refusal = error as DriverError;
      }
    }
    throw refusal as DriverError;
  }

  private takeOverRows(): void {
    const { socket } = this;
    const [parse] = socket.listeners('data') as ((bytes: Buffer) => void)[];
    const framer = new CopyFramer({
      rows: () => this.rows ?? malformed(),
      onMessage: (message) => explainingDamage(() => parse(message)),
      onTooLarge: () => {
        throw recordTooLarge(this.endpoint.address);
      },
    });
    this.receive = (chunk) => {
      try {
        framer.push(chunk);
      } catch (error) {
        socket.destroy(error as Error);
      }
    };
    socket.off('data', parse).on('data', this.receive);
  }

  private command(handlers: Handlers): Promise<void> {
    const ignore = (): void => {};
    return new Promise((resolve, reject) => {
      // pg pipelines only its own kind of query.
      const query = Object.assign(new pg.Query(''), {
        handleRowDescription: ignore,
        handleDataRow: ignore,
        handleCommandComplete: ignore,
        handleEmptyQuery: ignore,
        handleCopyInResponse: (wire: Wire) => wire.sendCopyFail('a job cannot read from STDIN'),
        ...handlers,
        handleError: reject,
        handleReadyForQuery: () => resolve(),
      });
      this.client.query(query as pg.Submittable);
    });
  }
}

/** pg fills each empty setting from a variable such as PGOPTIONS, which could lead the job to another table. */
function createClient(config: pg.ClientConfig): pg.Client {
  const { env } = process;
  process.env = {};
  try {
    return new pg.Client(config);
  } finally {
    process.env = env;
  }
}
