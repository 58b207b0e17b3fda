import type { ZoneRules } from '../../../record/time/time-zone.js';
import { DataxError, type Column } from '../../plugin/index.js';
import { StatementError, type Row, type Session } from '../session.js';
import { probeZone, type ZoneProbe } from './probe-zone.js';
import type { NetworkDriver, Protocol } from './protocol.js';
import { killSession } from './side-connection.js';
import { Watchdog } from './watchdog.js';

/** The zones that were probed, by server and name. */
const probedZones = new Map<string, ZoneRules>();

/** A session on a server. Every call ends, with a clear error if the server is lost or stalls, or if it is cancelled. */
export abstract class NetworkSession<Driver extends NetworkDriver> implements Session {
  readonly address: string;
  protected readonly driver: Driver;
  private watchdog?: Watchdog;
  private failure?: Error;
  private rejectPending?: (error: Error) => void;
  private committing?: Promise<unknown>;
  private cancelling?: Promise<void>;

  constructor(protected readonly protocol: Protocol<Driver>) {
    this.address = protocol.address;
    this.driver = protocol.connect((error) => this.watchdog && this.fail(protocol.explainError(error)));
  }

  get usable(): boolean {
    return !this.failure && !this.cancelling && !this.rejectPending;
  }

  get serverId(): string {
    return this.watchdog?.session?.server ?? this.address;
  }

  /** False behind a proxy, which gives ids of its own. It is known after `identify`. */
  protected get isDirect(): boolean {
    return this.watchdog?.session?.direct ?? false;
  }

  async open(): Promise<void> {
    await this.call(
      () => this.driver.connected,
      (error) => this.protocol.explainConnectError(error),
    );
    const onStall = (reason: string): void =>
      this.fail(new DataxError('STALLED', `the server at ${this.address} has stalled: ${reason}`));
    this.watchdog = new Watchdog(this.driver.socket, this.protocol, onStall);
    await this.setUp();
  }

  query(sql: string): Promise<Row[]> {
    return this.statement(sql, () => this.driver.query(sql));
  }

  /** Cancelling waits for this, so that the count of written rows stays exact. */
  async commit(): Promise<void> {
    if (this.cancelling) throw new DataxError('INTERRUPTED', 'the task is stopping');
    await (this.committing = this.query('COMMIT'));
  }

  async rollback(): Promise<void> {
    await this.query('ROLLBACK');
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

  cancel(): Promise<void> {
    return (this.cancelling ??= (async () => {
      await this.committing?.catch(() => {});
      const busySession = this.rejectPending && this.watchdog?.session;
      this.fail(new DataxError('INTERRUPTED', 'the task is stopping'));
      if (busySession) await killSession(this.protocol, busySession);
    })());
  }

  async close(): Promise<void> {
    if (this.usable) await this.statement(undefined, () => this.driver.end()).catch(() => {});
    await this.cancel();
  }

  /** The zone in which this session shows instants. */
  async zoneRules(): Promise<ZoneRules> {
    const zone = this.describeZone();
    if ('rules' in zone) return zone.rules;
    const key = `${this.address} ${this.serverId} ${zone.name}`;
    const rules = probedZones.get(key) ?? (await probeZone(this, zone));
    probedZones.set(key, rules);
    return rules;
  }

  /** The columns, with this session's zone on each instant. */
  async inSessionZone<C extends Column>(columns: readonly C[]): Promise<C[]> {
    if (!columns.some(({ temporal }) => temporal === 'instant')) return [...columns];
    const sessionZone = await this.zoneRules();
    return columns.map((column) => (column.temporal === 'instant' ? { ...column, sessionZone } : column));
  }

  /** The session's zone if its name tells the rules, and otherwise how to ask the server for them. */
  protected abstract describeZone(): { rules: ZoneRules } | ZoneProbe;

  /** Runs once logged in. It calls `identify`. */
  protected abstract setUp(): Promise<void>;

  /** Learns how to find this session from another, and selects some more columns in the same trip. */
  protected async identify(columns: string): Promise<Record<string, string>> {
    const [row] = (await this.query(`SELECT ${this.protocol.identityColumns}, ${columns}`)) as Record<
      string,
      string
    >[];
    const direct = row.id === String(this.driver.greetingId);
    if (this.watchdog) this.watchdog.session = { id: row.id, server: row.server, direct };
    return row;
  }

  /** A `DataxError` from `work` ends the session and is passed on as it is, unless it is a `StatementError`. */
  protected statement<T>(sql: string | undefined, work: () => Promise<T>): Promise<T> {
    return this.call(work, (error) => this.protocol.explainError(error, sql));
  }

  private async call<T>(work: () => Promise<T>, explain: (error: Error) => DataxError): Promise<T> {
    if (this.failure) throw this.failure;
    this.watchdog?.start();
    try {
      return await new Promise<T>((resolve, reject) => {
        this.rejectPending = reject;
        work().then(resolve, reject);
      });
    } catch (error) {
      const explained = error instanceof DataxError ? error : explain(error as Error);
      if (!(explained instanceof StatementError)) this.fail(explained);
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
