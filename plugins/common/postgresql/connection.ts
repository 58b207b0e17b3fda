import { DataxError } from 'datax-ts/plugin';
import { NetworkSession } from '../rdbms/network/network-session.js';
import type { Protocol, RowReceiver } from '../rdbms/network/protocol.js';
import { Driver, type Field } from './driver.js';
import { connectError, statementError, type DriverError } from './errors.js';
import type { Endpoint } from './jdbc-url.js';
import { quoteText } from './syntax.js';

/** How the session's `lc_monetary` writes money. */
export interface MoneyFormat {
  scale: number;
  point: string;
}

// Under these, every value prints exactly and in one way. The time zone and the order in which the job's own
// dates are read stay as they are.
const EXACT_TEXT =
  "SET client_encoding = 'UTF8'; SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres'; SET extra_float_digits = 3; SET bytea_output = 'hex'";
const MONEY_COLUMNS = 'scale(0::money::numeric) AS scale, 1.5::numeric::money AS sample';

function protocolOf(endpoint: Endpoint): Protocol<Driver> {
  const { address, connectTimeoutMs, socketTimeoutMs } = endpoint;
  return {
    ...{ address, connectTimeoutMs, socketTimeoutMs },
    connect: (onError) => new Driver(endpoint, onError),
    explainConnectError: (error) => connectError(error, address, connectTimeoutMs),
    explainError: (error, sql) => (error instanceof DataxError ? error : statementError(error, address, sql)),
    cameFromServer: (error: DriverError) => error.severity !== undefined,
    identityColumns: 'pg_backend_pid() AS id, extract(epoch FROM pg_postmaster_start_time()) AS server',
    async isWorking(driver, id) {
      const [own] = await driver.query(
        `SELECT state, wait_event_type FROM pg_stat_activity WHERE pid = ${id}`,
      );
      return own !== undefined && !own.state?.startsWith('idle') && own.wait_event_type !== 'Client';
    },
    killSql: (id) => `SELECT pg_terminate_backend(${id})`,
  };
}

export class Connection extends NetworkSession<Driver> {
  money!: MoneyFormat;

  /** `statements` are the job's `session`. A connection for hooks keeps the server's output settings. */
  constructor(
    private readonly endpoint: Endpoint,
    private readonly statements: string[],
    private readonly purpose: 'rows' | 'hooks',
  ) {
    super(protocolOf(endpoint));
  }

  describe(sql: string): Promise<Field[]> {
    return this.statement(sql, () => this.driver.describe(sql));
  }

  /** `shown` is the statement to name in an error. */
  copyOut(sql: string, shown: string, rows: RowReceiver): Promise<void> {
    return this.statement(shown, () => this.driver.copyOut(sql, rows));
  }

  copyIn(sql: string, lines: Buffer): Promise<string[]> {
    return this.statement(undefined, () => this.driver.copyIn(sql, lines));
  }

  protected async setUp(): Promise<void> {
    const { searchPath } = this.endpoint;
    if (searchPath !== undefined)
      await this.query(`SELECT set_config('search_path', ${quoteText(searchPath)}, false)`);
    for (const sql of this.statements) await this.query(sql);
    if (this.purpose === 'rows') await this.query(EXACT_TEXT);
    const { scale, sample } = await this.identify(MONEY_COLUMNS);
    this.money = { scale: Number(scale), point: /1(\D+)5/.exec(sample)?.[1] ?? '.' };
  }
}
