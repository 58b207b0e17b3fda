// The only file that uses mysql2's internals. Its version is pinned, and tests compare this with its public API.

import type { Socket } from 'node:net';
import mysql from 'mysql2';
import { MAX_RECORD_BYTES } from 'datax-ts/plugin';
import {
  explainingDamage,
  reusingSocket,
  type NetworkDriver,
  type Row,
  type RowReceiver,
} from 'datax-ts/sql';
import type { DriverError } from './errors.js';
import type { Endpoint } from './jdbc-url.js';
import { HEADER, MAX_PAYLOAD, PacketFramer } from './packet-framer.js';

/** A result column, as the server describes it. */
export interface Field {
  name: string;
  /** The column's own name and its table's alias; the alias is empty for an expression. */
  orgName: string;
  table: string;
  /** The table or view behind the alias, and its database. */
  orgTable: string;
  schema: string;
  columnType: number;
  columnLength: number;
  characterSet: number;
  flags: number;
  decimals: number;
  /** MariaDB's JSON, UUID and INET6 travel as plain text and are named only here. */
  extendedTypeName?: string;
  extendedFormat?: string;
}

export interface Outcome {
  affectedRows: number;
  warningCount: number;
  /** How many rows an INSERT of several has handled, whether or not it stored them. */
  records?: number;
}

/** The outcomes of the statements that succeeded, up to the first that did not. */
export interface Reply {
  outcomes: Outcome[];
  error?: DriverError;
}

/** The parameters for one run of a prepared statement. */
export interface Execution {
  nulls: Buffer;
  types: Buffer;
  values: Buffer;
}

interface Packet {
  buffer: Buffer;
  offset: number;
  end: number;
  isEOF(): boolean;
  isError(): boolean;
  asError(encoding: string): DriverError;
  eofWarningCount(): number;
  skip(count: number): void;
  readInt16(): number;
  readLengthCodedNumber(): number;
}

type Done<T> = (error: DriverError | null, result: T) => void;

interface RowCommand {
  /** The step that handles the next packet, and the one that parses a row. */
  next: unknown;
  row: unknown;
  execute(packet: Packet | undefined, connection: Internals): boolean;
  on(event: 'fields', listener: (fields?: Field[]) => void): void;
}

interface Statement {
  id: number;
  columns: Field[];
  execute(values: [], done: Done<unknown>): RowCommand;
  close(): void;
}

interface Prepared {
  sql: string;
  statement: Statement;
  types?: Buffer;
}

interface Command {
  /** mysql2 calls this with no packet to have the command sent. True means that it is finished. */
  execute(packet: Packet | undefined, connection: Internals): boolean;
  onResult(error: DriverError): void;
  /** Marks a waiting command that has been sent. */
  _pipelinedSequenceId?: number;
}

interface Internals {
  stream: Socket & { _host?: string };
  config: object;
  packetParser: { execute(chunk: Buffer): void };
  /** The command whose answer is due. At first it is the login. */
  _command?: { handshake?: { mariadbExtendedCapabilityFlags?: number } | null };
  _commands: { push(command: Command): void };
  _pipelinedCount: number;
  sequenceId: number;
  serverCapabilityFlags: number;
  threadId: number;
  on(event: 'error' | 'connect', listener: (error: DriverError) => void): void;
  query(options: string | object, done: Done<unknown>): RowCommand;
  prepare(sql: string, done: Done<Statement>): void;
  addCommand(command: Command): Command;
  end(done: () => void): void;
  destroy(): void;
}

const COM_QUERY = Buffer.of(0x03);
const ALLOW_MULTI_STATEMENTS = Buffer.of(0x1b, 0, 0);
const COM_STMT_EXECUTE = 0x17;
const COM_STMT_BULK_EXECUTE = 0xfa;
const BULK_SENDS_TYPES = 0x80;
const MARIADB_BULK_OPERATIONS = 0x4;
const FILE_REQUEST = 0xfb;
const CLIENT_SSL = 0x800;
const MORE_RESULTS = 0x8;
const FILE_PACKET = 1 << 16;

