import type { Connection } from './connection.js';
import type { Row } from './driver.js';
import { isServerError } from './errors.js';

/** The rows of `SHOW INDEX`; none for an account that has rights on single columns only. */
export async function indexesOf(connection: Connection, tableSql: string): Promise<Row[]> {
  try {
    return await connection.query(`SHOW INDEX FROM ${tableSql}`);
  } catch (error) {
    if (isServerError(error)) return [];
    throw error;
  }
}
