import { quoteText } from '../../common/postgresql/syntax.js';
import { onConflictUpdate, type LedgerSql } from '../../common/rdbms/writer/ledger-sql.js';

export const ledgerSql: LedgerSql = {
  keyType: 'varchar(128) COLLATE "C"',
  valueType: 'text',
  quoteText,
  begin: 'BEGIN',
  lock: (columns, table, condition) =>
    `SELECT ${columns} FROM ${table} WHERE ${condition} ORDER BY id FOR UPDATE`,
  orUpdate: onConflictUpdate,
  // No timeout ends a session that froze inside a COPY, so those who wait for its rows must give up by themselves.
  idleTimeout: (seconds) =>
    `SELECT set_config('idle_in_transaction_session_timeout', '${seconds}s', false), ` +
    `set_config('lock_timeout', coalesce(nullif(current_setting('lock_timeout'), '0'), '${seconds * 2}s'), false)`,
};
