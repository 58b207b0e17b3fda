import { createHash, randomUUID } from 'node:crypto';
import { DataxError, tokenTime } from 'datax-ts/plugin';
import { StatementError, type FoundTable, type Row, type Session, type TableName } from 'datax-ts/sql';
import type { FrontEnd } from '../front-end.js';
import { Body } from './body.js';
import type { Cluster, Place } from './cluster.js';

interface Settings {
  address: string;
  database?: string;
  labelPrefix: string;
}

const LABEL_DIGITS = 32;

/** One channel's way to a cluster: HTTP for rows, and SQL if the job has a `jdbcUrl`. It holds the rows of one load. */
export class LoadSession implements Session {
  readonly address: string;
  readonly serverId: string;
  readonly body = new Body();
  /** Where the rows of `body` go, and how the server is to read them. */
  load?: { place: Place; headers: Record<string, string> };
  private isClosed = false;
  /** Sends the rows of a load that has begun. */
  private finishReserved?: () => Promise<void>;

  constructor(
    private readonly settings: Settings,
    readonly cluster: Cluster,
    readonly frontEnd?: FrontEnd,
  ) {
    this.address = this.serverId = settings.address;
  }

  get usable(): boolean {
    return !this.isClosed && (this.frontEnd?.usable ?? true);
  }

  async open(): Promise<void> {
    await this.frontEnd?.open();
  }

  async query(sql: string): Promise<Row[]> {
    if (!this.frontEnd) throw new StatementError('SQL needs a jdbcUrl', { sql });
    return this.frontEnd.query(sql);
  }

  findTable(table: TableName): Promise<FoundTable> {
    const { database, table: name } = this.placeOf(table);
    return Promise.resolve({ id: `${database}.${name}` });
  }

  placeOf({ schema: database = this.settings.database, name }: TableName): Place {
    if (database) return { database, table: name };
    throw new DataxError('CONFIG', `the database of ${name} is not named. Set selectedDatabase`);
  }

  /** Begins the load, which then waits for `flush`. */
  reserve(token: string): Promise<boolean> {
    const { load, body } = this;
    if (!load || body.rows === 0) return Promise.resolve(false);
    return new Promise((resolve, reject) => {
      let allow: () => void;
      const allowed = new Promise<void>((settle) => (allow = settle));
      const onBegun = (): Promise<void> => {
        resolve(true);
        return allowed;
      };
      const loading = this.cluster.load({ ...load, label: this.labelOf(token), body, onBegun });
      loading.then(() => resolve(true), reject);
      this.finishReserved = (): Promise<void> => {
        allow();
        return loading;
      };
    });
  }

  async flush(token: string = randomUUID()): Promise<void> {
    if (!this.finishReserved) await this.reserve(token);
    await this.finishReserved?.();
    this.finishReserved = undefined;
    this.body.clear();
  }

  hasArrived(table: TableName, token: string): Promise<boolean> {
    return this.cluster.hasArrived(this.placeOf(table), this.labelOf(token), tokenTime(token));
  }

  /** Each statement commits by itself. */
  async commit(): Promise<void> {}

  async rollback(): Promise<void> {}

  cancel(): Promise<void> {
    return this.close();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.cluster.close();
    this.body.close();
    await this.frontEnd?.close();
  }

  private labelOf(token: string): string {
    return (
      this.settings.labelPrefix + createHash('sha256').update(token).digest('hex').slice(0, LABEL_DIGITS)
    );
  }
}
