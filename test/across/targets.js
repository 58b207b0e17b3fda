// Every SQL target, once for each way in which its writer sends rows.

import { describe, inject } from 'vitest';
import { PREPARED, writePaths } from '../support/copy.js';
import { createDatabase } from '../support/mysql.js';
import { createPostgresqlDatabase } from '../support/postgresql.js';
import { createSqliteDatabase } from '../support/sqlite.js';

/** `target` has `kind`, `flavor`, `database()`, and `paths`: a name and the writer's options for each method. */
export function describeEachTarget(title, defineTests) {
  const { mariadb, mysql, postgresql } = inject('servers');
  const mysqlTarget = (server) => ({
    kind: 'mysql',
    flavor: server?.flavor,
    database: () => createDatabase(server),
    paths: [...writePaths(server ?? {}), ...(server === mysql ? [['prepared INSERT', PREPARED]] : [])].map(
      ([name, urlOptions]) => [name, { urlOptions }],
    ),
  });
  const targets = [
    ['MariaDB', mariadb, mysqlTarget(mariadb)],
    ['MySQL 8.4', mysql, mysqlTarget(mysql)],
    [
      'PostgreSQL',
      postgresql,
      { kind: 'postgresql', database: () => createPostgresqlDatabase(postgresql), paths: [['COPY', {}]] },
    ],
    [
      'SQLite',
      true,
      { kind: 'sqlite', database: async () => createSqliteDatabase(), paths: [['INSERT', {}]] },
    ],
  ];
  for (const [name, isRunning, target] of targets)
    (isRunning ? describe : describe.skip)(`${title} (${name})`, () => defineTests(target));
}

/** A query's rows, each as its values with ":" between them. */
export async function lines(db, sql) {
  return (await db.query(sql)).map((row) => row.map(String).join(':'));
}

/** An INSERT of rows that hold text, numbers and null. */
export function insertSql(table, rows) {
  const literal = (value) => (typeof value === 'string' ? `'${value.replaceAll("'", "''")}'` : String(value));
  return `insert into ${table} values ${rows.map((row) => `(${row.map(literal)})`)}`;
}
