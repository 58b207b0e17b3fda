import { unlessRefused } from '../rdbms/session.js';
import type { Connection } from './connection.js';

/** The columns of each unique key, by its name; none for an account that has rights on single columns only. */
export async function uniqueKeysOf(connection: Connection, tableSql: string): Promise<Map<string, string[]>> {
  const keys = new Map<string, string[]>();
  for (const part of (await connection.query(`SHOW INDEX FROM ${tableSql}`).catch(unlessRefused)) ?? []) {
    const key = part.Key_name ?? '';
    if (part.Non_unique === '0') keys.set(key, [...(keys.get(key) ?? []), part.Column_name ?? '']);
  }
  return keys;
}