// mysql2 decodes a column's name in the character set of its values, and fails on those that it lacks, such as eucjpms.
// Names are always UTF-8, and we decode the values ourselves.
const { CharsetToEncoding: encodings } = mysql as unknown as { CharsetToEncoding: string[] };
encodings.forEach((name, id) => (encodings[id] = /^(binary|cesu8)$/.test(name) ? name : 'utf8'));

export class Driver implements NetworkDriver {
  readonly connected: Promise<void>;
  /** Whether the server is a MariaDB that runs a prepared statement for many rows at once. */
  takesBulk = false;
  private readonly raw: Internals;
  private readonly framer: PacketFramer;
  private receive?: (chunk: Buffer) => void;
  /** The last statement that rows were written with. */
  private prepared?: Prepared;

  constructor(endpoint: Endpoint, onError: (error: DriverError) => void) {
    const { host, port, user, password, database, tls, allowPublicKeyRetrieval, serverPublicKey } = endpoint;
    const options = {
      host,
      port,
      user,
      password,
      database,
      allowPublicKeyRetrieval,
      serverPublicKey,
      ssl: tls?.ssl,
      connectTimeout: endpoint.connectTimeoutMs,
      stream: reusingSocket(() => this.receive)
        .setNoDelay()
        .setKeepAlive(endpoint.keepAlive, 60_000)
        .connect(port, host),
      multipleStatements: endpoint.multipleStatements,
      maxAllowedPacket: MAX_RECORD_BYTES,
      charset: 'UTF8MB4_GENERAL_CI',
      flags: ['-CLIENT_QUERY_ATTRIBUTES', '-IGNORE_SPACE'],
      disableEval: true,
      typeCast: (field: { string(encoding: string): string | null }) => field.string('utf8'),
    };
    const raw = (this.raw = mysql.createConnection(
      options as mysql.ConnectionOptions,
    ) as unknown as Internals);
    // Without this, Node checks the certificate of a server given by IP address against "localhost".
    raw.stream._host = host;
    if (tls && !tls.required) {
      // mysql2 has no "preferred" mode, but it reads this option only after the server's greeting.
      Object.defineProperty(raw.config, 'ssl', {
        get: () => (raw.serverCapabilityFlags & CLIENT_SSL ? tls.ssl : false),
      });
    }
    this.askForBulk();
    const parser = raw.packetParser;
    this.framer = new PacketFramer((packet, followsRows) => {
      // mysql2 has not counted the rows that went past it.
      if (followsRows) raw.sequenceId = packet[HEADER - 1];
      parser.execute(packet);
    });
    this.connected = new Promise((resolve, reject) => {
      raw.on('connect', () => resolve(this.takeOverPackets()));
      raw.on('error', reject);
    });
    raw.on('error', onError);
  }

  get socket(): Socket {
    return this.raw.stream;
  }

  get greetingId(): number {
    return this.raw.threadId;
  }

  query(sql: string): Promise<Row[]> {
    return promise<unknown>((done) => this.raw.query(sql, done)).then((rows) =>
      Array.isArray(rows) ? (rows as Row[]) : [],
    );
  }

  /** The fields of a query, without running it. */
  async describe(sql: string): Promise<Field[]> {
    const statement = await promise<Statement>((done) => this.raw.prepare(sql, done));
    statement.close();
    return statement.columns;
  }

  /**
   * Runs a query, in the binary protocol if asked, and hands over its rows unparsed: a fifth of the CPU time.
   * `onFields` is called for each result set. Resolves with the number of warnings.
   */
  async stream(sql: string, binary: boolean, onFields: (fields: Field[]) => RowReceiver): Promise<number> {
    const { framer } = this;
    const statement = binary ? await promise<Statement>((done) => this.raw.prepare(sql, done)) : undefined;
    let warnings = 0;
    await promise((done) => {
      const command = statement ? statement.execute([], done) : this.raw.query(sql, done);
      const execute = command.execute.bind(command);
      let rows: RowReceiver;
      command.on('fields', (fields) => {
        if (fields) rows = onFields(fields);
      });
      command.execute = (packet, connection) => {
        if (packet && framer.rows) {
          if (!endsRows(packet)) {
            // mysql2 has joined this row from several packets.
            rows.onRow(packet.buffer, packet.offset, packet.end);
            return false;
          }
          if (packet.isEOF()) warnings += packet.eofWarningCount();
        }
        const isDone = explainingDamage(() => execute(packet, connection));
        framer.rows = !isDone && command.next === command.row ? rows : undefined;
        return isDone;
      };
    });
    statement?.close();
    return warnings;
  }

