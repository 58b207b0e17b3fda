import { join } from 'node:path';
import Database from 'libsql';
import { onTestFinished } from 'vitest';
import { tempDir } from './datax.js';
import { sqlEndpoint } from './jobs.js';

/** A database, by default in a new file that does not exist until it is used. Integers come as BigInt. */
export function createSqliteDatabase(path = join(tempDir(), 'test.db')) {
  let database;
  const open = () => (database ??= new Database(path, { timeout: 10_000 }));
  onTestFinished(() => database?.close());
  return {
    path,
    async query(sql, values = []) {
      const statement = open().prepare(sql).safeIntegers();
      return (statement.columns().length > 0 ? statement.raw() : statement).all(values);
    },
    run: async (...statements) => statements.forEach((sql) => open().exec(sql)),
    ...sqlEndpoint('sqlite', () => `jdbc:sqlite:${path}`),
  };
}
