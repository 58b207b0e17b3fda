import { groupBy, unlessRefused, type Row } from 'datax-ts/sql';
import type { Connection } from './connection.js';

/** The rows of SHOW INDEX for unique keys. An account that has rights on single columns only may not see them. */
export async function uniqueKeyParts(connection: Connection, tableSql: string): Promise<Row[] | undefined> {
  const parts = await connection.query(`SHOW INDEX FROM ${tableSql}`).catch(unlessRefused);
  return parts?.filter((part) => part.Non_unique === '0');
}

/** The columns of each key, by its name. */
export function groupKeys(parts: Row[]): Map<string, string[]> {
  return groupBy(parts, (part) => [part.Key_name ?? '', part.Column_name ?? '']);
}

export async function uniqueKeysOf(connection: Connection, tableSql: string): Promise<Map<string, string[]>> {
  return groupKeys((await uniqueKeyParts(connection, tableSql)) ?? []);
}
