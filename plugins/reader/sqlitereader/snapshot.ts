import { DataxError } from 'datax-ts/plugin';
import type { SnapshotDialect } from '../../common/rdbms/reader/dialect.js';
import type { Connection } from '../../common/sqlite/connection.js';
import { isWritten } from '../../common/sqlite/written-files.js';

/** One read transaction, on which the tasks take turns. */
export const snapshot: SnapshotDialect<Connection> = {
  isSingle: true,
  async check(connection) {
    const [{ journal_mode: journal }] = await connection.query('SELECT * FROM pragma_journal_mode');
    if (journal !== 'wal' && isWritten(connection.address))
      throw new DataxError(
        'CONFIG',
        `consistentSnapshot would keep the job's own writer out of ${connection.address}. Set its journal_mode to WAL`,
      );
  },
  async begin([connection]) {
    await connection.query('BEGIN');
    await connection.query('SELECT count(*) FROM sqlite_schema');
  },
};
