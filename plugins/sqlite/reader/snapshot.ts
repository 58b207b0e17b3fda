import { DataxError } from 'datax-ts/plugin';
import type { SnapshotDialect } from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import { isWritten } from '../written-files.js';

/** Under `consistentSnapshot`, one read transaction, on which the tasks take turns. */
export const snapshotFor = (job: AbortSignal): SnapshotDialect<Connection> => ({
  isSingle: true,
  async check(connection) {
    if (!(await hasWal(connection)) && isWritten(job, connection.address))
      throw new DataxError(
        'CONFIG',
        `consistentSnapshot would keep the job's own writer out of ${connection.address}. Set its journal_mode to WAL`,
      );
  },
  begin: ([connection]) => start(connection),
  whyNotFree: async (connection) =>
    (await hasWal(connection)) ? undefined : 'one would lock the file, whose journal_mode is not WAL',
  start,
  version: async (connection) => (await connection.query('PRAGMA data_version'))[0].data_version,
});

async function start(connection: Connection): Promise<void> {
  await connection.holdView();
}

async function hasWal(connection: Connection): Promise<boolean> {
  return (await connection.query('SELECT * FROM pragma_journal_mode'))[0].journal_mode === 'wal';
}
