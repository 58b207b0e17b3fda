import type { LedgerSql } from 'datax-ts/sql';

export const ledgerSql: LedgerSql = {
  keyType: 'varchar(128) CHARACTER SET ascii COLLATE ascii_bin',
  valueType: 'longtext CHARACTER SET ascii',
  tableOptions: ' ENGINE = InnoDB',
  // A writer's session always has backslash escapes.
  quoteText: (text) => `'${text.replace(/['\\]/g, '\\$&')}'`,
  // A scan of a small table would lock every job's rows.
  lock: (columns, table, condition) =>
    `SELECT ${columns} FROM ${table} FORCE INDEX (PRIMARY) WHERE ${condition} FOR UPDATE`,
  upsert: 'ON DUPLICATE KEY',
  idleTimeout: (seconds) => `SET SESSION wait_timeout = ${seconds}, net_read_timeout = ${seconds}`,
};
