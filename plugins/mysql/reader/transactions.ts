import { DataxError } from 'datax-ts/plugin';
import { unlessRefused, type TransactionsDialect } from 'datax-ts/sql';
import type { Connection } from '../connection.js';

const MOST_ATTEMPTS = 100;

// NOW() is the start of its statement, so a transaction that has only read holds no value yet.
const WRITERS = `
  SELECT CONCAT(trx_id, ' of connection ', trx_mysql_thread_id) AS id, trx_mysql_thread_id = CONNECTION_ID() AS own
  FROM information_schema.INNODB_TRX
  WHERE trx_rows_modified > 0 OR trx_lock_structs > 0 OR trx_mysql_thread_id = CONNECTION_ID()`;

export const openTransactions: TransactionsDialect<Connection> = {
  async whyHidden(connection) {
    // This small table takes the same privilege, and asking the real one would delay its renewal.
    const rows = await connection
      .query('SELECT @@read_only AS readOnly FROM information_schema.INNODB_CMP LIMIT 1')
      .catch(unlessRefused);
    if (!rows?.length) return 'this account cannot see open transactions. Grant it PROCESS';
    return /^(0|OFF)$/.test(rows[0].readOnly ?? '')
      ? undefined
      : 'a read-only replica does not see the open transactions of its source. Read from that source';
  },
  /** The server answers from a cache. A transaction of our own in it shows that it is new enough. */
  async list(connection, _, pause) {
    await connection.query('START TRANSACTION WITH CONSISTENT SNAPSHOT');
    try {
      for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++, await pause()) {
        const rows = await connection.query(WRITERS);
        if (rows.some(({ own }) => own === '1'))
          return rows.flatMap(({ id, own }) => (own === '1' ? [] : (id ?? '')));
      }
    } finally {
      await connection.rollback();
    }
    throw new DataxError(
      'SQL',
      'the server does not renew its list of open transactions, since another program reads INNODB_TRX ten times a second or more. Slow that down, or set incremental.lookback to 0',
    );
  },
};
