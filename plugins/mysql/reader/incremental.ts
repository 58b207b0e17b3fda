import { secondsOf, type Column } from 'datax-ts/plugin';
import type { Clock, Cursor, IncrementalDialect } from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import { syntax } from '../syntax.js';
import { openTransactions } from './transactions.js';

const DAY = 86400;
const LAST_SECOND = 2 ** 31 - 1;

/** A TIMESTAMP compares in the session's zone, where an hour may come twice. Its Unix time is exact. */
function cursorOf(key: string, { temporal, scale = 0 }: Column): Cursor | undefined {
  if (temporal !== 'instant') return undefined;
  // A zero date may have no Unix time.
  const order = `IF(${key} <=> NULL, NULL, COALESCE(UNIX_TIMESTAMP(${key}), 0))`;
  const utc = `TIMESTAMP '1970-01-01 00:00:00' + INTERVAL (${order} * 1000000) MICROSECOND`;
  return {
    order,
    value: `LEFT(DATE_FORMAT(${utc}, '%Y-%m-%d %H:%i:%s.%f'), ${scale > 0 ? 20 + scale : 19})`,
    compare(comparison, watermark) {
      const seconds = secondsOf(Buffer.from(watermark), 0, watermark.length);
      // These bounds let the server use an index.
      const bounds = [
        ...(!comparison.includes('<') && seconds > 2 * DAY
          ? [`${key} >= FROM_UNIXTIME(${seconds - DAY})`]
          : []),
        ...(comparison === '=' && seconds < LAST_SECOND - DAY
          ? [`${key} <= FROM_UNIXTIME(${seconds + DAY})`]
          : []),
      ];
      return [...bounds, `${order} ${comparison} ${seconds}${/\.\d+$/.exec(watermark)?.[0] ?? ''}`].join(
        ' AND ',
      );
    },
  };
}

async function clock(connection: Connection): Promise<Clock> {
  const [{ utc, wall }] = await connection.query(
    'SELECT UTC_TIMESTAMP(6) AS utc, LEAST(NOW(6), FROM_UNIXTIME(UNIX_TIMESTAMP() + 3601) - INTERVAL 1 HOUR) AS wall',
  );
  return { utc: utc ?? '', wall: wall ?? '' };
}

/** Each value is hashed alone, since a text past max_allowed_packet would be NULL. */
function identitySql(columns: string[]): string {
  const parts = columns.map((column) => `IFNULL(SHA2(CAST(${column} AS BINARY), 224), '')`);
  return `SHA2(CONCAT_WS(',', ${parts.join(', ')}), 224)`;
}

export const incremental: IncrementalDialect<Connection> = {
  identitySql,
  clock,
  openTransactions,
  cursorOf,
  schemaOf: async (connection, table) =>
    (table && syntax.parseTableName(table).schema) ??
    (await connection.query('SELECT DATABASE() AS name'))[0].name,
};
