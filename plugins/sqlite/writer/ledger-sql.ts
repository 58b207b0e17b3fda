import { onConflictUpdate, type LedgerSql } from 'datax-ts/sql';
import { quoteText } from '../syntax.js';
import { BEGIN } from './loader.js';

export const ledgerSql: LedgerSql = {
  keyType: 'text',
  valueType: 'text',
  quoteText,
  begin: BEGIN,
  // The transaction has the whole file.
  lock: (columns, table, condition) => `SELECT ${columns} FROM ${table} WHERE ${condition}`,
  orUpdate: onConflictUpdate,
};
