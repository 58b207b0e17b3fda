import type { ZoneRules } from '../../../record/time/time-zone.js';
import { DataxError, type Column } from '../../plugin/index.js';
import { StatementError, type Row, type Session } from '../session.js';
import { probeZone, type ZoneProbe } from './probe-zone.js';
import type { NetworkDriver, Protocol } from './protocol.js';
import { killSession } from './side-connection.js';
import { Watchdog } from './watchdog.js';

// From here on, a batch would spend a tenth of its time on the way.
const FAR_MS = 3;

/** The shortest time in which each address has answered a query. */
const roundTrips = new Map<string, number>();
/** The zones that were probed, by server and name. */
const probedZones = new Map<string, ZoneRules>();

/** A session on a server. Every call ends, with a clear error if the server is lost or stalls, or if it is cancelled. */
export abstract class NetworkSession<Driver extends NetworkDriver> implements Session {
  readonly address: string;
  /** `setUp` may set it, if the driver then sends each call at once. */
  pipelines = false;
  protected readonly driver: Driver;
  private watchdog?: Watchdog;
  private failure?: Error;
  /** Rejects each call that is under way. */
  private readonly pending = new Set<(error: Error) => void>();
  private dispatched?: Promise<unknown>;
  private probing?: Promise<ZoneRules>;
  private committing?: Promise<unknown>;
  private cancelling?: Promise<void>;

  constructor(protected readonly protocol: Protocol<Driver>) {
    this.address = protocol.address;
    this.driver = protocol.connect((error) => this.watchdog && this.fail(protocol.explainError(error)));
  }

  get usable(): boolean {
    return !this.failure && !this.cancelling && this.pending.size === 0;
  }

  get roundTripMs(): number {
    return roundTrips.get(this.address) ?? Infinity;
  }

  get isFar(): boolean {
    return this.roundTripMs >= FAR_MS;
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

  async query(sql: string): Promise<Row[]> {
    const asked = performance.now();
    const rows = await this.statement(sql, () => this.driver.query(sql));
    roundTrips.set(this.address, Math.min(this.roundTripMs, performance.now() - asked));
    return rows;
  }

  /** Runs a statement that is all but sure to succeed. If the session pipelines, only its next call meets a failure. */
  async dispatch(sql: string): Promise<void> {
    if (!this.pipelines || this.failure) return void (await this.query(sql));
    this.dispatched = this.driver
      .query(sql)
      .catch((error: unknown) => this.fail(this.protocol.explainError(error as Error, sql)));
  }

  /** Cancelling waits for this, so that the count of written rows stays exact. */
  async commit(): Promise<void> {
    if (this.cancelling) throw new DataxError('INTERRUPTED', 'the task is stopping');
    await (this.committing = this.query('COMMIT'));
  }

  rollback(): Promise<void> {
    return this.dispatch('ROLLBACK');
  }

  /** Stops reading from the server. Silence is then no stall. */
  pause(): void {
    this.watchdog?.stop();
    this.driver.socket.pause();
  }

  resume(): void {
    if (this.pending.size > 0) this.watchdog?.start();
    this.driver.socket.resume();
  }

  cancel(): Promise<void> {
    return (this.cancelling ??= (async () => {
      await this.committing?.catch(() => {});
      const busySession = this.pending.size > 0 && this.watchdog?.session;
      this.fail(new DataxError('INTERRUPTED', 'the task is stopping'));
      if (busySession) await killSession(this.protocol, busySession);
    })());
  }

  async close(): Promise<void> {
    const end = async (): Promise<void> => {
      await this.dispatched;
      await this.driver.end();
    };
    if (this.usable) await this.statement(undefined, end).catch(() => {});
    await this.cancel();
  }

  /** The zone in which this session shows instants. */
  async zoneRules(): Promise<ZoneRules> {
    const zone = this.describeZone();
    if ('rules' in zone) return zone.rules;
    const key = `${this.address} ${this.serverId} ${zone.name}`;
    const rules =
      probedZones.get(key) ??
      (await (this.probing ??= probeZone(this, zone).finally(() => (this.probing = undefined))));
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
    let rejectOwn!: (error: Error) => void;
    try {
      return await new Promise<T>((resolve, reject) => {
        this.pending.add((rejectOwn = reject));
        work().then(resolve, reject);
      });
    } catch (error) {
      const explained = error instanceof DataxError ? error : explain(error as Error);
      if (!(explained instanceof StatementError)) this.fail(explained);
      throw explained;
    } finally {
      this.pending.delete(rejectOwn);
      if (this.pending.size === 0) this.watchdog?.stop();
    }
  }

  private fail(error: Error): void {
    this.failure ??= error;
    for (const reject of this.pending) reject(this.failure);
    this.driver.destroy();
  }
}
