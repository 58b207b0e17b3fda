import { join } from 'node:path';
import Database from 'libsql';
import { onTestFinished } from 'vitest';
import { tempDir } from './datax.js';
import { sqlEndpoint } from './jobs.js';

/** A database in a new file, which does not exist until it is used. Integers come as BigInt. */
export function createSqliteDatabase() {
  const path = join(tempDir(), 'test.db');
  let database;
  const open = () => (database ??= new Database(path, { timeout: 10_000 }));
  onTestFinished(() => database?.close());
  return {
    path,
    query: async (sql, values = []) => open().prepare(sql).raw().safeIntegers().all(values),
    run: async (...statements) => statements.forEach((sql) => open().exec(sql)),
    ...sqlEndpoint('sqlite', () => `jdbc:sqlite:${path}`),
  };
}
