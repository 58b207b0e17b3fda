import { createHash } from 'node:crypto';
import { DataxError } from 'datax-ts/plugin';
import { quoteName, syntax } from '../../common/postgresql/syntax.js';
import type { WriteMode } from '../../common/rdbms/writer/options.js';
import type { TargetColumn } from '../../common/rdbms/writer/target-table.js';
import type { TargetTable } from './target-table.js';

const SAVEPOINT = 'datax_rows';
/** A deferred constraint would fail the COMMIT, where no row can be blamed. */
export const BEGIN = `BEGIN; SET CONSTRAINTS ALL IMMEDIATE; SAVEPOINT ${SAVEPOINT}`;
export const UNDO = `ROLLBACK TO ${SAVEPOINT}`;
const KEEP = `RELEASE ${SAVEPOINT}; SAVEPOINT ${SAVEPOINT}`;

interface Statements {
  method: string;
  /** Takes rows by COPY. If it succeeds, a later UNDO keeps them. */
  load: string;
  probe: string;
}

export function buildStatements(table: TargetTable, columns: TargetColumn[], mode: WriteMode): Statements {
  const into = `${table.name.sql} (${columns.map(({ name }) => quoteName(name)).join(', ')})`;
  const obstacle =
    mode.verb === 'insert'
      ? table.copyObstacle
      : `writeMode is ${mode.verb === 'ignore' ? 'insert ignore' : mode.verb}`;
  if (obstacle === undefined) {
    const probe = `EXPLAIN INSERT INTO ${into} VALUES (${columns.map(() => 'DEFAULT').join(', ')})`;
    return { method: 'COPY', load: `COPY ${into} FROM STDIN; ${KEEP}`, probe };
  }

  const definitions = columns.map(({ name, declared }) => `${quoteName(name)} ${declared}`).join(', ');
  const names = columns.map(({ name }) => quoteName(name)).join(', ');
  const stage = `pg_temp.datax_${createHash('sha256').update(definitions).digest('hex').slice(0, 16)}`;
  const create = `CREATE TABLE IF NOT EXISTS ${stage} (datax_row bigint GENERATED ALWAYS AS IDENTITY, ${definitions})`;
  const keys = mode.verb === 'update' ? upsertKeys(table, columns, mode.keys) : [];
  const insert =
    `INSERT INTO ${into} OVERRIDING SYSTEM VALUE SELECT ${names} FROM ${keys.length > 0 ? lastOfEachKey(stage, keys) : stage} ` +
    `ORDER BY datax_row ${onConflict(mode, columns, keys)}`;
  return {
    method: `COPY and INSERT through a temporary table, since ${obstacle}`,
    load: `${create}; COPY ${stage} (${names}) FROM STDIN; ${insert}; TRUNCATE ${stage}; ${KEEP}`,
    probe: `${create}; EXPLAIN ${insert}`,
  };
}

function upsertKeys(table: TargetTable, columns: TargetColumn[], given: string[]): TargetColumn[] {
  const entries = given.length > 0 ? given : table.primaryKey.map(quoteName);
  if (entries.length === 0)
    throw new DataxError(
      'SCHEMA',
      `${table.name.name} has no primary key. Name a unique key in writeMode: "update(key1,key2)"`,
    );
  return entries.map((entry) => {
    const key = syntax.findColumn(columns, entry);
    if (key) return key;
    throw new DataxError(
      'SCHEMA',
      `the key ${entry} of writeMode is not among the columns written to ${table.name.name}`,
    );
  });
}

/** One statement may update a row only once. Rows with a NULL in their key never conflict, so all of them stay. */
function lastOfEachKey(stage: string, keys: TargetColumn[]): string {
  const names = keys.map(({ name }) => quoteName(name)).join(', ');
  const identity = `${names}, CASE WHEN num_nulls(${names}) > 0 THEN datax_row END`;
  return `(SELECT DISTINCT ON (${identity}) * FROM ${stage} ORDER BY ${identity}, datax_row DESC) latest`;
}

function onConflict({ verb }: WriteMode, columns: TargetColumn[], keys: TargetColumn[]): string {
  if (verb !== 'update') return verb === 'ignore' ? 'ON CONFLICT DO NOTHING' : '';
  // Keys that compare equal may differ, as 1.0 and 1.00 do. An identity cannot be updated, and is an integer.
  const assignments = columns
    .filter((column) => !(keys.includes(column) && column.type === 'long'))
    .map(({ name }) => `${quoteName(name)} = excluded.${quoteName(name)}`);
  const action = assignments.length > 0 ? `UPDATE SET ${assignments.join(', ')}` : 'NOTHING';
  return `ON CONFLICT (${keys.map(({ name }) => quoteName(name)).join(', ')}) DO ${action}`;
}
