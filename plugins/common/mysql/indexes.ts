import { groupBy } from '../group-by.js';
import { unlessRefused } from '../rdbms/session.js';
import type { Connection } from './connection.js';

/** The columns of each unique key, by its name; none for an account that has rights on single columns only. */
export async function uniqueKeysOf(connection: Connection, tableSql: string): Promise<Map<string, string[]>> {
  const parts = (await connection.query(`SHOW INDEX FROM ${tableSql}`).catch(unlessRefused)) ?? [];
  const unique = parts.filter((part) => part.Non_unique === '0');
  return groupBy(unique, (part) => [part.Key_name ?? '', part.Column_name ?? '']);
}
