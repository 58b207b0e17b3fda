import { DataxError } from 'datax-ts/plugin';
import { Driver, type Field, type Outcome, type Row, type RowHandler } from './driver.js';
import { connectError, isServerError, statementError, type DriverError, type ServerError } from './errors.js';
import type { Endpoint } from './jdbc-url.js';
import { IDENTITY_COLUMNS, killSession } from './side-connection.js';
import { Watchdog } from './watchdog.js';

/** Session variables, read once the session is set up. */
export interface SessionFacts {
  version: string;
  isMariaDb: boolean;
  sqlMode: string[];
  timeZone: string;
  systemTimeZone: string;
  characterSet: string;
  maxAllowedPacket: number;
  localInfile: boolean;
}

const FACT_COLUMNS =
  '@@version AS version, @@sql_mode AS mode, @@time_zone AS zone, @@system_time_zone AS systemZone, ' +
  '@@character_set_client AS charset, @@max_allowed_packet AS packet, @@local_infile AS loads';

/** One session. Every call ends, with a clear error if the server is lost or stalls, or if it is cancelled. */
export class Connection {
  facts!: SessionFacts;
  private readonly driver: Driver;
  private watchdog?: Watchdog;
  private failure?: Error;
  private rejectPending?: (error: Error) => void;
  private committing?: Promise<unknown>;
  private cancelling?: Promise<void>;

  constructor(readonly endpoint: Endpoint) {
    this.driver = new Driver(
      endpoint,
      (error) => this.watchdog && this.fail(statementError(error, endpoint.address)),
    );
  }

  get usable(): boolean {
    return !this.failure && !this.cancelling && !this.rejectPending;
  }

  async open(): Promise<void> {
    const { address, connectTimeoutMs } = this.endpoint;
    await this.call(
      () => this.driver.connected,
      (error) => connectError(error, address, connectTimeoutMs),
    );
    const onStall = (reason: string): void =>
      this.fail(new DataxError('STALLED', `the server at ${address} has stalled: ${reason}`));
    this.watchdog = new Watchdog(this.driver.socket, this.endpoint, onStall);
  }

  async readFacts(): Promise<SessionFacts> {
    const row = (await this.query(`SELECT ${IDENTITY_COLUMNS}, ${FACT_COLUMNS}`))[0] as Record<
      string,
      string
    >;
    if (this.watchdog)
      this.watchdog.session = {
        id: row.id,
        server: row.server,
        direct: row.id === String(this.driver.threadId),
      };
    this.facts = {
      version: row.version,
      isMariaDb: /mariadb/i.test(row.version),
      sqlMode: row.mode.split(',').filter(Boolean),
      timeZone: row.zone,
      systemTimeZone: row.systemZone,
      characterSet: row.charset,
      maxAllowedPacket: Number(row.packet),
      localInfile: row.loads === '1',
    };
    return this.facts;
  }

  query(sql: string): Promise<Row[]> {
    return this.statement(sql, () => this.driver.query(sql));
  }

  describe(sql: string): Promise<Field[]> {
    return this.statement(sql, () => this.driver.describe(sql));
  }

  /** An error thrown by a handler ends the connection and is passed on as it is. */
  stream(sql: string, binary: boolean, onFields: (fields: Field[]) => RowHandler): Promise<number> {
    return this.statement(sql, () => this.driver.stream(sql, binary, onFields));
  }

  /** Returns the server's refusal instead of throwing it, since earlier statements may have succeeded. */
  send(sql: Uint8Array, file?: Uint8Array): Promise<{ outcomes: Outcome[]; refusal?: ServerError }> {
    return this.statement(undefined, async () => {
      const { outcomes, error } = await this.driver.send(sql, file);
      const refusal = error && statementError(error, this.endpoint.address);
      if (refusal && !isServerError(refusal)) throw refusal;
      return { outcomes, refusal };
    });
  }

  async allowMultiStatements(): Promise<void> {
    await this.statement(undefined, async () => {
      const { error } = await this.driver.allowMultiStatements();
      if (error) throw error;
    });
  }

  /** Cancelling waits for this, so that the count of written rows stays exact. */
  async commit(): Promise<void> {
    if (this.cancelling) throw new DataxError('INTERRUPTED', 'the task is stopping');
    await (this.committing = this.query('COMMIT'));
  }

  /** Stops reading from the server. Silence is then no stall. */
  pause(): void {
    this.watchdog?.stop();
    this.driver.socket.pause();
  }

  resume(): void {
    if (this.rejectPending) this.watchdog?.start();
    this.driver.socket.resume();
  }

  /** Ends the session at once, along with whatever the server is doing for it. */
  cancel(): Promise<void> {
    return (this.cancelling ??= (async () => {
      await this.committing?.catch(() => {});
      const busySession = this.rejectPending && this.watchdog?.session;
      this.fail(new DataxError('INTERRUPTED', 'the task is stopping'));
      if (busySession) await killSession(this.endpoint, busySession);
    })());
  }

  async close(): Promise<void> {
    if (this.usable) await this.statement(undefined, () => this.driver.end()).catch(() => {});
    await this.cancel();
  }

  private statement<T>(sql: string | undefined, work: () => Promise<T>): Promise<T> {
    return this.call(work, (error) => statementError(error, this.endpoint.address, sql));
  }

  private async call<T>(work: () => Promise<T>, explain: (error: DriverError) => DataxError): Promise<T> {
    if (this.failure) throw this.failure;
    this.watchdog?.start();
    try {
      return await new Promise<T>((resolve, reject) => {
        this.rejectPending = reject;
        work().then(resolve, reject);
      });
    } catch (error) {
      const explained = error instanceof DataxError ? error : explain(error as DriverError);
      if (!isServerError(explained)) this.fail(explained);
      throw explained;
    } finally {
      this.rejectPending = undefined;
      this.watchdog?.stop();
    }
  }

  private fail(error: Error): void {
    this.failure ??= error;
    this.rejectPending?.(this.failure);
    this.driver.destroy();
  }
}