  /**
   * Runs statements that return no rows, straight from bytes. If the server asks for a file, whatever its
   * name, it gets `file`. With `isSure` the file does not wait for that, and a server that does not ask hangs up.
   */
  send(sql: Uint8Array, file?: Uint8Array, isSure = false): Promise<Reply> {
    return this.command([COM_QUERY, sql], file, isSure);
  }

  /** Runs a statement once for each row of `parameters`, which starts with their types. See `takesBulk`. */
  sendBulk(sql: string, parameters: Uint8Array): Promise<Reply> {
    return this.withPrepared(sql, ({ statement }) => {
      const head = Buffer.of(COM_STMT_BULK_EXECUTE, 0, 0, 0, 0, BULK_SENDS_TYPES, 0);
      head.writeUInt32LE(statement.id, 1);
      return [head, parameters];
    });
  }

  execute(sql: string, { nulls, types, values }: Execution): Promise<Reply> {
    return this.withPrepared(sql, (prepared) => {
      const head = Buffer.of(COM_STMT_EXECUTE, 0, 0, 0, 0, 0, 1, 0, 0, 0);
      head.writeUInt32LE(prepared.statement.id, 1);
      const areKnown = prepared.types?.equals(types);
      prepared.types = types;
      return [head, nulls, ...(areKnown ? [Buffer.of(0)] : [Buffer.of(1), types]), values];
    });
  }

  allowMultiStatements(): Promise<Reply> {
    return this.command([ALLOW_MULTI_STATEMENTS]);
  }

  /** Whether `sendBulk` and `execute` can send this statement at once. */
  hasPrepared(sql: string): boolean {
    return this.prepared?.sql === sql;
  }

  /** From now on, each command is sent at once. mysql2's own pipelining leaves out transactions. */
  startPipelining(): void {
    const { raw } = this;
    const add = raw.addCommand.bind(raw);
    raw.addCommand = (command) => {
      if (!raw._command) return add(command);
      const { sequenceId } = raw;
      if (!command.execute(undefined, raw)) {
        command._pipelinedSequenceId = raw.sequenceId;
        raw._commands.push(command);
        raw._pipelinedCount++;
      }
      raw.sequenceId = sequenceId;
      return command;
    };
  }

  end(): Promise<void> {
    return new Promise((resolve) => this.raw.end(resolve));
  }

  destroy(): void {
    this.raw.destroy();
    this.raw.stream.destroy();
  }

  /** mysql2 asks for MariaDB's own capabilities once it has the greeting, but not for this one. */
  private askForBulk(): void {
    const login = this.raw._command;
    let flags = 0;
    Object.defineProperty(login, 'mariadbExtendedClientFlags', {
      get: () => flags,
      set: (wanted: number) => {
        flags = wanted | ((login?.handshake?.mariadbExtendedCapabilityFlags ?? 0) & MARIADB_BULK_OPERATIONS);
        this.takesBulk = (flags & MARIADB_BULK_OPERATIONS) !== 0;
      },
    });
  }

  private takeOverPackets(): void {
    this.receive = (chunk) => {
      try {
        this.framer.push(chunk);
      } catch (error) {
        this.socket.destroy(error as Error);
      }
    };
    this.raw.packetParser = { execute: this.receive };
  }

