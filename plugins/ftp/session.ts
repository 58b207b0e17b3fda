import { DataxError, messageOf, type Chunks, type Entry } from 'datax-ts/plugin';

export type Facts = Pick<Entry, 'kind' | 'size' | 'modifiedMs'>;

/** A name in a listing, as the server gave it. */
export interface Listed {
  name: string;
  kind: Entry['kind'] | 'link';
  size: number;
  /** Absent if the listing does not have it to the second. */
  modifiedMs?: number;
  /** Its permission bits, if an FTP listing shows them. */
  mode?: number;
}

/** A file on its way to the server. */
export interface Transfer {
  /** The caller leaves `bytes` alone while they are among the last `unconfirmedBytes` written. */
  write(bytes: Buffer): Promise<void>;
  finish(): Promise<void>;
}

/** One logged-in connection, which does one thing at a time. Paths are absolute. */
export interface Session {
  readonly isOpen: boolean;
  /** How much of what `Transfer.write` took may be lost with the connection. */
  readonly unconfirmedBytes: number;
  /** Follows links. */
  stat(path: string): Promise<Facts | undefined>;
  realPath(folder: string): Promise<string>;
  list(folder: string): Promise<Listed[]>;
  /** It ends sooner if the file does. */
  read(path: string, start: number, end: number): Chunks;
  /** At 0, it empties a file that exists. */
  upload(path: string, start: number): Promise<Transfer>;
  /** Where the protocol can do these in one step. `create` is refused if the file exists. */
  writeSmall?(path: string, bytes: Buffer, how: 'create' | 'append', mode?: number): Promise<void>;
  /** The permission bits of a file that exists. Undefined if the server shows none. */
  modeOf(path: string): Promise<number | undefined>;
  setMode(path: string, mode: number): Promise<void>;
  /** Some servers replace `to` though `replaces` is false, and some refuse though it is true. */
  rename(from: string, to: string, replaces: boolean): Promise<void>;
  makeFolder(path: string): Promise<void>;
  removeFile(path: string): Promise<void>;
  removeFolder(path: string): Promise<void>;
  close(): void;
}

/** The server's "no". Both protocols are vague about the cause, so callers look at the files to learn it. */
export class Refusal extends DataxError {
  constructor(message: string) {
    super('IO', message);
  }
}

export function connectionFault(error: unknown): DataxError {
  if (error instanceof DataxError) return error;
  const { code } = error as NodeJS.ErrnoException;
  if (code === 'ENOTFOUND') return new DataxError('CONNECT', `${messageOf(error)}. Check host`);
  return new DataxError('IO', oneLine(messageOf(error) || String(code)), { transient: true });
}

/** A server's words, fit for a log. */
export function oneLine(text: string): string {
  return text
    .replace(/\p{Cc}+/gu, ' ')
    .trim()
    .slice(0, 500)
    .replace(/\.$/, '');
}

/** Undefined if the server refuses. */
export async function unlessRefused<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

/** The server said that there is no such file, which only SFTP can. */
export class Missing extends Refusal {}
