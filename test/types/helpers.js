import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject } from 'vitest';
import { folderWith } from '../files/helpers.js';
import { runCommand } from '../support/datax.js';
import { createDatabase } from '../support/mysql.js';
import { createPostgresqlDatabase } from '../support/postgresql.js';
import { ACCOUNT } from '../support/servers/account.js';
import { createSqliteDatabase } from '../support/sqlite.js';

const servers = inject('servers');
export const PASSWORDS = { DATAX_SOURCE_PASSWORD: ACCOUNT.password, DATAX_TARGET_PASSWORD: ACCOUNT.password };

const onServer = (scheme, server, create) =>
  server &&
  (async () => {
    const db = await create(server);
    return { ...db, at: `${scheme}://${ACCOUNT.username}@127.0.0.1:${server.port}/${db.name}` };
  });

/** Each makes an empty database, whose `at` is its URL for a copy. */
export const DATABASES = {
  MariaDB: onServer('mariadb', servers.mariadb, createDatabase),
  MySQL: onServer('mysql', servers.mysql, createDatabase),
  PostgreSQL: onServer('postgres', servers.postgresql, createPostgresqlDatabase),
  SQLite() {
    const db = createSqliteDatabase();
    return { ...db, at: `sqlite:${db.path}` };
  },
};

export const typesIn = ({ inferredTypes = [] }) =>
  Object.fromEntries(inferredTypes.map(({ name, type }) => [name, type]));

/** CSV of these columns, each a list of fields as the file has them. A shorter one ends in NULLs. */
export function csvOf(columns) {
  const lists = Object.values(columns);
  const rows = Array.from({ length: Math.max(...lists.map(({ length }) => length)) }, (_, row) =>
    lists.map((fields) => fields[row] ?? ''),
  );
  return [Object.keys(columns), ...rows].map((row) => `${row.join()}\n`).join('');
}

export const linesOf = (count, lineOf) =>
  Array.from({ length: count }, (_, row) => `${lineOf(row)}\n`).join('');

/** A folder with these files. `copy` must succeed there, and gives its output and the `types` of its report. */
export function workIn(files) {
  const cwd = folderWith(files);
  const text = (name) => readFileSync(join(cwd, name), 'utf8');
  const run = (...args) => runCommand(args, { cwd, env: { ...PASSWORDS, TZ: 'UTC' } });
  async function copy(...args) {
    const result = await run('copy', ...args, '--report', 'report.json');
    expect(result.code, result.output).toBe(0);
    const report = JSON.parse(text('report.json'));
    return { ...result, report, types: typesIn(report) };
  }
  return { cwd, text, run, copy };
}
