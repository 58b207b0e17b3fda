import { convertBatch, DataxError, type Rejection } from 'datax-ts/plugin';
import type { Loader, Pairing, WriterContext } from 'datax-ts/sql';
import { SqliteError, type Connection } from '../connection.js';
import { storingOf } from './column-rules.js';
import { Staging, type Staged } from './staging.js';
import { insertStatement, OTHER_ROW } from './statements.js';
import type { TargetTable } from './target-table.js';

// A statement that meets a bad row is repeated row by row. So statements start short, and grow while none fails.
const FEWEST_VALUES = 512;
// Too big, a constraint, and a mismatched type.
const ABOUT_ROW = new Set([18, 19, 20]);

export function createLoader(context: WriterContext, pairing: Pairing<TargetTable>): Loader<Connection> {
  const { table, schema, targets, policies, written: columns, key } = pairing;
  const { mode } = context;
  const storings = targets.map((target, index) =>
    target.generated ? undefined : storingOf(schema[index], target, policies[index], table.encoding),
  );
  const checked = {
    rules: storings.map((storing) => storing ?? { rules: [] }),
    columns: columns.map(({ index }) => ({ index, storageClass: storings[index]?.storageClass ?? 'text' })),
  };
  // Staging reads each number anyway, so it is first left to check them too.
  const unchecked = {
    rules: checked.rules.map((own, index) => (storings[index]?.expects ? { ...own, rules: [] } : own)),
    columns: checked.columns.map((column) => ({
      ...column,
      expects: storings[column.index]?.expects,
    })),
  };
  const insertSql = insertStatement(pairing, mode.verb);
  const otherRow = key.otherRow();
  // SQLite counts no row for a view, so each is judged by whether the triggers have changed anything.
  const [fewestRows, growth] = table.isView ? [1, 1] : [Math.ceil(FEWEST_VALUES / columns.length), 2];
  let rowsPerStatement = fewestRows;
  // An error costs as much as twenty rows. So a row by itself passes over a taken key, where nothing else can drop it.
  const passesDuplicates =
    !table.mayDropRows &&
    table.uniqueKeys.size > 0 &&
    (mode.verb === 'insert' || (mode.verb !== 'ignore' && key.hasRivals));
  const rowTail = passesDuplicates ? ' ON CONFLICT DO NOTHING' : '';
  const duplicate = mode.verb === 'insert' ? duplicateOf(table) : key.otherRow('rival');

  /** Inserts the staged rows after `from` up to `to`. Gives how many were not stored, or why none was. */
  function attempt(connection: Connection, sql: string, from: number, to: number): Rejection | number {
    // A trigger can fail a statement and keep its first rows.
    if (table.hasTriggers) connection.run('SAVEPOINT datax_rows');
    const before = table.isView && totalChanges(connection);
    const stored = run(connection, sql, [BigInt(from + 1), BigInt(to)], table, otherRow);
    if (table.hasTriggers) {
      if (typeof stored !== 'number') connection.run('ROLLBACK TO datax_rows');
      connection.run('RELEASE datax_rows');
    }
    if (typeof stored !== 'number') return stored;
    return table.isView ? Number(before === totalChanges(connection)) : to - from - stored;
  }

  /** Gives the number of rows that were dropped. */
  function insert(
    connection: Connection,
    { table: source, rowCount }: Staged,
    reject: (row: number, rejection: Rejection) => void,
  ): number {
    const sql = insertSql(source);
    const rowSql = sql + rowTail;
    let dropped = 0;
    for (let from = 0, to; from < rowCount; from = to) {
      to = Math.min(rowCount, from + rowsPerStatement);
      const missing = attempt(connection, sql, from, to);
      if (typeof missing === 'number') {
        dropped += missing;
        rowsPerStatement = Math.max(rowsPerStatement, (to - from) * growth);
      } else if (to - from > fewestRows) {
        rowsPerStatement = fewestRows;
        to = from;
      } else {
        rowsPerStatement = fewestRows;
        for (let row = from; row < to; row++) {
          const outcome = attempt(connection, rowSql, row, row + 1);
          if (typeof outcome !== 'number') reject(row, outcome);
          else if (outcome > 0 && passesDuplicates) reject(row, duplicate);
          else dropped += outcome;
        }
      }
    }
    return dropped;
  }

  return {
    method: 'INSERT from a staging table',
    async probe(connection) {
      await connection.begin();
      await connection.prepare(
        insertSql(`(SELECT 1 AS rowid, ${columns.map((_, index) => `NULL AS c${index}`).join()})`),
      );
      await connection.query(
        `PRAGMA user_version = ${(await connection.query('PRAGMA user_version'))[0].user_version}`,
      );
    },
    async send(connection, source, isFirst) {
      const staging = await Staging.of(connection);
      if (isFirst) await connection.begin();
      const rejected = new Map<number, Rejection>();
      let dropped = 0;
      let first = 0;
      for (const plan of [unchecked, checked]) {
        const converted = convertBatch(source.slice(first, source.rowCount), targets, plan.rules);
        const { batch } = converted;
        for (const [row, rejection] of converted.rejected) rejected.set(first + row, rejection);
        let done = 0;
        const sourceRow = (row: number): number => first + converted.sourceRow(done + row);
        while (done < batch.rowCount) {
          const rows = staging.stage(batch.slice(done, batch.rowCount), plan.columns);
          if (!rows) break;
          dropped += insert(connection, rows, (row, rejection) => rejected.set(sourceRow(row), rejection));
          done += rows.rowCount;
        }
        if (done === batch.rowCount) return { rejected, dropped };
        first = sourceRow(0);
      }
      throw new Error('the kernel had no room for a record');
    },
  };
}

/** In SQLite's own words, if only one key can be meant. */
function duplicateOf({ name, uniqueKeys, hidesKeys }: TargetTable): Rejection {
  const [parts] = uniqueKeys.values();
  if (uniqueKeys.size !== 1 || hidesKeys) return { reason: `UNIQUE constraint failed in ${name.name}` };
  const reason = `UNIQUE constraint failed: ${parts.map((part) => `${name.name}.${part}`).join(', ')}`;
  return { reason, column: parts.join(', ') };
}

function totalChanges(connection: Connection): unknown {
  return connection.values('SELECT total_changes()')[0];
}

/** The number of rows stored, or why none was. */
function run(
  connection: Connection,
  sql: string,
  rowids: bigint[],
  table: TargetTable,
  otherRow: Rejection,
): number | Rejection {
  try {
    return connection.run(sql, ...rowids);
  } catch (error) {
    if (error instanceof SqliteError && error.message.includes(OTHER_ROW)) return otherRow;
    if (!(error instanceof SqliteError && ABOUT_ROW.has(error.result))) throw error;
    if (!connection.inTransaction)
      throw new DataxError('SQL', `a trigger rolled the whole batch back: ${error.message}`);
    const blamed = table.columns.filter(({ name }) => `${error.message},`.includes(`.${name},`));
    return { reason: error.message, column: blamed.map(({ name }) => name).join(', ') || undefined };
  }
}