  private async withPrepared(sql: string, payloadOf: (prepared: Prepared) => Uint8Array[]): Promise<Reply> {
    if (this.prepared?.sql !== sql) {
      this.prepared?.statement.close();
      this.prepared = undefined;
      try {
        this.prepared = { sql, statement: await promise<Statement>((done) => this.raw.prepare(sql, done)) };
      } catch (error) {
        return { outcomes: [], error: error as DriverError };
      }
    }
    const { prepared } = this;
    const reply = await this.command(payloadOf(prepared));
    // The server may have stopped before it read them.
    if (reply.error) prepared.types = undefined;
    return reply;
  }

  private command(payload: Uint8Array[], file: Uint8Array = Buffer.alloc(0), isSure = false): Promise<Reply> {
    return new Promise((resolve) => {
      const outcomes: Outcome[] = [];
      const finish = (error?: DriverError): true => {
        resolve({ outcomes, error });
        return true;
      };
      let afterFile: number | undefined;
      const execute = (packet: Packet | undefined): boolean => {
        if (!packet) {
          this.raw.sequenceId = 0;
          this.writeCommand(payload);
          if (isSure) afterFile = this.writeFileUnasked(file);
        } else if (packet.isError()) return finish(packet.asError('utf8'));
        else if (packet.buffer[packet.offset] === FILE_REQUEST) {
          if (afterFile === undefined) this.writeFile(file);
          else this.raw.sequenceId = afterFile;
        } else if (packet.isEOF()) return finish();
        else {
          packet.skip(1);
          const affectedRows = packet.readLengthCodedNumber();
          packet.readLengthCodedNumber();
          const status = packet.readInt16();
          const warningCount = packet.readInt16();
          const info = /Records: (\d+)/.exec(packet.buffer.toString('latin1', packet.offset, packet.end));
          outcomes.push({ affectedRows, warningCount, ...(info && { records: Number(info[1]) }) });
          if (!(status & MORE_RESULTS)) return finish();
        }
        return false;
      };
      this.raw.addCommand({ execute, onResult: finish });
    });
  }

  private writeCommand(parts: Uint8Array[]): void {
    this.socket.cork();
    if (parts.reduce((length, part) => length + part.length, 0) < MAX_PAYLOAD) this.writePacket(parts);
    else {
      // A long command ends with the first packet that is not full, which may be an empty one.
      const whole = Buffer.concat(parts);
      for (let at = 0; at <= whole.length; at += MAX_PAYLOAD)
        this.writePacket([whole.subarray(at, at + MAX_PAYLOAD)]);
    }
    this.socket.uncork();
  }

  private writeFile(file: Uint8Array): void {
    this.socket.cork();
    for (let at = 0; at < file.length; at += FILE_PACKET)
      this.writePacket([file.subarray(at, at + FILE_PACKET)]);
    this.writePacket([]);
    this.socket.uncork();
  }

  /** The packets are numbered as if the server's request had come. Returns the number of its answer to them. */
  private writeFileUnasked(file: Uint8Array): number {
    const { raw } = this;
    const ofRequest = raw.sequenceId++;
    this.writeFile(file);
    const ofAnswer = raw.sequenceId;
    raw.sequenceId = ofRequest;
    return ofAnswer;
  }

  private writePacket(parts: Uint8Array[]): void {
    const header = Buffer.allocUnsafe(HEADER);
    header.writeUIntLE(
      parts.reduce((length, part) => length + part.length, 0),
      0,
      3,
    );
    header[3] = this.raw.sequenceId;
    this.raw.sequenceId = (this.raw.sequenceId + 1) % 256;
    for (const part of [header, ...parts]) this.socket.write(part);
  }
}

function promise<T>(start: (done: Done<T>) => void): Promise<T> {
  return new Promise((resolve, reject) =>
    start((error, result) => (error ? reject(error) : resolve(result))),
  );
}

/** An error or an end whose size does not fit its fields is a damaged row, which the row's decoder refuses. */
function endsRows(packet: Packet): boolean {
  const bytes = packet.end - packet.offset;
  return (packet.isError() && bytes >= 3) || (packet.isEOF() && bytes === 5);
}
