import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, onTestFinished } from 'vitest';
import { connectAsRoot } from '../support/connection.js';
import { runCommand, runDatax, startDatax, tempDir } from '../support/datax.js';
import { describeEachServer } from '../support/mysql.js';
import { describePostgresql } from '../support/postgresql.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { sampleMysqlRepeats } from '../support/sweep.js';

export function describeServers(title, defineTests) {
  describeEachServer(title, (server) => {
    sampleMysqlRepeats(server);
    defineTests(server);
  });
  describePostgresql(`${title} (PostgreSQL)`, defineTests);
}

export function describeDatabases(title, defineTests) {
  describeServers(title, defineTests);
  describe(`${title} (SQLite)`, () =>
    defineTests({ flavor: 'sqlite', database: () => createSqliteDatabase() }));
}

/** The login of a new MySQL account that may read one database, and has these global privileges. */
export async function accountWith(server, db, privileges) {
  const root = await connectAsRoot(server.port);
  const username = `u${db.name}`;
  onTestFinished(() => root.run(`drop user ${username}`).finally(root.close));
  await root.run(
    `create user ${username} identified by 'Fig-2210'`,
    `grant select on ${db.name}.* to ${username}`,
  );
  if (privileges) await root.run(`grant ${privileges} on *.* to ${username}`);
  return { username, password: 'Fig-2210' };
}

/** The `incremental` of a source whose rows commit in order. The tests' MySQL account cannot see open transactions. */
export const following = (column, { flavor }) => ({
  column,
  ...((flavor === 'mariadb' || flavor === 'mysql') && { lookback: 0 }),
});

export function jobFile(content, name = 'job.json', folder = tempDir()) {
  writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content));
  return join(folder, name);
}

/** Runs commands that share one new state folder. */
export function machine(stateDir = tempDir()) {
  const env = { DATAX_STATE_DIR: stateDir };
  return {
    stateDir,
    run: (content, ...args) => runDatax(content, { args, env }),
    start: (content, ...args) => startDatax(content, { args, env }),
    command: (name, content, ...args) => runCommand([name, jobFile(content), ...args], { env }),
  };
}

/** Rows as sorted lines. */
export async function linesOf(db, sql) {
  return (await db.query(sql)).map((row) => row.join(' ')).sort();
}

/** Inserts `row(n)`, a list of SQL values, for each n from `from` up to `to`. */
export function fill(db, table, from, to, row) {
  const values = Array.from({ length: to - from }, (_, index) => `(${row(from + index)})`);
  return db.run(`insert into ${table} values ${values.join()}`);
}
