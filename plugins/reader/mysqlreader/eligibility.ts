import { DataxError, type TimeZone } from 'datax-ts/plugin';
import type { Connection } from '../../common/mysql/connection.js';
import { ER, isServerError } from '../../common/mysql/errors.js';
import { abbreviate } from '../../common/mysql/sql-text.js';
import type { Options } from './options.js';

const DAY = 86400;

/** Throws unless the server passes the job's `checkSlave` and `preSql` gates. */
export async function assertEligible(
  connection: Connection,
  options: Options,
  zone: TimeZone,
): Promise<void> {
  const refuse = (problem: string): never => {
    throw new DataxError('CONNECT', `${connection.endpoint.address} is not eligible: ${problem}`);
  };
  const lag = options.checkSlave ? await replicaLag(connection) : 0;
  if (Number.isNaN(lag)) refuse('it is read-only and replication is not running (checkSlave)');
  const now = Math.floor(Date.now() / 1000);
  if (lag > 0 && lag > (now + zone(now)) % DAY)
    refuse(`it is ${lag} s behind its source, which is past last midnight (checkSlave)`);

  for (const sql of options.preSql) {
    const rows = await connection.query(sql);
    const value = rows.length === 1 ? Object.values(rows[0])[0] : `${rows.length} rows`;
    if (value !== '0')
      refuse(`a reader's preSql must return one row holding 0, but got ${value} from: ${abbreviate(sql)}`);
  }
}

/** Seconds behind: 0 for a server that takes writes, NaN for a replica that is stopped. */
async function replicaLag(connection: Connection): Promise<number> {
  const [{ readOnly }] = await connection.query('SELECT @@read_only AS readOnly');
  if (readOnly === '0' || readOnly === 'OFF') return 0;
  const sources = await connection.query('SHOW REPLICA STATUS').catch((error: unknown) => {
    if (isServerError(error, ER.PARSE)) return connection.query('SHOW SLAVE STATUS');
    throw error;
  });
  const lags = sources.map((source) => {
    const running = ['IO', 'SQL'].every(
      (thread) => (source[`Replica_${thread}_Running`] ?? source[`Slave_${thread}_Running`]) === 'Yes',
    );
    return running ? Number(source.Seconds_Behind_Source ?? source.Seconds_Behind_Master ?? NaN) : NaN;
  });
  return lags.length > 0 ? Math.max(...lags) : NaN;
}
