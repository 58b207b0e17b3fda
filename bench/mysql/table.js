import { createHash } from 'node:crypto';
import { toFingerprint } from '../fingerprint.js';

const CHUNK_ROWS = 20_000;

/** Creates a shape's table empty, replacing any other of that name. `types` overrides columns' types. */
export async function createTable(db, { name, columns, charset }, { keyed = true, types = {} } = {}) {
  const parts = Object.entries(columns).map(([column, [type]]) => `${column} ${types[column] ?? type}`);
  if (keyed) parts.push('primary key (id)');
  await db.run(
    `drop table if exists ${name}`,
    `create table ${name} (${parts.join(', ')}) charset ${charset}`,
  );
}

/** Adds those of the rows 1 to `rows` that meet `where`. */
export async function fillTable(db, { name, columns, noiseBytes = 0 }, rows, where = 'true') {
  const noise = createHash('shake256', { outputLength: noiseBytes }).digest();
  await db.query('set @total = ?, @noise = ?', [rows, noise]);
  // MySQL has no built-in sequence tables.
  await db.run('create temporary table steps (step bigint primary key)');
  await db.query('insert into steps values ?', [
    Array.from({ length: Math.min(rows, CHUNK_ROWS) }, (_, i) => [i + 1]),
  ]);
  const values = Object.values(columns).map(([, value]) => value);
  for (let done = 0; done < rows; done += CHUNK_ROWS) {
    await db.run(`insert into ${name} select ${values.join(', ')}
      from (select step + ${done} as id from steps) ids where id <= ${rows} and ${where}`);
  }
  await db.run('drop temporary table steps');
}

/** CHECKSUM TABLE adds up a CRC of each row's stored values. */
export async function fingerprint(db, { name }) {
  const [[count]] = await db.query(`select count(*) from ${name}`);
  const [[, checksum]] = await db.query(`checksum table ${name} extended`);
  return toFingerprint([count, checksum]);
}
