import type { Socket } from 'node:net';
import type { DataxError } from '../../plugin/index.js';
import type { Row } from '../session.js';

/** How long to wait for a server. */
export interface Timeouts {
  connectTimeoutMs: number;
  /** The longest silence while an answer is due. Zero leaves it to the watchdog. */
  socketTimeoutMs: number;
}

/** A database library's connection. It starts to connect when it is made. */
export interface NetworkDriver {
  /** Settles when the login has. */
  readonly connected: Promise<void>;
  readonly socket: Socket;
  /** The session's id in the server's greeting. A proxy gives one of its own. */
  readonly greetingId: number;
  query(sql: string): Promise<Row[]>;
  /** Says goodbye, so that the server logs no aborted connection. */
  end(): Promise<void>;
  destroy(): void;
}

/** Receives the rows of a query unparsed, where they lie in the socket's chunk. The bytes last for the call. */
export interface RowReceiver {
  onRow(bytes: Buffer, start: number, end: number): void;
  /** Is offered each row first, with its header and all that follows. Returns where the messages end that it has taken. */
  onMessages?(bytes: Buffer, start: number): number;
}

/** How to talk to one server. */
export interface Protocol<Driver extends NetworkDriver = NetworkDriver> extends Timeouts {
  address: string;
  connect(onError: (error: Error) => void): Driver;
  explainConnectError(error: Error): DataxError;
  explainError(error: Error, sql?: string): DataxError;
  /** Whether the server itself sent this error. */
  cameFromServer(error: Error): boolean;
  /** Selects the session's `id`, and a `server` that tells this server from others behind the same address. */
  identityColumns: string;
  /** Whether the server is busy with that session's statement, rather than idle or waiting for the network. */
  isWorking(driver: NetworkDriver, id: string): Promise<boolean>;
  killSql(id: string): string;
}
